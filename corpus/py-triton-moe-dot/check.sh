#!/usr/bin/env bash
# Exit 0 when FILE still shows the failure.
home=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
export PYTHONDONTWRITEBYTECODE=1 TRITON_CACHE_DIR=$scratch NOGPU_TRITON=hip:gfx942
said=$(timeout 120 python "$home/nogpu.py" "$1" 2>&1 </dev/null) && exit 1
grep -q '^AssertionError: Both operands must be same dtype. Got fp16 and fp32' <<<"$said"
