#!/bin/bash
# undriven.sh REACH, on a host with rail0: a fast network that UCX cannot drive costs one warning, and TCP is used.
set -eu
reach=$1

# expect WARNINGS FILE TEXT [NAME=VALUE...]: with that file in /sys/class, beside the real interfaces.
expect() {
    local output
    # shellcheck disable=SC2016
    output=$(on-host hostB "'$reach' offer" | unshare -m bash -ec '
        mount -t tmpfs tmpfs /sys/class
        mkdir -p /sys/class/net "/sys/class/${1%/*}"
        ln -s /sys/devices/virtual/net/* /sys/class/net
        echo "$2" >"/sys/class/$1"
        exec env "${@:3}" "$0"' "$reach" "${@:2}" 2>&1)
    echo "$output"
    grep -qx 'pair rail0 rail0' <<<"$output"
    [[ $(grep -v '^pair' <<<"$output") =~ ^$1$ ]]
}

line='[^'$'\n'']*'
expect "${line}warning: this host uses TCP${line}hfi1_0:1$line" infiniband/hfi1_0/ports/1/state "4: ACTIVE"
expect "${line}warning: this host uses TCP${line}Slingshot \(cxi0\)" cxi/cxi0/dev 240:0
expect "" infiniband/hfi1_0/ports/1/state "1: DOWN"
# The user has asked for TCP, and needs no warning.
expect "" infiniband/hfi1_0/ports/1/state "4: ACTIVE" UCX_TLS=tcp
expect "" cxi/cxi0/dev 240:0 UCX_NET_DEVICES=rail0

# Without sysfs UCX can drive nothing, and the error has to say why.
output=$(unshare -m sh -c 'mount -t tmpfs tmpfs /sys && exec "$0" offer' "$reach" 2>&1) && exit 1
grep 'rail0 in /sys/class/net' <<<"$output"
