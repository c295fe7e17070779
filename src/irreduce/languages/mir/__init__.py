"""LLVM's machine IR, as `llc -stop-before` prints it."""
