#!/bin/sh
# Of all the interfaces that the test gives the two hosts, one pair is worth trying, and the log explains another.
set -eu
output=$(on-host hostB "'$1' offer" | "$1" 2>&1)
echo "$output"
[ "$(echo "$output" | grep '^pair')" = "pair eth0 ib0" ]
echo "$output" | grep -q "eth1 is not used: it is on the same subnet as eth0"
