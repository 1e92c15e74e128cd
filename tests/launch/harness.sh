# shellcheck shell=bash
# Sourced by scripts that are run as SCRIPT BIN_FOLDER NAME and end with `main`, which calls test_NAME in an empty
# folder. Commands write to the files `out` and `err` there.
set -euo pipefail
PATH=$1:$PATH
name=$2

die() {
    echo "$name: $*"
    tail -n 30 out err
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

# expect STATUS COMMAND...
expect() {
    local status=0
    timeout -k 5 "${COMMTEST_PATIENCE:-60}" "${@:2}" >out 2>err || status=$?
    [[ $status == "$1" ]] || die "'${*:2}' gave status $status, not $1"
}

# has FILE PATTERN [COUNT]
has() {
    (($(grep -Ec -e "$2" "$1") == ${3:-1})) || die "'$2' is not in $1 ${3:-1} time(s)"
}

# eventually COMMAND...
eventually() {
    local end=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < end)) || die "never true: $*"
        sleep 0.01
    done
}

lines_are() {
    (($(grep -Ec -e "$1" out) == $2))
}

# launch RANKS COMMAND...: in the background, as $launcher, until each rank has printed "pid N"; sets $pids.
launch() {
    : >out
    commrun --no-bind -n "$@" >out 2>err &
    launcher=$!
    eventually lines_are '^pid ' "$1"
    # shellcheck disable=SC2034 # for the tests
    mapfile -t pids < <(sed -n 's/^pid //p' out)
}

ends_with() {
    local status=0
    wait "$launcher" || status=$?
    launcher=
    [[ $status == "$1" ]] || die "commrun gave status $status, not $1"
}

# all_in STATES PID...: as letters of /proc/PID/stat; a process that is gone counts as Z.
all_in() {
    local pid stat
    for pid in "${@:2}"; do
        read -r stat 2>/dev/null <"/proc/$pid/stat" || stat=') Z'
        [[ ${stat##*) } == [$1]* ]] || return 1
    done
}

# use_mpirun FLAG...: sets $run.
use_mpirun() {
    command -v mpirun.openmpi >/dev/null || skip "Debian's Open MPI is not installed"
    # Its session folder is not safe for two launchers that start at once.
    export TMPDIR=$PWD OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    # shellcheck disable=SC2034 # for the scripts that source this one
    run=(mpirun.openmpi --oversubscribe --bind-to none --mca oob_tcp_if_include lo --mca pml ob1 --mca btl 'self,vader'
        --mca odls_base_sigkill_timeout 0 "$@")
}

main() {
    folder=$(mktemp -d)
    trap '[[ -z ${launcher:-} ]] || kill -KILL "$launcher" || true; rm -rf "$folder"' EXIT
    cd "$folder"
    touch out err
    "test_$name"
}
