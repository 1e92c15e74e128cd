# shellcheck shell=bash
# What `auto` dials, and TCP as its reserve.

# Both links of host 0 go silent under traffic, and come back. Before that, each device has one queue pair, and TCP no
# connection. The launcher is on mgmt, so the reserve is left one interface of its own.
test_reserve() {
    UCX_NET_DEVICES=rxe0:1,rxe1:1,rxe2:1,rxe3:1,eth0 hosts_job -x UCX_NET_DEVICES job_traffic NAMES=rxe0:1,rxe1:1 \
        '!rdma resource show qp >pairs; ss -Htn src 10.78.0.1 >sockets' \
        '!ip link set sw0 nomaster; ip link set sw1 nomaster' NAMES=-rxe0:1,-rxe1:1,eth0 \
        '!ip link set sw0 master switch; ip link set sw1 master switch' NAMES=rxe0:1,rxe1:1
    has '\[0\] warning: no RDMA lane reaches world rank 1, .* over TCP \(eth0\): it does not answer on rxe0:1, rxe1:1'
    (($(grep -c 'type RC' pairs) == 4)) || die "there are not four queue pairs: $(<pairs)"
    [[ ! -s sockets ]] || die "TCP was dialled: $(<sockets)"
}

# The hosts have to resolve each other's addresses, which takes UCX seconds. Then a death must be seen as such, and not
# left to the time-out.
test_strangers_and_a_kill() {
    ip neigh flush nud all
    export COMM_PEER_TIMEOUT=0 UCX_NET_DEVICES=rxe0:1,rxe1:1,rxe2:1,rxe3:1,mgmt
    on-host 1 job_rdma_killed 1 &>out1 &
    carries 1 expect 0 on-host 0 job_rdma_killed 0
    has 'cannot share memory' 0
    wait $! || (($? == 137)) || die "rank 1 was not killed: $(<out1)"
    grep '^error after' out
}
