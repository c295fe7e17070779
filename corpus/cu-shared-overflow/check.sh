#!/usr/bin/env bash
# Exit 0 iff ptxas still refuses "$1" for its shared memory.
timeout 120 nvcc -arch=sm_80 -cubin -o /dev/null "$1" 2>&1 | grep -q '^ptxas .*too much shared data'
