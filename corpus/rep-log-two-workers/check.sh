#!/usr/bin/env bash
# FILE is the reduced module, not the log. Exit 0 iff an fdiv still does not dominate its use.
grep -A1 'does not dominate' <<<"$(opt-22 -passes=verify -disable-output "$1" 2>&1)" | grep -q fdiv
