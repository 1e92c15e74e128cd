#!/bin/sh
# A host whose address is on a bridge, as on a hypervisor, gets a lane on that bridge.
set -eu
ip link add br0 up type bridge
ip address flush dev rail0
ip link set rail0 master br0
ip address add 10.77.0.1/24 dev br0
until ip link show br0 | grep -q 'state UP'; do sleep 0.01; done
on-host hostB "'$1' offer" | "$1" | grep -x 'pair br0 rail0'
