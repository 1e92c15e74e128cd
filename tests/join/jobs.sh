#!/usr/bin/env bash
# Jobs that are started apart, and join.
here=$(realpath "$0")
bin=$1
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/../launch/harness.sh"

second=(commrun --no-bind -n 3)
third=(env)

# apart LANES [HOST]: the three jobs of apart.c. The third has no launcher, and kills itself.
apart() {
    local limit=(timeout -k 5 60) jobs=() job failed=
    "${limit[@]}" commrun --no-bind -n 2 job_apart first "$PWD" "$@" 2>>err &
    jobs+=($!)
    "${limit[@]}" "${second[@]}" "$bin/job_apart" second "$PWD" "$@" 2>>err &
    jobs+=($!)
    { "${limit[@]}" "${third[@]}" "$bin/job_apart" third "$PWD" "$@" || [[ $? == 137 ]]; } 2>>err &
    for job in "${jobs[@]}" $!; do
        wait "$job" || failed=1
    done
    [[ -z $failed ]] || die "a job failed"
}

test_apart() {
    apart shm
}

test_apart_tcp() {
    COMM_LANES=lo apart lo
}

test_apart_mpirun() {
    use_mpirun
    second=("${run[@]}" -n 2)
    apart shm
}

test_hosts_tcp() {
    if [[ ${COMMTEST_ON_HOSTS:-} ]]; then
        second=(on-host hostB "$bin/commrun" --no-bind -n 2)
        third=(on-host hostB)
        apart rail0,rail1 rail1
        find . -type l -delete
        apart rail0,rail1 0.0.0.0
    else
        COMMTEST_ON_HOSTS=1 "${here%/*}/../../scripts/two-hosts" "400,launcher 400" bash "$here" "$bin" "$name"
    fi
}

# The listener is at a second address, behind more interfaces than a context can open.
test_second_address_tcp() {
    if [[ ${COMMTEST_ON_HOSTS:-} ]]; then
        local i
        for i in {1..9}; do
            printf '%s\n' "link add name v$i up type veth peer name w$i" "link set w$i up" "address add 10.$i.0.1/24 dev v$i"
        done | ip -batch -
        ip address flush dev rail0
        ip address add 10.76.0.1/24 dev rail0
        ip address add 10.77.0.1/24 dev rail0
        while ip -brief link show up | grep -q 'DOWN '; do sleep 0.05; done
        second=(on-host hostB "$bin/commrun" --no-bind -n 2)
        third=(on-host hostB)
        apart rail0 10.77.0.1
    else
        COMMTEST_ON_HOSTS=1 "${here%/*}/../../scripts/two-hosts" 0,launcher bash "$here" "$bin" "$name"
    fi
}

test_crowd() {
    expect 0 job_crowd "${COMMTEST_SEEDS:-60}"
}

# Newer versions of UCX take 0.4 s to hook a process's memory calls, and these tests start hundreds.
test_churn() {
    UCX_MEM_EVENTS=no expect 0 job_churn "${COMMTEST_SEED:-1}"
}

test_churn_tcp() {
    COMM_LANES=lo UCX_MEM_EVENTS=no expect 0 job_churn "${COMMTEST_SEED:-1}"
}

main
