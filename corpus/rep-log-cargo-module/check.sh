#!/usr/bin/env bash
# FILE is the reduced module, not the log. Exit 0 iff llc still cannot select the intrinsic.
ulimit -c 0
export LLVM_DISABLE_SYMBOLIZATION=1
grep -q 'Cannot select: intrinsic %llvm.x86.sse42.crc32' <<<"$(llc-19 -o /dev/null "$1" 2>&1)"
