# shellcheck shell=bash
# Registered and locked memory. The program is memory.c.

# only_says PATTERN: every line of the output matches, so neither UCX nor the library has printed anything else.
only_says() {
    ! grep -Evq -e "$1" out || die "there is more in the output than '$1'"
}

test_pinned_at_start() {
    job 2 job_rdma_memory pinned
    cat out
}

test_remapped_pages() {
    carries $((3 << 10)) job 2 job_rdma_memory remapped_pages
}

test_moved_pages() {
    carries $((4 << 10)) job 2 job_rdma_memory moved_pages
    comm-info versions | grep -Eq 'UCX +1\.13' || only_says '^moved_pages$'
}

# On fast hardware UCX would choose zero-copy for far shorter packets than it does here.
test_read_only_buffer() {
    local mode
    for mode in auto am; do
        COMM_RNDV_MODE=$mode UCX_ZCOPY_THRESH=256 carries $((4 << 10)) job 2 job_rdma_memory read_only
        only_says '^read_only$'
    done
}

test_fork() {
    carries $((3 << 10)) job 2 job_rdma_memory forked
    only_says '^forked$'
}

# lock_limit KIB: sets $limited to the words that run a command under that limit. Root is exempt unless it gives that up.
lock_limit() {
    limited=(prlimit --memlock=$(($1 << 10)) setpriv --bounding-set -ipc_lock)
}

# The defaults of older and of newer systems.
test_locked_memory_too_little() {
    lock_limit 64
    COMM_LANES=rxe0:1 expect 1 "${limited[@]}" hello
    has 'rxe0:1 needs .* locked memory.*ulimit -l'
    only_says 'ulimit -l'

    lock_limit 8192
    hosts_job "${limited[@]}" job_rdma_memory growing
    has 'warning: this host uses TCP.*ulimit -l' 2
    only_says '^growing$|ulimit -l|eth[1-3] is not used: it is on the same subnet'
}

# Enough for the queues of two devices, and 4 MiB more.
test_locked_memory_tight() {
    lock_limit $((36 << 10))
    carries $((9 << 10)) job 2 "${limited[@]}" job_rdma_memory growing
    grep -q 'some data is copied.*ulimit -l' out || die "no warning names the limit"
    only_says '^growing$|some data is copied'
    (($(wc -l <out) <= 3)) || die "more than one warning for each rank"
}
