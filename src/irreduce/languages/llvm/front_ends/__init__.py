"""`--emit-ir` under a compile command: how each front end of LLVM is made to give its IR."""
