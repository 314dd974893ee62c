#!/bin/bash
# Results are exact on a bad network, bulk moves unattended, and small operations pass it.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/common.sh"

# a_bad_network_changes_no_result ROUNDS
a_bad_network_changes_no_result() {
    exact_results "$1"
    expect_counter frames_resent -gt 0
    expect_counter frames_out_of_order -gt 0
    expect_counter dropped_duplicate -gt 0
}

bulk_is() {
    expect_success testhosts hydra "$programs/bulk" "$1"
    expect_served
}

disorder="--reorder 10 --duplicate 5"
scenario "off on" "--hosts 3 --loss 10 $disorder --delay 100 --jitter 200" \
    a_bad_network_changes_no_result 5
scenario "off on" "--loss 1 $disorder --delay 10000 --jitter 10000" a_bad_network_changes_no_result 1
scenario "off on" "--loss 1" bulk_is unattended
scenario "off on" "--rate 200mbit" bulk_is passed
scenario off "--rate 1gbit" bulk_is bounded
conclude
