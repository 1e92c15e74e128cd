#!/usr/bin/env bash
# comm-top and stall reports, on real jobs that hang.
script=$(realpath "$0")
bin=$(realpath "$1")
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/../launch/harness.sh"

pid_of() {
    sed -n "s/^pid \([0-9]*\) $1\$/\1/p" out
}

shows() {
    comm-top --once "$1" >view 2>>err && grep -Eq -e "$2" view
}

# reports RANKS CASE PATTERN: the job hangs, and a report names the cause.
reports() {
    COMM_STALL_REPORT=200ms launch "$1" "${program:-job_hangs}" "$2"
    eventually grep -Eq -e "$3" err
}

end_job() {
    kill "$launcher"
    ends_with 143
}

test_cycle() {
    reports 3 cycle 'deadlock: .* 0 -> 1 -> 2 -> 0$'
    eventually shows "$launcher" '^deadlock: .* 0 -> 1 -> 2 -> 0$'
    has view '^3 ranks: 3 waiting$'
    has view "^ +1 .* $(pid_of 1) waiting .* receive from rank 2, tag 7, in the world group$"
    has view 'last calls: barrier.* on the world group' 3
    has view '^ +send to rank 2 of the world group, tag 5$'
    has err 'deadlock:'
    end_job
}

test_near_misses() {
    reports 2 tag 'near miss: world rank 0 wants tag 42 from rank 1 .* has tag 41 from rank 1 .*only the tag differs'
    end_job
    reports 3 group 'near miss: world rank 0 .* from rank 0 of solver: only the group differs'
    end_job
}

test_sends() {
    reports 2 sends 'deadlock: .* 0 -> 1 -> 0$'
    end_job
}

test_absent() {
    reports 4 absent 'missing: world rank 2, from allreduce.* on sol\?\[2Jver, in which 3 wait$'
    eventually grep -q 'behind: world rank 2 holds up 3 ranks, and waits in no call' err
    end_job
}

test_polling() {
    reports 3 polls 'still waiting'
    eventually shows "$(pid_of 2)" '^deadlock: .* 0 -> 1 -> 2 -> 0$'
    has view '^3 ranks: 3 polling$'
    end_job
}

test_seldom_polling() {
    reports 3 seldom 'still waiting'
    eventually shows "$launcher" '^possible deadlock: .* 0 -> 1 -> 0$'
    has view '^ +2 .* running +[1-9][0-9]*\.[0-9] '
    end_job
}

test_join() {
    reports 2 join 'missing: world rank 1, from .* on the world group'
    end_job
}

test_remote_memory() {
    COMM_PROGRESS=manual reports 2 get 'behind: world rank 1 holds up 1 rank, and does not answer'
    end_job
}

test_manual_progress() {
    COMM_PROGRESS=manual reports 3 cycle 'deadlock'
    eventually shows "$launcher" '^3 ranks: 3 waiting$'
    end_job
}

test_mpi() {
    program=mpi_hangs reports 4 cycle 'still waiting'
    eventually shows "$launcher" '^deadlock: .* 0 -> 1 -> 2 -> 3 -> 0$'
    has view '^world rank 0 .* polled for .* in MPI_Test: receive from rank 1, tag 7, in ocean'
    has view '^world rank 1 .* polled for .* in MPI_Iprobe: probe from rank 2, any tag, in ocean'
    has view '^world rank 2 .* waited for .* in MPI_Recv: receive from rank 3, tag 7, in ocean'
    has view '^missing: world ranks 0, 1, 2, from MPI_Allreduce.*MPI_INT, MPI_SUM.* on ocean'
    end_job
}

test_mpi_creation() {
    program=mpi_hangs
    reports 4 first 'missing: world rank 3, from .* first nonblocking collective, in ocean'
    end_job
    reports 2 ibarrier 'deadlock: .* 0 -> 1 -> 0$'
    end_job
    reports 2 creation '^ *deadlock: .* 0 -> 1 -> 0$'
    end_job
}

test_mpi_windows() {
    program=mpi_hangs
    reports 3 lock '^ *deadlock: .* 1 -> 2 -> 1$'
    end_job
    reports 2 post "MPI_Win_complete's notice, in window 1 on ocean"
    end_job
    if grep 'near miss' err; then die "the library's own messages are no mistake"; fi
}

# The rank that is named is the stopped one, and it would have been the reporter. The job then ends well.
test_stopped_rank() {
    COMM_STALL_REPORT=500ms launch 4 job_hangs busy
    eventually shows "$launcher" '^lanes: shm [1-9][0-9.]* MB/s'
    kill -STOP "$(pid_of 0)"
    eventually shows "$(pid_of 0)" '^behind: world rank 0 holds up 3 ranks, and does not answer'
    eventually grep -q '^libcomm\[[123]\] warning: .* still waiting' err
    kill -CONT "$(pid_of 0)"
    touch stop
    ends_with 0
}

test_killed_rank() {
    commrun --no-bind --keep-going -n 4 job_hangs cycle >out 2>err &
    launcher=$!
    eventually lines_are '^pid ' 4
    eventually shows "$launcher" '^4 ranks: 4 waiting$'
    kill -KILL "$(pid_of 2)"
    eventually shows "$launcher" '^ +2 .* lost .* world rank 2 has failed'
    eventually shows "$launcher" '^ +3 .* waiting '
    kill "$launcher"
    wait "$launcher" || launcher=
}

socket_of() {
    grep -om1 "comm-top/[0-9a-f]*/$(pid_of "$1")/$1" /proc/net/unix
}

test_rude_clients_and_live_view() {
    launch 2 job_hangs busy
    job_hangs pester "$(socket_of 0)" >pestered
    has pestered '^size 2, then 1$'
    comm-top "$launcher" >view &
    viewer=$!
    eventually grep -q RANK view
    touch stop
    ends_with 0
    wait "$viewer" || die "comm-top did not end with the job"
}

test_another_user() {
    other=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${other[@]}" "$bin/comm-top" --version || skip "it takes root, and a build that others can read"
    launch 2 job_hangs cycle
    "${other[@]}" job_hangs pester "$(socket_of 0)" >pestered
    has pestered '^size 0, then 0$'
    if "${other[@]}" comm-top --once "$launcher" >view 2>refusal; then die "it answered"; fi
    has refusal "only the job's own user"
    [[ ! -s view ]] || die "it showed something"
    end_job
}

test_bad_usage() {
    expect 2 comm-top --once 12x
    expect 2 comm-top 1 2
    expect 1 sh -c 'exec comm-top --once $$'
    has err 'neither that process'
}

# hang_on_two_hosts CASE PATTERN: on the first of them.
hang_on_two_hosts() {
    : >err
    mpirun.openmpi --host hostA:2,hostB:2 -n 4 --bind-to none --mca odls_base_sigkill_timeout 0 \
        -x LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" -x COMM_STALL_REPORT=200ms "$bin/job_hangs" "$1" >out 2>err &
    launcher=$!
    eventually grep -Eq -e "$2" err
    eventually lines_are '^pid ' 4
}

kill_rank_2() {
    kill -KILL "$(pid_of 2)"
    wait "$launcher" || launcher=
}

test_two_hosts_tcp() {
    command -v mpirun.openmpi >/dev/null || skip "Debian's Open MPI is not installed"
    if [[ -z ${ON_TWO_HOSTS:-} ]]; then
        ON_TWO_HOSTS=1 "$(dirname "$script")/../../scripts/two-hosts" 0 bash "$script" "$bin" "$name"
        return
    fi
    hang_on_two_hosts absent 'missing: world rank 2, from allreduce'
    kill_rank_2
    hang_on_two_hosts group 'near miss: world rank 0 .* only the group differs'
    kill_rank_2
    hang_on_two_hosts cycle 'deadlock: .* 0 -> 1 -> 2 -> 3 -> 0$'
    kill -STOP "$(pid_of 2)"
    eventually shows "$launcher" '^ +3 hostB .* waiting '
    has view '^ +2 .* silent '
    has view '^lanes:.* rail0 '
    kill_rank_2
}

# Ranks 0 and 2 have no lane in common, which does not matter to the program. It must not come to matter by a report.
test_no_route_tcp() {
    # shellcheck disable=SC2016
    COMM_STALL_REPORT=50ms launch 4 sh -c 'case $PMIX_RANK in 0) lanes=shm ;; 2) lanes=lo ;; *) lanes=shm,lo ;; esac
        COMM_LANES=$lanes exec job_hangs wildcard'
    eventually grep -q . err
    touch stop
    ends_with 0
}

main
