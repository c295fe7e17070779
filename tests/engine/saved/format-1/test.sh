#!/bin/sh
# It starts no program, so that the saved run is the same on every machine.
command echo >> "${CALLS:-/dev/null}"
while read -r line; do
    case $line in 17) first=y ;; 50) second=y ;; esac
done < "$1"
case $first$second in yy) exit 0 ;; esac
exit 1
