#!/bin/bash
# shmem_global_exit ends every rank on every host, with its status and with all output written. A
# crash ends them too.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/../udp/common.sh"
ranks=4

# expect_exit STATUS LAUNCHER...
expect_exit() {
    local status=0 rank
    rm -f words.*
    run_job "${@:2}" "$programs/global_exit" "$1" "$activity" || status=$?
    ((status == $1)) || fail_with_log "status $status instead of $1 under ${*:2}"
    for ((rank = 0; rank < ranks; rank++)); do
        expect_logged "\[last words of rank $rank\]"
        grep -q "rank $rank" words.$rank || fail_with_log "rank $rank did not write its file"
    done
    ! logged 'BAD TERMINATION|sinew: rank [0-9]+ on ' || fail_with_log "the ending drew a complaint"
    ! pgrep -x global_exit || fail_with_log "a rank is left"
}

all_ranks_end() {
    local activity=$1 status
    unset SINEW_STATS
    for status in "${@:2}"; do
        expect_exit "$status" testhosts hydra -ppn 2
        expect_exit "$status" "$build/bin/sinew" run -n $ranks testhosts rank 2
    done
}

obstinate_ranks_end() {
    local status=0
    run_job "$build/bin/sinew" run -n $ranks testhosts rank 2 "$programs/global_exit" 7 obstinate ||
        status=$?
    ((status == 7)) || fail_with_log "status $status instead of 7"
    expect_logged '\[last words of rank 2\]'
    ! pgrep -x global_exit || fail_with_log "a rank is left"
}

a_failing_exit_ends_the_other_hosts() {
    local status=0
    SINEW_PEER_TIMEOUT=1h run_job testhosts hydra "$programs/global_exit" "$1" plain || status=$?
    ((status == $1)) || fail_with_log "status $status instead of $1"
    expect_logged '\[last words of rank 1\]'
    grep -q 'rank 1' words.1 || fail_with_log "rank 1 did not write its file"
}

a_crash_ends_the_job() {
    start_job "$@" "$programs/mixed"
    kill -SEGV "$(process_of_rank 1)"
    expect_failure $slack_seconds 'EXIT CODE: (11|139)|rank 1 was killed by signal 11'
    ! pgrep -x mixed || fail_with_log "a rank is left"
}

a_crash_ends_the_job_under_each_launcher() {
    ulimit -c 0
    a_crash_ends_the_job testhosts hydra -ppn 2
    a_crash_ends_the_job "$build/bin/sinew" run -n $ranks testhosts rank 2
}

scenario on "" obstinate_ranks_end
scenario off "" a_failing_exit_ends_the_other_hosts 1
scenario off "" a_failing_exit_ends_the_other_hosts 7
scenario on "" a_crash_ends_the_job_under_each_launcher
scenario "off on" "--rate 100mbit" all_ranks_end transferring 7
scenario "off on" "--loss 20" all_ranks_end idle 0 7
conclude
