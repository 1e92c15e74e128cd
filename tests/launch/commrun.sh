#!/usr/bin/env bash
# commrun with ordinary programs as its ranks.
# shellcheck disable=SC2016 # the ranks' shells expand these
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/harness.sh"

test_command_line() {
    expect 0 commrun -np 2 printf '%s\n' -n --help
    has out '^--help$' 2
    expect 2 commrun -n 2 --frobnicate true
    has err "unknown option '--frobnicate'"
    for count in 0 -1 2x '' 4294967298; do
        expect 2 commrun -n "$count" true
        has err "not '$count'"
    done
    expect 2 commrun -n
    expect 2 commrun -n 2
    expect 2 commrun true
    expect 127 commrun -n 3 no-such-program
    has err "cannot run 'no-such-program'"
    expect 126 commrun -n 3 ./out
}

test_released_spellings() {
    local flags
    for flags in -n2 '-r 2' --ranks=2 '-ranks 2' '--np 2' -kn2 '-kn 2' '-n 2 --keep' '-n 2 -no-bind --no' '-n 2 --'; do
        # shellcheck disable=SC2086
        expect 0 commrun $flags echo word
        has out '^word$' 2
    done
    for flags in -V --v --ver -version; do
        expect 0 commrun $flags
        has out '^commrun [0-9]'
    done
    expect 0 commrun -n 1 cut -d : -f 2 <<<a:b
    has out '^b$'
    expect 0 commrun -n 1 -- echo : -n 2 word
    has out '^: -n 2 word$'
}

test_programs_variables_and_directories() {
    local report=(sh -c 'echo "$PMIX_RANK $0 $A $B ${PWD##*/} $(basename "$(pwd -P)")"')
    mkdir here there
    A=lost expect 0 commrun -gwdir here -x A=1 -x HOME -genv B 'x=y' -n 1 "${report[@]}" first : \
        -env B 3 -wdir there -np 2 "${report[@]}" second : -n 1 -x A= "${report[@]}" third
    diff <(sort out) - <<<$'0 first 1 x=y here here\n1 second 1 3 there there\n2 second 1 3 there there\n3 third  x=y here here'
    expect 2 commrun -n 1 -wdir nowhere true
    expect 2 commrun -n 1 -env A
    expect 2 commrun -n 4096 true : -n 1 true
    expect 127 commrun -n 1 sleep 200 : -n 1 no-such-program
}

test_hosts() {
    printf '# ours\nlocalhost slots=2\r\n\n%s:1\n' "$(uname -n)" >hosts
    expect 0 commrun -hostfile hosts --oversubscribe --allow-run-as-root echo word
    has out '^word$' 3
    expect 0 commrun -host localhost:4,127.0.0.1 -n 2 echo word
    has out '^word$' 2
    echo elsewhere.invalid >>hosts
    for flag in --hostfile=hosts -H=localhost,elsewhere.invalid; do
        expect 2 commrun $flag -n 1 true
        has err "'elsewhere.invalid' is not this host.* use mpirun"
    done
    expect 2 commrun -f missing -n 1 true
    expect 2 commrun --mca btl self -n 1 true
    has err 'COMM_LANES'
    expect 2 commrun --tag-outptu -n 1 true
    has err 'try --tag-output'
}

test_time_limit() {
    expect 110 commrun --timeout 1 -n 2 sleep 200
    has err 'time limit of 1 s'
    expect 0 commrun --timeout 200 -n 2 true
}

test_labels() {
    expect 0 commrun -n 11 --tag-output sh -c 'printf "a $PMIX_RANK\nb "; echo "c $PMIX_RANK" >&2; printf $PMIX_RANK'
    has out '^\[([0-9]+)\] [ab] \1$' 22
    has err '^\[([0-9]+)\] c \1$' 11
}

test_output_keeps_its_order() {
    commrun -n 1 bash -c 'for ((i = 1; i < 2000; i += 2)); do echo $i; echo $((i + 1)) >&2; done' >out 2>&1
    seq 2000 | cmp - out
}

# The filter passes nothing on until its rank has ended.
test_output_outlasts_its_rank() {
    local rank='exec > >(tail --pid=$$ -s 0.05 -f /dev/null; cat); seq 1000; exit $0'
    expect 0 commrun -n 3 bash -c "$rank" 0
    has out . 3000
}

test_failure_ends_the_job() {
    expect 3 commrun -n 3 sh -c '[ $PMIX_RANK = 1 ] && echo last words >&2 && exit 3; sleep 200'
    [[ $(<err) == $'last words\ncommrun: rank 1 '*'exited with status 3; ending the job' ]] || die "wrong report"
    expect 139 commrun -n 3 sh -c 'ulimit -c 0; [ $PMIX_RANK = 2 ] && kill -SEGV $$; sleep 200'
    has err 'rank 2 .* killed by signal 11'
}

test_keep_going() {
    local rank='ulimit -c 0; [ $PMIX_RANK = 1 ] && eval "$0"; until grep -q "rank 1" err; do sleep 0.01; done; echo on'
    expect 0 commrun -n 3 --keep-going sh -c "$rank" 'kill -KILL $$'
    has out '^on$' 2
    expect 134 commrun -n 3 --keep-going sh -c "$rank" 'kill -ABRT $$'
    expect 5 commrun -n 3 --keep-going sh -c "$rank" 'exit 5'
    has out '^on$' 2
    expect 137 commrun -n 2 --keep-going sh -c 'kill -KILL $$'
}

test_input_goes_to_rank_0() {
    expect 0 commrun -n 3 sh -c 'echo "$PMIX_RANK:$(cat)"' <<<word
    has out '^(0:word|1:|2:)$' 3
    commrun -n 2 sh -c 'echo lost; cat' <&- >&- 2>&- || die "failed with its standard descriptors closed"
}

test_lines_stay_whole() {
    expect 0 commrun -n 4 sh -c 'for i in $(seq 300); do printf a$PMIX_RANK; printf b; echo $PMIX_RANK; done
        head -c 200000 /dev/zero | tr "\0" $PMIX_RANK; echo; printf end'
    has out '^a([0-3])b\1$' 1200
    has out '^(0+|1+|2+|3+)$' 4
    has out '^end$' 4
    head -c 3000000 /dev/urandom | tr -d '\n' >bytes
    expect 0 commrun -n 1 cat bytes
    cmp bytes out
}

test_terminal() {
    command -v script >/dev/null || skip "script(1) is not installed"
    echo 'printf "name? "; read -r word; [ -t 1 ] && echo "got $word"' >ask
    { eventually grep -q 'name?' out && echo this && eventually grep -q got out; } |
        expect 0 script -qec 'commrun -n 1 sh ask' /dev/null
    has out 'got this'
}

# A job in the background stops when it reads, as any other would, and gets its line once it is in the foreground.
test_background_job() {
    command -v script >/dev/null || skip "script(1) is not installed"
    cat >session <<'END'
set -m
commrun -n 2 sh -c '[ $PMIX_RANK = 1 ] || { read -r word; echo "the job got $word"; }' &
wait $!
echo stopped
read -r word
echo "the shell got $word"
fg
read -r word
echo "the shell got $word"
END
    { eventually grep -q '^stopped' out && printf '%s\n' one two three && eventually grep -q 'got three' out; } |
        expect 0 script -qec 'bash session' /dev/null
    has out 'the (shell got one|job got two|shell got three)' 3
}

# PMIx's thread waits for the rest of a greeting that never comes.
test_stuck_server_is_no_obstacle() {
    launch 2 bash -c 'exec 3<>"/dev/tcp/127.0.0.1/${PMIX_SERVER_URI2##*:}"; echo "pid $$"; [ $PMIX_RANK = 0 ] || sleep 200'
    kill -TERM "$launcher"
    ends_with 143
}

test_reader_leaves() {
    expect 141 env --default-signal=PIPE bash -o pipefail -c 'commrun -n 2 yes | head -1'
    expect 1 sh -c 'commrun -n 2 echo word >/dev/full'
    has err 'No space left'
}

test_reader_stalls() {
    mkfifo pipe
    exec 3<>pipe
    commrun -n 2 sh -c 'head -c 60000 /dev/zero; echo "pid $$" >>out; exec yes' >pipe 2>err &
    launcher=$!
    eventually lines_are '^pid ' 2
    kill -TERM "$launcher"
    ends_with 143
}

test_signals_are_forwarded() {
    launch 2 bash -c 'trap "echo usr1" USR1; trap "echo term; exit" TERM; mkfifo $$; echo "pid $$"
        while :; do read -rt 0.05 <>$$; done'
    kill -USR1 "$launcher"
    eventually lines_are usr1 2
    kill -TSTP "$launcher"
    eventually all_in T "$launcher" "${pids[@]}"
    kill -CONT "$launcher"
    eventually all_in RS "$launcher" "${pids[@]}"
    kill -TERM "$launcher"
    ends_with 143
    has err 'received signal 15'
}

test_stubborn_ranks_are_killed() {
    launch 2 sh -c 'trap "" TERM; sleep 200 & echo "pid $!"; wait'
    kill -TERM "$launcher"
    ends_with 143
    eventually all_in Z "${pids[@]}"
}

test_wrapped_ranks_die_with_it() {
    launch 3 sh -c 'sleep 200 & echo "pid $!"; wait'
    kill -KILL "$launcher"
    ends_with 137
    eventually all_in Z "${pids[@]}"
}

test_a_child_may_outlive_its_rank() {
    expect 0 commrun -n 1 sh -c '(for i in $(seq 6000); do [ -e go ] && break; sleep 0.01; done; touch alive) &'
    touch go
    eventually test -e alive
}

test_ranks_start_as_commrun_did() {
    local show='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n; env | grep -c HWLOC_ || true'
    ulimit -Sn 64
    expect 0 sh -c "$show"
    mv out alone
    expect 0 commrun -n 30 sh -c "$show"
    diff <(sort -u alone) <(sort -u out)
}

test_binding() {
    local show=(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status) all last
    all=$("${show[@]}")
    last=${all##*[-,]}
    expect 0 commrun -n 2 --no-bind "${show[@]}"
    has out "^$all\$" 2
    for ranks in 1 3; do
        expect 0 taskset -c "$last" commrun -n $ranks "${show[@]}"
        has out "^$last\$" $ranks
    done
    expect 0 commrun -n 2 --bind-to none --map-by core "${show[@]}"
    has out "^$all\$" 2
    expect 0 commrun -n 3 --bind-to hwthread -v "${show[@]}"
    has out '^[0-9]+$' 3
    has err '^commrun: rank [0-2] .* on processors [0-9]+$' 3
    expect 2 taskset -c "$last" commrun -n 2 --nooversubscribe true
    expect 2 commrun -n 2 --bind-to rack true
    [[ $all != "$last" ]] || return 0
    expect 0 taskset -c "${all%%[-,]*},$last" commrun -n 1 --map-by hwthread:PE=2 nproc
    has out '^2$'
    expect 0 taskset -c "${all%%[-,]*},$last" commrun -n 2 "${show[@]}"
    has out "^$last\$"
    has out "^${all%%[-,]*}\$"
}

main
