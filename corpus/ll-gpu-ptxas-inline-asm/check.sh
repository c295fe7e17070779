#!/usr/bin/env bash
# Exit 0 iff FILE compiles to PTX that ptxas refuses for its redux instruction.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
llc-19 -mcpu=sm_75 -mattr=+ptx80 -o "$work/k.ptx" "$1" || exit 1
grep -q 'redux.*requires .target sm_80' <<<"$(ptxas -arch=sm_75 -o "$work/k" "$work/k.ptx" 2>&1)"
