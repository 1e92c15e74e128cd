#!/usr/bin/env bash
# Spawning and names, under commrun and with no launcher.
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/harness.sh"

test_programs() {
    mkdir here there
    expect 0 commrun -l -usize 9 -n 2 job_spawn two_programs
    diff <(sort out) - <<'END'
[1.0] rank 0 of 3, program 0 of universe 9, in here
[1.1] rank 1 of 3, program 1 of universe 9, in there
[1.2] rank 2 of 3, program 1 of universe 9, in there
END
    MPIEXEC_UNIVERSE_SIZE=5 expect 0 commrun -n 2 job_spawn child_reports : -n 1 job_spawn child_reports
    has out '^rank [01] of 3, program 0 of universe 5' 2
    has out '^rank 2 of 3, program 1 of universe 5'
    expect 0 commrun -n 1 job_spawn child_reports
    has out 'program 0 of universe ([2-9]|[0-9]{2,}),'
}

test_generations() {
    expect 0 commrun -n 2 job_spawn generations
}

test_generations_tcp() {
    COMM_LANES=lo test_generations
}

test_at_once() {
    expect 0 commrun -n 2 job_spawn at_once
}

test_failures_are_the_parents() {
    expect 0 commrun -n 2 job_spawn failures
    has err "cannot run 'no-such-program'"
    has err 'rank 1 of spawn [0-9]+ .* exited with status 3; the spawn has failed'
    expect 0 commrun -n 1 job_spawn too_many
    COMM_INIT_TIMEOUT=300ms expect 0 commrun -n 1 job_spawn too_slow
}

test_child_is_a_rank_like_any() {
    expect 7 commrun -n 1 job_spawn bereaved
    has err 'rank 0 of spawn 1 .* exited with status 7'
    expect 7 commrun -k -n 1 job_spawn bereaved
    has out 'went on'
    for signal in TERM KILL; do
        launch 1 job_spawn leaves_child
        eventually lines_are '^child ' 1
        eventually all_in Z "${pids[@]}"
        kill -"$signal" "$launcher"
        ends_with $((128 + $(kill -l "$signal")))
        eventually all_in Z "$(sed -n 's/^child //p' out)"
    done
}

test_names() {
    expect 0 commrun -n 2 job_spawn names
    expect 0 job_spawn no_names
}

test_no_launcher() {
    mkdir here there
    expect 0 job_spawn two_programs
    eventually lines_are '^rank [12] of 3, program 1 .* in there' 2
    expect 0 job_spawn generations
    expect 0 job_spawn failures
}

test_listener_follows_the_lanes() {
    local network='ip link set lo up; ip link add here type veth peer there; ip address add 10.9.0.1/24 dev here
        ip link set here up; ip link set there up; mount -t sysfs sysfs /sys; exec "$@"'
    unshare -Urnm true || skip "no namespaces"
    expect 0 unshare -Urnm sh -ec "$network" sh commrun -n 2 job_spawn listens
    has out '^comm://127.0.0.1:' 2
    expect 0 unshare -Urnm sh -ec "$network" sh commrun -n 1 -x COMM_LANES=shm,here job_spawn listens
    has out '^comm://10.9.0.1:'
}

test_mpirun() {
    use_mpirun --timeout 60
    COMM_LANES=shm,lo expect 0 "${run[@]}" -n 2 job_spawn generations
}

main
