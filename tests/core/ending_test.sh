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
    for status in 0 7; do
        expect_exit $status testhosts hydra -ppn 2
        expect_exit $status "$build/bin/sinew" run -n $ranks testhosts rank 2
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
scenario "off on" "" a_crash_ends_the_job_under_each_launcher
scenario "off on" "" all_ranks_end idle
scenario "off on" "--rate 100mbit" all_ranks_end transferring
scenario "off on" "--loss 20" all_ranks_end idle
conclude
