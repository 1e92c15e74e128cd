# shellcheck shell=bash
# What the cases share. The output of the latest job is in the file `out`.

die() {
    tail -n 30 out
    echo "$*"
    exit 1
}

# expect STATUS COMMAND...: the time limit is for a hang, and leaves room for a loaded machine.
expect() {
    local status=0
    timeout -k 5 "${COMMTEST_PATIENCE:-240}" "${@:2}" >out 2>&1 || status=$?
    [[ $status == "$1" ]] || die "'${*:2}' gave status $status, not $1"
}

# job RANKS PROGRAM [ARGUMENT...]: even ranks have the devices of host 0 as their only lanes, and odd ranks those of
# host 1. This starts several times faster than hosts_job.
job() {
    # shellcheck disable=SC2016
    expect 0 commrun --no-bind -n "$1" sh -c \
        'k=$((PMIX_RANK % 2 * 2)); COMM_LANES=rxe$k:1,rxe$((k + 1)):1 exec "$@"' sh "${@:2}"
}

# hosts_job PROGRAM [ARGUMENT...]: a rank on each host, under Open MPI's launcher, with no lane named.
hosts_job() {
    expect 0 mpirun.openmpi --host host0,host1 --bind-to none "$@"
}

# has PATTERN [COUNT]
has() {
    (($(grep -Ec -e "$1" out) == ${2:-1})) || die "'$1' is not in the output ${2:-1} time(s)"
}

# sent DEVICE: the bytes that rxeDEVICE has put on its wire. Neither TCP nor shared memory gets there.
sent() {
    echo "$(<"/sys/class/net/eth$1/statistics/tx_bytes")"
}

# carries KIB COMMAND...: while it runs, the devices of the two hosts send at least so much in all. From a MiB on,
# each of the four has a part in that.
carries() {
    local k before=() bytes total=0
    for k in 0 1 2 3; do before[k]=$(sent $k); done
    "${@:2}"
    for k in 0 1 2 3; do
        bytes=$(($(sent $k) - before[k]))
        ((bytes > 0 || $1 < 1024)) || die "rxe$k sent nothing"
        total=$((total + bytes))
    done
    ((total >= $1 << 10)) || die "the RDMA devices sent $((total >> 10)) KiB, not $1 or more"
}
