#!/usr/bin/env bash
# A program with a sanitizer hears of its own faults, and of none in the library or beneath it.
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/../launch/harness.sh"

# Older sanitizers cannot cope with widely randomized addresses.
run=(commrun --no-bind)
! setarch -R true 2>/dev/null || run=(setarch -R "${run[@]}")

# check SANITIZER
check() {
    local lanes
    for lanes in shm lo; do
        COMM_LANES=$lanes expect 0 "${run[@]}" -n 2 "job_$1_sanitizer"
        has err Sanitizer 0
    done
    ASAN_OPTIONS=exitcode=66 expect 66 "${run[@]}" -n 1 "job_$1_sanitizer" blunder
    grep -q ' blunder ' err || die "the program's own fault is not named"
}

test_address() {
    check address
}

test_thread() {
    check thread
}

main
