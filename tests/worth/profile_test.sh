#!/bin/bash
# Real jobs leave true profiles, however they end.
#
# No check depends on how long anything took. The shadow clocks are read where the network is 128
# times as slow, and set against counts of trips and bytes; a stall can only add to them.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

patterns=$build/tests/worth/worth_patterns
export SINEW_REFLEX=off
ulimit -c 0

# These are the last rank's clocks, in seconds.
instant='ranks[-1]["shadow_ns"][0] / 1e9'
delayed='ranks[-1]["shadow_ns"][30] / 1e9'
narrowed='ranks[-1]["shadow_ns"][5] / 1e9'
trip='128 * network["latency_seconds"]'

record() {
    expect 0 sinew run --force --profile profile -n "$1" "$patterns" "${@:2}"
}

# Each round of the pattern makes so many trips, one after another. Starting and ending add some.
takes_trips() {
    record 2 "$1" 200
    satisfies profile "$delayed >= 200 * $2 * $trip" "$delayed <= $instant + (200 * $2 * 1.1 + 40) * $trip"
}

test_calls_and_peers_are_counted() {
    record 3 ring 5
    satisfies profile 'format == "sinew-profile" and version == 1 and state == "finished"' \
        'command.endswith("worth_patterns ring 5") and network["kind"] == "shared memory"' \
        'all(["send", 64, 5, 500] in rank["calls"] for rank in ranks)' \
        'all(["receive", 64, 5, 500] in rank["calls"] for rank in ranks)' \
        'all(any(row[:2] == ["collective", 8] and row[2] >= 5 for row in rank["calls"]) for rank in ranks)' \
        '[rank["peers"][0][0] for rank in ranks] == [1, 2, 0]'
    expect 0 sinew worth profile
    holds out "as 3 ranks on 1 host"
}

test_a_run_of_puts_is_counted_whole() {
    record 2 scatter 100
    satisfies profile '["put", 8, 100000, 800000] in ranks[0]["calls"]' \
        "$narrowed >= 128 * 800000 / network['bytes_per_second']"
}

test_the_runs_of_threads_are_counted_whole() {
    record 2 threads 3
    satisfies profile 'all(["atomic", 8, 6000, 48000] in rank["calls"] for rank in ranks)' \
        'all(["atomic", 4, 6000, 24000] in rank["calls"] for rank in ranks)' \
        '[0, 6000, 36000] in ranks[0]["peers"]'
}

# on_each_window_route COMMAND...: mapped, by cross-memory attach, on the wire, and by requests.
on_each_window_route() {
    for SINEW_TRANSPORT in auto udp; do
        export SINEW_TRANSPORT
        "$@"
        PRIVATE_WINDOW=1 "$@"
    done
}

# The word never changes, so this is no wait.
reads_window() {
    takes_trips window_gets 2
    satisfies profile '["get", 8, 200, 1600] in ranks[0]["calls"]' \
        'all(row[0] not in ("send", "receive") for rank in ranks for row in rank["calls"])'
}

test_a_windows_accesses_are_recorded_on_each_route() {
    on_each_window_route reads_window
}

test_round_trips_add_up() {
    for SINEW_TRANSPORT in auto udp; do
        export SINEW_TRANSPORT
        takes_trips echo 2
        takes_trips gets 2
    done
    takes_trips signals 2
}

test_a_collective_in_the_background_takes_its_trips() {
    record 2 background 200
    satisfies profile "$delayed >= 199 * $trip"
}

test_bytes_add_up() {
    SINEW_TRANSPORT=udp record 2 bulk 4
    local bytes="128 * 8 * 2**20 / network['bytes_per_second']"
    satisfies profile 'network["kind"] == "udp"' \
        "0.999 * $bytes <= $narrowed <= $instant + 1.01 * $bytes"
}

# Each rank naps for half of the 120 ms, so only a model that sees the waits finds them all.
test_waiting_for_a_partner_stays_on_any_network() {
    for pattern in late_barrier late_probe late_flag late_get; do
        SINEW_TRANSPORT=udp record 2 $pattern 4
        expect 0 sinew worth profile --latency 0 --bandwidth 1000TB/s --json
        satisfies out 'predicted_seconds >= 0.09' 'all(rank["computing_seconds"] >= 0.06 for rank in ranks)'
        # A loop of gets is known for a wait only from its second turn.
        [[ $pattern == late_get ]] || satisfies profile "$instant >= 0.119"
    done
}

# However often it turned, a loop keeps at most a few turns for each of the two waits.
polls() {
    record 2 "$1" 2
    satisfies profile "$delayed <= $instant + 100 * $trip"
}

test_polling_is_waiting_and_not_latency() {
    on_each_window_route polls late_flush
    for pattern in late_get late_request late_lock; do
        SINEW_TRANSPORT=udp polls $pattern
    done
}

# While profiling, a neighbour's memory is reached by other code.
test_programs_give_the_same_answers() {
    for program in paths/{atomics,locks,strided,threads,transfers,waits} windows/windows_transfers; do
        expect 0 sinew run --force --profile profile -n 2 "$build/tests/$program"
    done
    SINEW_TRANSPORT=udp expect 0 sinew run --force --profile profile -n 2 "$build/tests/paths/ordering"
}

test_the_size_does_not_grow_with_the_run() {
    record 2 echo 10
    mv profile short
    record 2 echo 10000
    equal "$(tr -cd , <profile | wc -c)" "$(tr -cd , <short | wc -c)"
}

test_one_rank_needs_no_launcher() {
    SINEW_PROFILE=profile expect 0 "$patterns" ring 1
    expect 0 sinew worth profile --latency 1ms --json
    satisfies out 'network["kind"] == "none" and near(speedup, 1)'
}

# A rank waits only so long for its record to be written, so a stalled machine gets more tries.
saves_on_ending() {
    for _ in 1 2 3; do
        expect "$1" sinew run --force --profile profile -n 2 "$patterns" "$2" 1
        [[ $(grep -oF '["send",64,1,100]' profile | wc -l) == 2 ]] && grep -q aborted profile && return
    done
    fail "$2 left no whole profile"
}

test_a_job_that_aborts_leaves_its_profile() {
    saves_on_ending 7 aborts
    saves_on_ending 7 exits
    expect 0 sinew worth profile
    holds out "aborted by rank 1"
    saves_on_ending 134 crashes
    expect 0 sinew worth profile
    holds out "rank 1 got signal 6"
}

test_a_job_that_is_killed_leaves_its_profile() {
    timeout 60 sinew run --profile profile -n 1 "$patterns" dies 1 2>err &
    eventually grep -qsF '["send",64,1,100]' profile
    touch now
    wait $! && fail "the job was not killed"
    expect 0 sinew worth profile
    holds out "The job was killed"
}

test_no_file_is_replaced_unasked() {
    echo mine >profile
    expect 1 sinew run --profile profile -n 2 "$patterns" echo 1
    holds err "profile exists; --force replaces it"
    SINEW_PROFILE=profile expect 1 sinew run -n 2 "$patterns" echo 1
    holds err "exists; SINEW_PROFILE_REPLACE=1 replaces it"
    equal "$(<profile)" mine
    SINEW_PROFILE=nowhere/profile expect 1 sinew run -n 2 "$patterns" echo 1
    holds err "nowhere/profile: No such file"
    equal "$(ls -A)" $'err\nout\nprofile'
}

test_a_program_that_records_nothing_is_noticed() {
    expect 0 sinew run --profile profile true
    holds err "no profile was recorded"
}

run_tests
