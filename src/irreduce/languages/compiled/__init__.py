"""Languages that are reduced as text, but whose compilers give LLVM IR."""
