#!/bin/bash
# However a program ends, the whole job ends, with the right status.
source "$(dirname "$0")/common.sh"

expect_flushed() {
    for pe in "$@"; do
        grep -q "unflushed $pe" "$output" || fail "the output of PE $pe was lost"
    done
}

compile endings
for transport in auto "${NETWORK_PATH:-udp}"; do
    export SINEW_TRANSPORT=$transport

    for way in all_return all_return,{early_handler,late_handler,fork\,late_handler} \
        all_return,early_free{,\,early_handler}; do
        expect 0 3 endings "$way" 0
        expect_flushed 0 1 2
        expect_lines 0 sinew:
    done

    expect 5 4 endings one_returns 5
    expect_flushed 3

    for status in 0 7; do
        for way in global_exit global_exit,late_handler all_global_exit; do
            expect "$status" 4 endings "$way" "$status"
            expect_flushed 0 1 2 3
        done
    done
    expect 9 1 endings global_exit 9
done
