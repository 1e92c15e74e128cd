#!/usr/bin/env bash
# The same programs alone, under commrun, under Open MPI's mpirun and under MPICH's mpiexec.
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/harness.sh"

scripts=$(realpath "$(dirname "$0")/../../scripts")
run=(commrun --no-bind)

# passes COUNT ARGUMENT...
passes() {
    rm -f noticed 'given up' 'been '?
    expect 0 "${run[@]}" "${@:2}"
    has out '^passed$' "$1"
}

starts_well() {
    passes 3 -n 3 job_addresses
    passes 3 -n 3 job_life contexts
    passes 3 -n 3 job_life bad_setting
    passes 3 -n 3 job_life repeated
}

deaths_are_named() {
    passes 2 -n 3 job_life killed_before_init
    passes 2 -n 3 job_life killed_in_init
    passes 2 -n 3 job_addresses death
}

test_alone() {
    expect 0 job_life contexts
    has out '^passed$'
    PMIX_NAMESPACE=gone PMIX_RANK=0 expect 1 job_life plain
    has err 'comm_init: cannot connect to the launcher'
}

test_commrun() {
    starts_well
    passes 1 -n 1 job_life plain
    passes 2 -n 2 job_life quick_exit_after_finalize
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 passes 2 -n 2 job_life forks
    passes 4 -n 2 "${run[@]}" -n 2 job_life plain
}

test_deaths() {
    run+=(--keep-going)
    deaths_are_named
    passes 3 -n 3 job_life one_init_too_few
}

test_init_timeout() {
    passes 3 -n 3 job_life late
    passes 3 -n 3 job_life late_after_many
}

test_launcher_does_not_answer() {
    launch 1 job_life unanswered
    kill -STOP "$launcher"
    eventually all_in T "$launcher"
    touch stopped
    eventually test -e 'given up'
}

is_connected() {
    [[ $(ss -Htnpi state established | grep -A1 "pid=$1,") == *bytes_sent* ]]
}

test_death_in_greeting() {
    launch 3 --keep-going job_life greets_late
    eventually lines_are '^rank ' 3
    local victim
    victim=$(sed -n 's/^rank 1 is //p' out)
    kill -STOP "$launcher"
    eventually all_in T "$launcher"
    touch stopped
    eventually is_connected "$victim"
    kill -KILL "$victim"
    eventually all_in Z "$victim"
    kill -CONT "$launcher"
    touch continued
    ends_with 0
    has out '^passed$' 2
    has err 'rank 1 .* killed by signal 9'
}

test_several_programs() {
    passes 3 -n 1 job_life plain : -n 2 job_life plain
}

test_long_host_name() {
    unshare --user --map-root-user --uts true || skip "namespaces are not allowed here"
    local host long=longnamelongnamelongnamelongnamelongnamelongnamelongnamelongname
    # shellcheck disable=SC2016
    run=(unshare --user --map-root-user --uts sh -c 'hostname "$0" && exec "$@"')
    expect 0 "${run[@]}" $long commrun -n 2 true
    # UCX 1.13 itself cannot load where 64 characters come before the first dot.
    for host in "${long:1}" "${long:2}.x"; do
        passes 2 "$host" commrun -n 2 job_life plain
    done
}

# Neither a rank, however late it starts, nor its child has a descriptor that this script does not.
test_descriptors() {
    export COMMAND='ls -m /proc/self/fd'
    expect 0 sh -c "$COMMAND"
    local ours
    ours=$(<out)
    passes 6 -n 6 sh -c "$COMMAND; exec job_life parent"
    has out "^$ours\$" 18
}

# The shell is a wrapper, which leaves the rank to its child.
children_are_alone() {
    COMMAND="job_life $1" passes 6 -n 2 sh -c 'job_life parent; exit'
    has err . 0
}

test_children() {
    children_are_alone alone
    COMMAND='commrun --no-bind -n 2 job_life plain' passes 5 -n 1 job_life parent
}

# with_stopped_launcher SIGNAL RANKS SCENARIO: stops the launcher for the first part of a scenario of lookups.c, and
# then sends it SIGNAL. In sessions of their own the ranks outlive it.
with_stopped_launcher() {
    rm -f stopped asked.* ready.*
    : >out
    "${run[@]}" -n "$2" sh -c "setsid timeout 100 job_lookups $3 >>out 2>>err; true" &
    launcher=$!
    eventually files_are "$2" 'ready.*'
    kill -STOP "$launcher"
    eventually all_in T "$launcher"
    touch stopped
    eventually files_are "$2" 'asked.*'
    kill "-$1" "$launcher"
    eventually lines_are '^passed$' "$2"
    ends_with "$([[ $1 == KILL ]] && echo 137 || echo 0)"
}

files_are() {
    (($(find . -maxdepth 1 -name "$2" | wc -l) == $1))
}

test_lookups() {
    with_stopped_launcher CONT 5 prefetched
    with_stopped_launcher CONT 5 pending
    with_stopped_launcher CONT 5 closed
    with_stopped_launcher CONT 5 backlog
    with_stopped_launcher KILL 5 lost
}

test_lookups_mpirun() {
    use_mpirun --enable-recovery
    with_stopped_launcher CONT 3 prefetched
    with_stopped_launcher CONT 3 closed
    # Its usual store is shared memory, which answers without the launcher.
    PMIX_MCA_gds="hash" with_stopped_launcher CONT 3 pending
}

test_lookups_two_hosts() {
    use_mpirun
    "$scripts/two-hosts" 0 true || exit
    run=("$scripts/two-hosts" 0 mpirun.openmpi --bind-to none --map-by node --host 'hostA:65,hostB:65')
    passes 5 -n 5 job_lookups nodes
    passes 130 -n 130 job_lookups nodes
}

test_abort() {
    expect 42 "${run[@]}" -n 3 --keep-going job_life aborts
    has err 'rank 1 aborted the job with code 42'
    has err . 1
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 expect 1 "${run[@]}" -n 3 job_life no_finalize
    has err 'rank 1 .* without calling comm_finalize'
}

owns_no_segment() {
    ! grep -qxFf <(printf '%s\n' "${pids[@]}") <(awk '{ print $5 }' /proc/sysvipc/shm)
}

test_killed_commrun_leaves_nothing() {
    mkdir tmp
    TMPDIR=$PWD/tmp launch 3 job_life hold
    ! owns_no_segment || die "the ranks made no segment"
    kill -KILL "$launcher"
    ends_with 137
    eventually all_in Z "${pids[@]}"
    eventually owns_no_segment
    rmdir tmp
}

# In sessions of their own the ranks outlive commrun, as they might another launcher.
test_launcher_is_lost() {
    "${run[@]}" -n 2 sh -c 'setsid timeout 100 job_life orphaned >>out 2>>err; true' &
    launcher=$!
    eventually test -e ready
    kill -KILL "$launcher"
    ends_with 137
    eventually lines_are '^passed$' 2
}

# orphan RANKS SCENARIO: kills the launcher under ranks of life.c, each of which reports its exit status.
orphan() {
    : >out
    : >err
    "${run[@]}" -n "$1" sh -c "setsid sh -c 'timeout 100 job_life $2; echo status \$?' >>out 2>>err; true" &
    launcher=$!
    eventually lines_are '^pid ' "$1"
    kill -KILL "$launcher"
    ends_with 137
}

orphans_obey_the_setting() {
    COMM_LAUNCHER_LOST="exit" orphan 4 busy
    eventually lines_are '^status 1$' 4
    has err 'error: the launcher has gone' 4

    orphan 1 exit_setting_has_ended
    eventually grep -q 'warning: the launcher has gone' err
    touch warned
    eventually lines_are '^status 0$' 1
    has err 'the launcher has gone'
}

test_launcher_lost_setting() {
    orphans_obey_the_setting
    COMM_LAUNCHER_LOST="exit" passes 3 -n 3 job_life contexts
    has err . 0
}

test_launcher_lost_setting_mpirun() {
    use_mpirun
    orphans_obey_the_setting
}

test_mpirun() {
    use_mpirun
    starts_well
    passes 3 -n 3 job_life late
    passes 3 -n 3 job_life late_after_many
    expect 42 "${run[@]}" -n 3 job_life aborts
}

test_mpirun_recovery() {
    use_mpirun --enable-recovery
    deaths_are_named
}

test_two_hosts() {
    use_mpirun
    "$scripts/two-hosts" 0 true || exit
    run=("$scripts/two-hosts" 0 mpirun.openmpi --bind-to none --host 'hostA:2,hostB:1')
    passes 3 -n 3 job_life bad_setting
    # Open MPI never answers a question about a remote rank that has not connected.
    # shellcheck disable=SC2016
    expect 1 "${run[@]}" -x COMM_INIT_TIMEOUT=200ms -n 3 \
        sh -c '[ $PMIX_RANK = 0 ] || exec sleep 100; exec "$0" plain' "$(command -v job_life)"
    has err 'ranks 1, 2 did not reach'
}

# Sets $run. MPICH's own connections stay on the loopback.
use_mpiexec() {
    command -v mpiexec.mpich >/dev/null || skip "Debian's MPICH is not installed"
    run=(mpiexec.mpich -launcher fork -localhost 127.0.0.1 -hosts 127.0.0.1)
}

test_mpiexec() {
    use_mpiexec
    passes 3 -n 3 job_addresses
    passes 3 -n 3 job_life bad_setting
    passes 2 -n 2 job_life finalizes_at_exit
    expect 42 "${run[@]}" -n 3 job_life aborts
    # As when it has started its proxies through srun.
    PMIX_NAMESPACE=outer PMIX_RANK=0 passes 2 -n 2 job_life contexts
    # shellcheck disable=SC2016
    expect 1 "${run[@]}" -n 2 bash -c 'exec job_life plain {PMI_FD}>&-'
    grep -q 'PMI_FD has been closed' err || die "no word of the descriptor"
}

test_mpiexec_children() {
    use_mpiexec
    children_are_alone alone_with_socket
    # The inner launcher gives its ranks the very values that the outer one gave.
    COMMAND="${run[*]} -n 2 job_life plain </dev/null" passes 10 -n 2 job_life parent
}

test_mpiexec_two_hosts() {
    use_mpiexec
    "$scripts/two-hosts" 0 true || exit
    run=("$scripts/two-hosts" 0 mpiexec.mpich)
    passes 5 -hosts hostA:2,hostB:1 -n 5 job_life plain
    COMMAND='job_life alone' passes 9 -pmi-port -hosts hostA,hostB -n 3 job_life parent
}

test_inside_mpi() {
    use_mpirun
    command -v with_mpi >/dev/null || skip "Open MPI's headers are not installed"
    # Open MPI leaks.
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
    expect 0 "${run[@]}" -n 3 with_mpi
    has out 'got [0-2] from' 3
    passes 3 -n 3 job_beside_mpi
}

main
