#!/usr/bin/env bash
# Real ranks that die, fall silent, stall or are starved. COMMTEST_SEEDS and COMMTEST_SEED work as in the simulator;
# with COMMTEST_TIMING set, survivors say how long each error took.
two_hosts=$(realpath "$(dirname "$0")/../../scripts/two-hosts")
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/../launch/harness.sh"

run=(commrun --no-bind --keep-going)
modes=(am get put)

# job RANKS COMMAND...
job() {
    rm -f board
    expect 0 "${run[@]}" -n "$@"
    grep '^error after' out || true
}

# passes COUNT RANKS COMMAND...
passes() {
    job "${@:2}"
    has out '^passed$' "$1"
}

# seeds COUNT
seeds() {
    if [[ ${COMMTEST_SEED:-} ]]; then
        echo "$COMMTEST_SEED"
    else
        seq "${COMMTEST_SEEDS:-$1}"
    fi
}

on_both_lanes() {
    COMM_LANES=shm "$@"
    COMM_LANES=lo "$@"
}

# A death must be seen as such, and not left to the time-out.
kills() {
    local point
    for point; do
        COMM_PEER_TIMEOUT=0 passes 3 4 job_kills "$point"
    done
}

all_kills() {
    kills before_contact in_short_send in_long_send in_long_receive in_collective leaving_a_child
}

# deaths COUNT: of six ranks, three at most are killed, and none crashes.
deaths() {
    local seed
    for seed in $(seeds "$1"); do
        COMM_PEER_TIMEOUT=0 COMM_RNDV_MODE=${modes[seed % 3]} job 6 job_chaos deaths "$seed"
        (($(grep -c '^passed$' out) >= 3)) || die "seed $seed left too few"
    done
}

partings() {
    local seed
    for seed in $(seeds 12); do
        COMM_RNDV_MODE=${modes[seed % 3]} passes 4 4 job_chaos partings "$seed"
        sed -i '/never received/d' err
        has err . 1
    done
}

test_kills() {
    all_kills
}

test_kills_tcp() {
    COMM_LANES=lo all_kills
    COMM_LANES=lo COMM_RNDV_MODE=put kills in_long_send in_long_receive
    COMM_LANES=lo COMM_RNDV_MODE=get kills in_long_send in_long_receive
}

test_kills_under_mpirun() {
    use_mpirun --enable-recovery
    kills in_collective leaving_a_child
    COMM_LANES=lo kills before_contact leaving_a_child
}

test_deaths() {
    deaths 8
}

test_deaths_tcp() {
    COMM_LANES=lo deaths 6
}

test_partings() {
    partings
}

test_partings_tcp() {
    COMM_LANES=lo partings
}

# at_once FUNCTION: on both lanes, each in a folder of its own, since these cases mostly wait.
at_once() {
    local lanes pid started=()
    for lanes in shm lo; do
        (mkdir "$lanes" && cd "$lanes" && COMM_PEER_TIMEOUT=1s COMM_LANES=$lanes "$@") &
        started+=($!)
    done
    for pid in "${started[@]}"; do
        wait "$pid"
    done
}

suspend_job() {
    launch 3 job_silence suspended
    kill -STOP "${pids[@]}"
    sleep 2.5
    kill -CONT "${pids[@]}"
    sleep 0.3
    touch continued
    ends_with 0
    has out '^passed$' 3
}

test_away() {
    at_once passes 3 3 job_silence away
}

test_suspended() {
    at_once suspend_job
}

test_one_stopped() {
    at_once passes 3 3 job_silence one_stopped
}

test_partition() {
    use_mpirun
    "$two_hosts" 0 true || exit
    run=("$two_hosts" 0 mpirun.openmpi --host 'hostA:2,hostB:2' --bind-to none -x COMM_PEER_TIMEOUT=1s
        -x 'COMM_LANES=shm,rail0' -x "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:-}")
    passes 4 4 "$(command -v job_silence)" partition
}

test_stall_reports() {
    COMM_STALL_REPORT=25ms passes 3 3 job_reports stalls
    for words in 'receive.*rank 1.*tag 42.*world.*unmatched.*41' 'missing: world rank 2, from allreduce.*world' \
        'comm_group_agree.*world.*missing of its ranks: 2' 'missing: world rank 2, from comm_finalize'; do
        grep -q "$words" err || die "no report has '$words'"
    done
}

dump() {
    passes 3 3 job_reports dump
    has out '^  pending: receive.*rank 1.*tag 42'
    has out '^  pending: barrier.*missing rank'
    has out '^  the world.*rank 0 of 3.*1 receives posted.*unmatched.*41'
    grep -A1 '^  world rank 1:' out >peer
    has peer "^    lane $COMM_LANES: up, weight 65536, [0-9]+ bytes sent"
}

test_dump() {
    on_both_lanes dump
}

test_recovery_calls() {
    passes 3 3 job_reports bad_input
    passes 2 3 job_reports wildcards
}

test_signals() {
    on_both_lanes passes 2 2 job_process signals
    on_both_lanes passes 2 2 job_process interruptions
}

test_children() {
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 on_both_lanes passes 2 2 job_process children
}

test_container() {
    unshare -Urm true || skip "namespaces are not allowed here"
    # shellcheck disable=SC2016 # for the inner shell
    run=(unshare -Urm sh -c 'mount -t tmpfs -o size=8m tmpfs /dev/shm && exec "$@"' sh "${run[@]}")
    on_both_lanes passes 3 3 job_process confined
}

test_descriptors() {
    on_both_lanes expect 0 job_process few_descriptors
    COMM_LANES=lo passes 4 4 job_process no_descriptors
    COMM_LANES=lo passes 4 4 job_process no_descriptors_to_accept
}

test_jacobi() {
    local answer
    expect 0 jacobi
    answer=$(grep '^Converged' out)
    for victim in 0 2; do
        job 4 jacobi "$victim"
        has out 'going on with 3 ranks'
        grep -qxF "$answer" out || die "the answer is not: $answer"
    done
}

main
