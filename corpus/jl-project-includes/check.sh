#!/usr/bin/env bash
# Exit 0 iff the project in "$1" still reads past the end of a vector.
timeout 120 julia --startup-file=no "$1/main.jl" 2>&1 </dev/null |
  grep -q '^ERROR: .*BoundsError: attempt to access .*Vector{Float64} at index \[[1-9]'
