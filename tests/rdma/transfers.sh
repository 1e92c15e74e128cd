# shellcheck shell=bash
# What transfers cost, and whether a late one can do harm. The program is transfers.c.

# figure FILE START NAME: the number after NAME, on the first line that begins with START.
figure() {
    sed -nE "/^$2/{s/.* $3 ([0-9]+).*/\\1/p;q}" "$1"
}

# perftest LENGTH ROUNDS: UCX's own ping-pong on one device of each host, with the counts of its client in `out`.
perftest() {
    local counted=(env VERBS_COUNTS=print "LD_PRELOAD=${bin:?}/../lib/libverbs_counts.so" UCX_TLS=rc)
    local port=$((13000 + $1 / 1024))
    timeout 240 "${counted[@]}" UCX_NET_DEVICES=rxe2:1 ucx_perftest -p $port >server 2>&1 &
    until [[ $(ss -Hltn sport = $port) ]]; do
        kill -0 $! || die "ucx_perftest did not start: $(<server)"
        sleep 0.1
    done
    expect 0 "${counted[@]}" UCX_NET_DEVICES=rxe0:1 ucx_perftest 127.0.0.1 -p $port -t tag_lat -s "$1" -n "$2" -w 0
    wait $!
}

# COMMTEST_LENGTHS names more lengths to compare, of those in transfers.c.
test_counts() {
    local length name ours theirs rounds=20
    VERBS_COUNTS=print carries $((8 << 10)) job 2 job_rdma_transfers counts
    tee libcomm <out
    for length in ${COMMTEST_LENGTHS:-32768}; do
        perftest "$length" $rounds
        echo "ucx_perftest $length, $rounds rounds: $(grep ^verbs: out)"
        for name in requests sent_bytes; do
            ours=$(figure libcomm "message $length " $name)
            theirs=$(($(figure out verbs: $name) / rounds))
            ((ours <= theirs)) || die "$name for $length bytes: $ours, and $theirs under UCX's tag protocol"
        done
    done
}

test_delayed_writes() {
    COMM_RNDV_MODE=put job 2 job_rdma_transfers delayed_lane
}

test_delayed_reads() {
    job 2 job_rdma_transfers delayed_lane
}
