"""The LLVMs on this machine, and their verifier as an oracle."""
