#!/usr/bin/env bash
# Exit 0 iff the back end still finds too much local memory in FILE.
grep -q 'local memory .* exceeds limit' <<<"$(llc-19 -mcpu=gfx90a -o /dev/null "$1" 2>&1)"
