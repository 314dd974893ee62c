#!/bin/bash
# Ranks that disagree about a collective get an error, and do not hang.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

cases=()

# disagree TRANSPORT RANKS ARGUMENTS STATUS PATTERN. The cases mostly sleep, so they run together.
disagree() {
    (
        cd "$(mktemp -d -p .)"
        # shellcheck disable=SC2086 # The arguments are words.
        SINEW_TRANSPORT=$1 expect "$4" sinew run -n "$2" "$build/tests/mpi/disagreement_tool" $3
        grep -qE -- "$5" out err || fail "$1 $2 $3: nothing matches: $5"
    ) &
    cases+=($!)
}

await_cases() {
    local pid failures=0
    for pid in "${cases[@]}"; do
        wait "$pid" || failures=$((failures + 1))
    done
    equal "$failures" 0
}

test_the_job_ends_with_the_cause() {
    local unsent='has finished without sending what this rank expects in'
    disagree auto 2 "scatter 0 0 8 fatal" 1 "rank 0 $unsent a scatter of 8 bytes; every rank must"
    disagree auto 2 "gather 0 0 1000000 fatal" 1 "rank 0 has finished without taking what this"
    disagree auto 2 "alltoallv 0 8 8 fatal" 1 "disagree on which blocks are empty in an all-to-all"
    disagree udp 2 "allreduce 0 8 800 fatal" 1 "is in an allreduce of 80* bytes, and this rank in"
    disagree udp 2 "allreduce 0 0 8 fatal" 1 "rank 0 $unsent an allreduce of 8 bytes"
    disagree udp 3 "bcast 0 0 8 fatal" 1 "rank 0 $unsent a broadcast of 8 bytes"
    disagree auto 2 "bcast 1 0 8 fatal" 0 "rank 0 sent 8 bytes in a collective where none were"
    await_cases
}

test_a_handler_gets_the_error_and_the_job_goes_on() {
    disagree auto 3 "scatter 0 0 8 return" 0 "^2 failed"
    disagree udp 2 "scatter 1 0 1000000 return" 0 "^1 failed"
    disagree auto 2 "iscatter 0 0 8 return" 0 "^1 failed"
    disagree udp 2 "scatter_init 0 0 8 return" 0 "^1 failed"
    disagree auto 2 "allreduce 0 8 16 return" 0 "^2 failed"
    disagree auto 2 "allreduce 0 524288 1048576 return" 0 "^[12] failed"
    disagree auto 2 "scatter_own 0 8 8 return" 0 "^2 failed"
    disagree auto 2 "scatter_init_own 0 8 8 return" 0 "^2 failed"
    disagree auto 2 "gather_twice_blocking 0 0 1 return" 0 "^1 failed"
    disagree udp 2 "gather_twice_nonblocking 0 0 1 return" 0 "^1 failed"
    disagree auto 2 "gather_twice_persistent 0 0 1 return" 0 "^1 failed"
    await_cases
}

# Rank 1 finishes a gather, and says so, while its root still waits for rank 2.
test_ranks_that_are_only_late_get_no_error() {
    disagree auto 3 "gather 0 8 8 late" 0 "^0 failed"
    disagree udp 3 "gather 0 1000000 1000000 late" 0 "^0 failed"
    disagree udp 3 "bcast 0 8 8 late" 0 "^0 failed"
    disagree udp 3 "allreduce 0 8 8 late" 0 "^0 failed"
    disagree auto 3 "iscatter 0 1000000 1000000 late" 0 "^0 failed"
    disagree udp 3 "scatter_init 0 1000000 1000000 late" 0 "^0 failed"
    await_cases
}

run_tests
