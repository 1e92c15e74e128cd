# shellcheck shell=bash
# comm-info check on real ranks. On a busy machine any lane may seem slow, so status 3 is as good as 0 here.
two_hosts=$(realpath "$(dirname "$0")/../../scripts/two-hosts")
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/../launch/harness.sh"

rates='( +[0-9]+\.[0-9]+){4}$'

sound() {
    local status=0
    timeout -k 5 100 "$@" >out 2>err || status=$?
    ((status != 77)) || skip "$(cat err)"
    ((status == 0 || status == 3)) || die "'$*' gave status $status"
}

test_alone() {
    expect 1 comm-info check
    has err 'needs two ranks'
}

test_one_host() {
    sound commrun -n 3 comm-info check
    has out " shm +2$rates"
    has out '^2 tests: 0 faults'
}

# Each rank has a host name of its own, but for the last, which shares the first one's.
test_every_pair_tcp() {
    unshare -Uru true || skip "namespaces are not allowed"
    # shellcheck disable=SC2016
    COMM_LANES=lo sound commrun -n 4 sh -c 'exec unshare -Uru sh -c "hostname node$((PMIX_RANK % 3)); exec comm-info check"'
    has out "^node0 +lo +4$rates"
    has out "^node[12] +lo +3$rates" 2
    has out '^10 tests: 0 faults'
}

on_two_hosts() {
    command -v mpirun.openmpi >/dev/null || skip "Debian's Open MPI is not installed"
    "$two_hosts" 0 true 2>err || skip "$(cat err)"
    run=("$two_hosts" "$1" mpirun.openmpi --host 'hostA,hostB' --bind-to none -x LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}"
        "${@:2}" "$(command -v comm-info)" check)
}

# The links' limits are upper bounds, which no load can break.
test_unequal_links_tcp() {
    on_two_hosts "400,launcher 40"
    sound "${run[@]}"
    has out "^host[AB] +rail[01] +1$rates" 4
    awk '$2 == "rail0" && ($4 <= 0 || $4 > 55) || $2 == "rail1" && $4 > 7 { exit 1 }' out || die "impossible rates"
}

test_no_lane_tcp() {
    on_two_hosts "100,a=net,b=none 100,a=none,b=net" -x COMM_LANES=net
    expect 1 "${run[@]}"
    has out '^fault: hostA \(rank 0\) with .*\(rank 1\): .*no lane in common'
    has err 'rank 1 is on hostB'
}

main
