#!/bin/bash
# How jobs end: the status, the message, and that no process is left.
# Labels: sanitize threads
# shellcheck disable=SC2016 # The ranks' shells expand what is quoted.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
rank=$build/tests/pmi_rank
ulimit -c 0

# A wrapper script with a child, and a detached grandchild that ignores SIGTERM. Each of the three
# adds its process id to the file pids.
family='sleep 100 & echo $! >>pids
    (trap "" TERM; setsid sleep 100 & echo $! >>pids)
    echo $$ >>pids'

has_lines() {
    [[ -f $1 ]] && (($(wc -l <"$1") >= $2))
}

none_is_left() {
    [[ -s pids ]] && ! ps -o stat= -p "$(paste -sd, pids)" | grep -qv Z
}

# start LINES SCRIPT: starts two ranks in a group of their own, and waits for lines in pids.
start() {
    setsid sinew run -n 2 sh -c "$2" >"${output:-out}" 2>err &
    launcher=$!
    eventually has_lines pids "$1"
}

ends_with() {
    local status=0
    wait "$launcher" 2>/dev/null || status=$?
    equal "$status" "$1"
}

test_the_first_failure_sets_the_status() {
    expect 5 sinew run -n 3 sh -c '[ $PMI_RANK != 1 ] || exit 5; trap "exit 9" TERM; sleep 100'
    holds err "sinew: rank 1 exited with status 5"
}

test_a_crash_names_the_rank_and_ends_the_rest() {
    expect 139 sinew run -n 2 sh -c "$family"'
        until [ $(wc -l <pids) = 6 ]; do sleep 0.01; done
        [ $PMI_RANK = 0 ] || kill -SEGV $$; wait'
    equal "$(<err)" "sinew: rank 1 was killed by signal 11 (Segmentation fault)"
    none_is_left
}

test_success_leaves_no_process_either() {
    expect 0 sinew run -n 2 sh -c "$family"
    none_is_left
}

test_a_rank_may_end_well_before_the_others() {
    expect 0 sinew run -n 2 sh -c '[ $PMI_RANK = 0 ] || { sleep 0.6; echo late; }'
    holds out late
}

test_an_abort_sets_the_status() {
    expect 7 sinew run -n 3 "$rank" abort 7
    holds out "last words"
    holds err "rank 2 ended the job with status 7"
    expect 1 sinew run -n 3 "$rank" abort 256
    expect 0 sinew run -n 3 "$rank" abort 0
    equal "$(<err)" ""
}

test_a_missing_rank_does_not_hang_the_job() {
    expect 1 sinew run -n 3 "$rank" exit 0
    holds err "rank 2 exited without finalizing"
    expect 4 sinew run -n 3 "$rank" exit 4
    expect 1 sinew run -n 3 "$rank" leave
    holds err "rank 2 left while other ranks waited for it"
    expect 1 sinew run -n 3 sh -c '[ $PMI_RANK = 1 ] || exec "$0"' "$rank"
    holds err "rank 1 left while other ranks waited for it"
}

test_a_rank_that_breaks_the_protocol_ends_the_job() {
    expect 1 sinew run bash -c 'echo hello >&$PMI_FD; sleep 100'
    holds err 'rank 0: the PMI line "hello" does not begin with cmd='
    expect 1 sinew run bash -c 'yes "cmd=init pmi_version=1" >&$PMI_FD'
    holds err "rank 0 does not read its PMI replies"
}

test_signals_are_passed_on() {
    for name in HUP INT TERM; do
        rm -f pids
        start 2 'echo $$ >>pids; exec sleep 100'
        kill -"$name" "$launcher"
        ends_with $((128 + $(kill -l "$name")))
        none_is_left
    done
}

test_ranks_may_handle_signals() {
    start 2 'trap "echo user" USR1; trap "sleep 0.5; echo saved; exit 0" TERM
        echo $$ >>pids; while :; do sleep 0.05; done'
    kill -USR1 "$launcher"
    eventually has_lines out 2
    kill -TERM "$launcher"
    ends_with 0
    equal "$(xargs <out)" "user user saved saved"
}

test_ranks_that_ignore_a_signal_are_killed_even_if_the_reader_stalls() {
    mkfifo stalled
    exec 3<>stalled
    output=stalled start 2 'trap "" TERM; echo $$ >>pids; exec yes'
    kill -TERM "$launcher"
    ends_with 143
    none_is_left
}

test_killing_the_launcher_or_its_group_leaves_nothing() {
    for sign in "" -; do
        rm -f pids
        start 8 "$family"'; echo $PPID >>pids; wait'
        kill -KILL -- "$sign$launcher"
        ends_with 137
        eventually none_is_left
        equal "$(echo *)" "err out pids"
    done
}

test_killing_the_keeper_leaves_nothing() {
    start 6 'echo $PPID >keeper; '"$family; wait"
    kill -KILL "$(head -n 1 keeper)"
    ends_with 137
    holds err "keeper was killed"
    none_is_left
}

run_tests
