#!/bin/bash
# narrowed.sh REACH, on a host with rail0 and rail1: `auto` takes what UCX's own settings allow, wherever they are set.
set -eu
reach=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
on-host hostB "'$reach' offer" >offer

# expect DEVICES [NAME=VALUE...]
expect() {
    local found
    found=$(env "${@:2}" "$reach" <offer 2>&1 | sed -E 's/^pair (\w+) .*/\1/; s/.*found no network device.*/none/' | xargs)
    [[ $found == "$1" ]] || {
        echo "with '${*:2}' and '$(cat ucx.conf)' in ucx.conf: '$found', not '$1'"
        exit 1
    }
}

touch ucx.conf
expect "rail0 rail1"
expect rail1 UCX_NET_DEVICES=rail1,absent0
expect "rail0 rail1" UCX_NET_DEVICES=all UCX_TLS=^ib
expect rail1 UCX_NET_DEVICES=^rail0,rail10
expect none UCX_TLS=^tcp
expect none UCX_TLS=rc
echo UCX_NET_DEVICES=rail0 >ucx.conf
expect rail0
expect rail1 UCX_NET_DEVICES=rail1
echo UCX_NET_DEVICES=^rail1 >ucx.conf
expect rail0
echo UCX_TLS=sm,self >ucx.conf
expect none

# It also wins over the library's own tuning.
echo UCX_TCP_TX_SEG_SIZE=33k >ucx.conf
[[ $("$reach" packet) == $((32 << 10)) ]]
