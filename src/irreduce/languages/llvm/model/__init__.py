"""Textual LLVM IR, from version 7 on, valid or not.

The model edits the user's own text and never reprints it through an LLVM. It knows structure
(entities, blocks, operands, types) and carries whatever else it meets as opaque text. Text is
held as Latin-1, so that one character is one byte and any bytes survive.
"""
