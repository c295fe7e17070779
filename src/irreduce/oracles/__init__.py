"""The checks that can be run on a candidate, and the child processes that they need."""
