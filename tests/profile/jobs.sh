#!/usr/bin/env bash
# COMM_PROFILE and COMM_TRACE on real ranks.
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/../launch/harness.sh"

# holds FILE EXPRESSION: Python, about the file's JSON as `j`, and its trace events as `e`.
holds() {
    command -v python3 >/dev/null || skip "no python3"
    python3 -c 'import json, sys
j = json.load(open(sys.argv[1], encoding="utf-8"))
e = j.get("traceEvents")
calls = lambda name: [(c["count"], c["bytes"]) for c in j["calls"] if c["name"] == name]
pair = lambda a, b: next(m for m in j["matrix"] if (m["from"], m["to"]) == (a, b))
arrows = lambda phase: {x["id"]: x for x in e if x["ph"] == phase}
sys.exit(not eval("(" + sys.argv[2] + ")"))' "$@" || die "not true of $1: $2"
}

test_summary() {
    COMM_PROFILE=1 expect 0 commrun -n 3 job_profiled
    has err '^libcomm profile of 3 ranks'
    has err '^  comm_send +64 B +3000 '
    has err 'others waited for world rank'
    has err 'collectives of a "b"\\\?\[2J\?:'
    (($(wc -l <err) <= 24)) || die "more than a screen"
}

check_files() {
    COMM_PROFILE=p.json COMM_TRACE=t.json expect 0 commrun -n 3 job_profiled
    holds p.json 'j["version"] == 1 and j["complete"] and not j["missing"]
        and calls("comm_send") == calls("comm_recv") == [(3000, 24000)] and calls("comm_isend") == [(3, 3 << 20)]
        and {(m["from"], m["to"]) for m in j["matrix"] if m["bytes"] >= (1 << 20) + 8000} == {(0, 1), (1, 2), (2, 0)}
        and [l["name"] for l in j["lanes"] if l["bytes"] >= 3 << 20] == ["'"$1"'"]'
    holds t.json 'len(arrows("s")) >= 3003 and arrows("s").keys() == arrows("f").keys()
        and sum(x["name"] == "comm_send" for x in e) == 3000'
}

test_files() {
    check_files shm
}

test_files_tcp() {
    COMM_LANES=lo check_files lo
}

test_only_rank_0_has_the_setting() {
    expect 0 commrun -n 1 env COMM_PROFILE=p.json job_profiled : -n 2 job_profiled
    holds p.json 'len(j["ranks"]) == 3'
}

test_a_full_trace_counts_its_drops() {
    COMM_TRACE=t.json COMM_TRACE_LIMIT=4800 expect 0 commrun -n 2 job_profiled
    has err 'were dropped'
    holds t.json 'len(e) < 400 and [x["args"]["dropped"] > 3900 for x in e if x["name"] == "trace full"] == [True] * 2'
}

test_drops_at_any_rank_give_one_warning() {
    COMM_TRACE=t.json COMM_TRACE_LIMIT=4800 expect 0 commrun -n 3 job_profiled_traffic lopsided
    holds t.json '{x["pid"] for x in e if x["name"] == "trace full"} == {1, 2}'
    has err 'events at 2 ranks were dropped'
}

test_a_lane_counts_what_is_pulled() {
    COMM_PROGRESS=manual COMM_PROFILE=p.json expect 0 commrun -n 2 job_profiled_traffic pull
    holds p.json '[l["bytes"] >> 20 for l in j["lanes"]] == [1]'
}

test_collectives_through_shared_memory_are_counted() {
    COMM_PROFILE=p.json expect 0 commrun -n 2 job_profiled_traffic collectives
    holds p.json '[l["bytes"] >> 20 for l in j["lanes"]] == [30]
        and [(m["bytes"] + m["collective_bytes"]) >> 20 for m in (pair(0, 1), pair(1, 0))] == [20, 10]'
}

test_the_matrix_has_accesses() {
    COMM_PROFILE=p.json expect 0 commrun -n 2 job_profiled_traffic accesses
    holds p.json '[pair(0, 1)[key] for key in ("accesses", "written_bytes", "read_bytes")] == [4, 3008, 308]'
}

test_receives_count_what_came() {
    COMM_PROFILE=p.json expect 0 commrun -n 2 job_profiled_traffic receives
    holds p.json 'calls("comm_irecv") == [(3, 120)] and pair(0, 1)["late_ns"] > 0'
}

test_bytes_that_go_nowhere_are_not_counted() {
    COMM_PROFILE=p.json expect 0 commrun -n 1 job_profiled_traffic nowhere
    holds p.json '{(c["name"], c["bytes"]) for c in j["calls"] if c["bytes"]} == {("comm_send", 30), ("comm_recv", 10)}'
}

test_an_exchange_counts_what_it_sends() {
    COMM_PROFILE=p.json expect 0 commrun -n 2 job_profiled_traffic exchange
    holds p.json 'calls("comm_collective") == [(2, 2000)]'
}

test_splits_and_exact_sums_are_collectives() {
    COMM_PROFILE=p.json expect 0 commrun -n 2 job_profiled_traffic derived
    holds p.json '[g["calls"] for g in j["groups"]] == [2, 2]'
}

test_a_wait_for_any_is_put_down_to_the_rank_that_ends_it() {
    for kind in wait_any test_any; do
        COMM_PROFILE=p.json expect 0 commrun -n 2 job_profiled_traffic $kind
        holds p.json '[(m["to"], m["late_ns"] > 0) for m in j["matrix"] if m["from"] == 0] == [(1, True)]'
    done
}

# Rank 1's clock is a day ahead.
test_clocks_are_aligned() {
    unshare -T --monotonic 86400 -f true 2>/dev/null || skip "no time namespaces"
    COMM_LANES=lo COMM_TRACE=t.json expect 0 \
        commrun -n 1 job_profiled : -n 1 unshare -T --monotonic 86400 -f job_profiled
    holds t.json 'max(x.get("ts", 0) for x in e) < 3600e6 and min(x["ts"] for x in arrows("f").values()) > 0'
}

test_a_bad_file_fails_init() {
    for setting in COMM_PROFILE=none/p.json COMM_TRACE=none/t.json COMM_TRACE=/dev/null COMM_TRACE=.; do
        expect 3 env $setting commrun -n 3 --keep-going job_profiled
        has err "comm_init: ${setting%=*}: cannot write" 3
    done
}

test_an_aborted_job_leaves_what_it_had() {
    for ending in abort exit; do
        COMM_PROFILE=p.json COMM_TRACE=t.json expect 7 commrun -n 3 job_profiled $ending 1
        holds p.json 'not j["complete"] and sorted(p["ranks"][0]["rank"] for p in j["parts"]) == [0, 1, 2]'
        holds t.json 'sum(x["name"] == "comm_send" for x in e) == 3002'
    done
}

# while_busy SECONDS SIGNAL PID [SIGNAL PID]...: sends those while the trace's file is locked, as by a rank that writes.
while_busy() {
    python3 -c 'import fcntl, os, sys, time
file = open("t.json", "r+")
fcntl.lockf(file, fcntl.LOCK_EX, 1)
for number, pid in zip(sys.argv[2::2], sys.argv[3::2]):
    os.kill(int(pid), int(number))
time.sleep(float(sys.argv[1]))' "$@"
}

# One rank cannot write before the other has gone, and would see that if it went on with its receive.
test_a_rank_that_is_told_to_end_reports_no_failure() {
    command -v python3 >/dev/null || skip "no python3"
    COMM_TRACE=t.json launch 2 --keep-going job_profiled wait
    while_busy 0.3 15 "${pids[0]}" 9 "${pids[1]}"
    wait "$launcher" || launcher=
    has out 'returned' 0
    holds t.json 'sum(x["name"] == "comm_send" for x in e) == 1000'
}

# The shell that started each rank dies at once, and the file is busy for longer than commrun otherwise waits.
test_ranks_behind_a_wrapper_get_time_to_write() {
    command -v python3 >/dev/null || skip "no python3"
    COMM_TRACE=t.json launch 2 sh -c 'job_profiled wait; :'
    while_busy 2.2 15 "$launcher"
    ends_with 143
    holds t.json 'sum(x["name"] == "comm_send" for x in e) == 2000'
}

# One shell's death has set a shorter time for what ranks leave behind. The other two ranks wait for each other.
test_they_get_that_time_just_after_a_failure_too() {
    command -v python3 >/dev/null || skip "no python3"
    COMM_TRACE=t.json launch 3 --keep-going sh -c 'echo shell $PMIX_RANK $$; job_profiled wait; :'
    kill -KILL "$(sed -n 's/^shell 2 //p' out)"
    eventually grep -q 'the others go on' err
    while_busy 1.2 15 "$launcher"
    wait "$launcher" || launcher=
    holds t.json 'sum(x["name"] == "comm_send" for x in e) >= 2000'
}

# The kernel ignores a signal that the first process of a namespace sends itself.
test_a_containers_first_process_ends_too() {
    unshare -cpf true || skip "no namespaces"
    COMM_TRACE=t.json expect 143 commrun -n 1 job_profiled wait : -n 1 unshare -cpf sh -c \
        '(until [ -s ready ]; do sleep 0.01; done; kill 1) & exec job_profiled wait >ready'
}

test_a_dead_rank_loses_only_its_own() {
    for dead in 0 2; do
        COMM_PROFILE=p.json COMM_TRACE=t.json expect 0 commrun -n 4 --keep-going job_profiled kill $dead
        holds p.json "j['missing'] == [$dead] and len(j['ranks']) == 3"
        holds t.json "{x['pid'] for x in e} == {0, 1, 2, 3} - {$dead}"
    done
}

test_a_second_context_gets_another_file() {
    COMM_PROFILE=p.json expect 0 commrun -n 2 job_profiled twice
    holds p.json 'calls("comm_send")'
    holds p-*.json 'j["complete"] and not j["calls"]'
}

test_mpi_names() {
    command -v mpi_profiled >/dev/null || skip "no MPI library"
    COMM_PROFILE=p.json expect 0 commrun -n 2 mpi_profiled
    holds p.json 'all(calls("MPI_" + name) == [(200, 1600)]
                      for name in "Send Recv Isend Irecv Sendrecv Allreduce Bcast".split())
        and calls("MPI_Waitall") == [(200, 0)] and all(c["name"].startswith("MPI_") for c in j["calls"])'
}

main
