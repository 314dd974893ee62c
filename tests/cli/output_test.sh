#!/bin/bash
# How `sinew run` carries the ranks' input and output.
# Labels: sanitize threads
# shellcheck disable=SC2016 # The ranks' shells expand what is quoted.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

test_lines_written_in_pieces_stay_whole() {
    expect 0 sinew run -n 4 sh -c 'printf "a$PMI_RANK"; printf "e$PMI_RANK" >&2; sleep 0.3
        echo "b$PMI_RANK"; echo f >&2'
    equal "$(sort out | xargs)" "a0b0 a1b1 a2b2 a3b3"
    equal "$(sort err | xargs)" "e0f e1f e2f e3f"
}

test_long_lines_stay_whole() {
    expect 0 sinew run -n 3 sh -c 'head -c 3000000 /dev/zero | tr "\0" $PMI_RANK; echo'
    equal "$(tr -s 012 <out | sort | xargs)" "0 1 2"
    equal "$(wc -c <out)" 9000003
}

test_each_ranks_lines_keep_their_order() {
    expect 0 sinew run -n 4 sh -c 'seq -f "$PMI_RANK %g" 50000'
    for rank in 0 1 2 3; do
        grep "^$rank " out | cmp - <(seq -f "$rank %g" 50000)
    done
}

test_unfinished_lines_do_not_run_together() {
    expect 0 sinew run -n 2 printf tail
    cmp out <(printf 'tail\ntail')
    expect 3 sh -c "sinew run sh -c 'printf tail; exit 3' 2>&1"
    equal "$(<out)" $'tail\nsinew: rank 0 exited with status 3'
}

test_a_lone_writers_bytes_are_exact() {
    { cat "$build/bin/sinew" && head -c 20000000 /dev/zero; } >input
    expect 0 sinew run -n 3 cat <input
    cmp input out
}

test_only_rank_zero_reads_the_input() {
    echo words | expect 0 sinew run -n 3 sh -c 'echo "$PMI_RANK:$(cat)"'
    equal "$(sort out | xargs)" "0:words 1: 2:"
}

test_rank_zero_converses_on_a_terminal() {
    expect 0 python3 "$root/tests/cli/terminal.py"
}

test_a_reader_that_leaves_ends_the_job_quietly() {
    expect 141 env --default-signal=PIPE bash -o pipefail -c 'sinew run -n 2 yes | head -n 1'
    equal "$(cat out err)" y
}

test_a_slow_reader_loses_nothing() {
    expect 0 sh -c 'sinew run -n 2 seq 12000 | { sleep 1.5; wc -l; }'
    equal "$(<out)" 24000
}

test_closed_streams_do_no_harm() {
    expect 0 sh -c 'sinew run -n 2 "$0" <&- >&- 2>&-' "$build/tests/pmi_rank"
}

test_output_that_cannot_be_written_fails_the_job() {
    expect 1 sh -c 'sinew run echo lost >/dev/full'
    holds err "cannot write the job's output: No space left on device"
}

run_tests
