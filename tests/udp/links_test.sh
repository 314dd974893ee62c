#!/bin/bash
# Bulk spreads over a host's links, and all traffic leaves a link that dies.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/common.sh"
several_rounds_bytes=$((4 << 20))

# received_bytes LINK, at host 1.
received_bytes() {
    testhosts on 1 cat "/sys/class/net/eth$1/statistics/rx_bytes"
}

has_received() {
    (($(received_bytes "$1") > $2))
}

expect_bulk_on() {
    eventually has_received "$1" $(($(received_bytes "$1") + several_rounds_bytes))
}

both_links_carry_bulk() {
    exact_results 40
    local first second
    first=$(received_bytes 0) second=$(received_bytes 1)
    ((first < 10 * second && second < 10 * first)) || fail "the links carried $first and $second"
}

# each_link_dies_in_turn VERB
each_link_dies_in_turn() {
    local link
    start_mixed
    for link in 0 1; do
        expect_bulk_on $link
        testhosts "$1" 1 $link
        expect_bulk_on $((1 - link))
        testhosts restore 1 $link
    done
    stop_job
    expect_counter paths_failed -gt 0
}

a_link_is_dead_from_the_start() {
    testhosts cut 1 "$1"
    exact_results 5
}

a_link_dies_in_one_direction() {
    start_mixed
    filter_on_switch drop
    expect_bulk_on 1
    stop_job
}

the_mtu_of_one_link_shrinks() {
    start_mixed
    expect_bulk_on 1
    testhosts on switch ip link set port1-0 mtu 1500
    sleep 0.3
    stop_job
    expect_counter paths_failed -gt 0
}

# The peer's frames over the live link must not pass for answers over the dead one.
a_link_dies_while_only_the_peer_sends() {
    start_job testhosts hydra "$programs/quiet" pestering
    testhosts cut 1 0
    sleep 0.3
    stop_job
}

two_links="--switch --links 2"
scenario "off on" "--links 2" both_links_carry_bulk
scenario "off on" "$two_links" each_link_dies_in_turn cut
scenario on "$two_links --ipv6" each_link_dies_in_turn unplug
scenario on "$two_links" a_link_is_dead_from_the_start 0
scenario off "$two_links" a_link_is_dead_from_the_start 1
scenario on "$two_links" a_link_dies_in_one_direction
scenario on "$two_links" a_link_dies_while_only_the_peer_sends
scenario "off on" "$two_links --mtu 9000 --loss 0" the_mtu_of_one_link_shrinks
conclude
