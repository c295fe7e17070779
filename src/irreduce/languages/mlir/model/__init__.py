"""MLIR's text as operations, regions and values, whatever the dialect, and edits to it."""
