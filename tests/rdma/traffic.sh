# shellcheck shell=bash
# The ordinary job programs, which check their own data, with RDMA as their only way.

# Each of two ranks sends three messages around every power of two up to 4 MiB, which is 48 MiB in all.
messages() {
    COMM_RNDV_MODE=$1 carries $((48 << 10)) job 2 job_messages lengths
}

test_messages_auto() { messages auto; }
test_messages_am() { messages am; }
test_messages_put() { messages put; }
test_messages_get() { messages get; }

test_remote_memory() {
    carries $((16 << 10)) job 2 job_remote copies
    carries 16 job 2 job_remote atomics
    carries $((4 << 10)) job 2 job_remote signals
}

test_collectives() {
    carries $((4 << 10)) job 3 job_coll every_kind
}

# The devices are those that `auto` chooses. One link goes silent under traffic, and comes back.
test_link_cut() {
    carries $((2 << 10)) hosts_job job_traffic NAMES=rxe0:1,rxe1:1 \
        '!ip link set sw1 nomaster' NAMES=rxe0:1,-rxe1:1 '!ip link set sw1 master switch' NAMES=rxe0:1,rxe1:1
    grep -Eq '\[0\].*lane rxe1:1 to world rank 1 (is|was) down' out || die "the loss of the lane was not reported"
    grep -Eq '\[0\].*lane rxe1:1 to world rank 1 .*is back' out || die "the return of the lane was not reported"
}

test_example_pingpong() {
    carries $((2 * 10000 * 8 >> 10)) job 2 pingpong
    has '^ping-pong: '
}

test_example_bandwidth() {
    carries $((256 << 10)) job 2 bandwidth
    has '^bandwidth: '
}
