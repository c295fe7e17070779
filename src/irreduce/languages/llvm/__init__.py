"""LLVM IR: modules, bitcode, and logs that hold IR."""
