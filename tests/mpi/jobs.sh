# shellcheck shell=bash
# MPI jobs that end badly, and what they print.
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/../launch/harness.sh"
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0

test_fatal() {
    expect 6 commrun -n 3 mpi_env fatal
    has err '^MPI error at world rank 1: MPI_Send: invalid rank: dest is 3, and MPI_COMM_WORLD has'
}

test_abort() {
    expect 42 commrun -n 3 mpi_env aborts
    has out 'last words'
}

test_after_finalize() {
    expect 15 mpi_env after_finalize
    has err '^MPI error: MPI_Barrier: .*after MPI_Finalize'
}

test_stall_report() {
    COMM_STALL_REPORT=50ms commrun -n 2 mpi_env deadlock >out 2>err &
    launcher=$!
    eventually grep -q 'MPI_Recv.*tag 77.*ocean' err
    kill "$launcher"
    ends_with 143
}

test_mismatch() {
    expect 35 commrun -n 2 mpi_env mismatch
    for word in MPI_Allreduce ocean MPI_SUM MPI_MAX; do
        grep -q "^MPI error.*$word" err || die "the error does not speak of $word"
    done
}

test_full_disk() {
    unshare -Urm true || skip "namespaces are not allowed here"
    mkdir disk
    expect 0 unshare -Urm sh -c 'mount -t tmpfs -o size=256k tmpfs disk && cd disk && exec "$@"' sh \
        commrun -n 3 mpi_file_faults full_disk
}

test_list_of_calls() {
    local root
    root=$(dirname "$0")/../..
    awk -v abi=mpich -v folder=. -f "$root"/src/mpi/calls.{awk,txt}
    diff "$root/docs/mpi-calls.md" mpi-calls.md || die "copy mpi-calls.md from src/mpi/mpich/new in the build folder"
}

main
