#!/usr/bin/env bash
# The library as a guest in the program's process.
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/../launch/harness.sh"

run=(commrun --no-bind)

# Unlike commrun, mpirun fails a rank that has not disconnected from it.
test_finalize_at_exit() {
    local how
    use_mpirun
    for how in handler destructor; do
        expect 0 "${run[@]}" -n 2 job_ending "$how"
        has out '^finalized$' 2
    done
}

test_stale_handles() {
    expect 0 "${run[@]}" -n 2 job_guest stale_handles
}

test_float_modes() {
    expect 0 "${run[@]}" -n 3 job_guest float_modes
    COMM_COLL_ALGORITHM=p2p expect 0 "${run[@]}" -n 2 job_guest float_modes
}

test_unreceived_messages() {
    expect 0 "${run[@]}" -n 2 job_guest unreceived
    has err warning
    has err '\[1\] warning: comm_finalize: 2 messages were never received, the first with tag 77 from rank 0 in the world'
    COMM_PROGRESS=manual expect 0 "${run[@]}" -n 2 job_guest unread
    has err '\[1\] warning: comm_finalize: 1 message was never received, with tag 80 '
}

# debugged HOW: rank 1 is held for several time-outs.
debugged() {
    COMM_PEER_TIMEOUT=500ms expect 0 "${run[@]}" -n 2 job_debugger "$1" job_guest held
}

test_debugger_attached() {
    debugged attach
}

test_debugger_from_the_start_tcp() {
    COMM_LANES=lo debugged start
}

main
