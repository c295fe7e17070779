#!/usr/bin/env bash
# Exit 0 iff the project in "$1" still converts a fraction to an integer.
timeout 120 julia --startup-file=no --project="$1" "$1/run.jl" 2>&1 </dev/null |
  grep -q '^ERROR: .*InexactError: Int64('
