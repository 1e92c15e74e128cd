# shellcheck shell=bash
# Put, get and atomics by the cards themselves. The program is one_sided.c.

test_one_sided() {
    COMM_PROGRESS=manual carries $((2 << 10)) job 2 job_rdma_one_sided absent
    only_says '^absent$|warning: lane'
}

test_one_sided_link_cut() {
    carries $((4 << 10)) job 2 job_rdma_one_sided busy
}

test_mpi_windows() {
    carries 16 job 2 mpi_rma
}
