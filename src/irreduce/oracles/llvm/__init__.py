"""Checks that an LLVM makes: the verifier, and the GPU back ends."""
