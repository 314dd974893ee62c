#!/bin/bash
# A firewall in the way ends the job with advice, and following the advice works.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/common.sh"
export SINEW_PEER_TIMEOUT=1s SINEW_PORTS=50000-50005
ports=50000,50001,50002,50003,50004
advice="UDP ports $ports on (host0 and $ports on host1|host1 and $ports on host0); SINEW_PORTS"
udp_is_dropped='it answers over TCP but not over UDP'

# filter_on_host HOOK RULES, at host 1.
filter_on_host() {
    testhosts on 1 nft -f - <<<"table inet test { chain $1 { type filter hook $1 priority 0; $2; }; }"
}

has_no_tcp_socket() {
    [[ -z $(testhosts on 0 ss -Htan)$(testhosts on 1 ss -Htan) ]]
}

# The next job must find the same ports free.
expect_advice() {
    expect_failure $((2 * slack_seconds)) "lost rank [01] on host[01] .*$1.*$advice"
    eventually has_no_tcp_socket
}

the_switch_begins_to_drop_udp() {
    start_mixed
    filter_on_switch 'meta l4proto udp drop'
    expect_advice "$udp_is_dropped"
}

the_switch_drops_one_bulk_port() {
    filter_on_switch 'udp dport 50001 drop'
    run_job testhosts hydra "$programs/mixed" &
    job=$!
    expect_advice "$udp_is_dropped"
}

# The reflex runs before a host's own firewall, so there some packets still take effect.
a_host_begins_to_drop_udp() {
    start_mixed
    filter_on_host "$1" 'meta l4proto udp drop'
    expect_advice "$udp_is_dropped"
}

a_host_begins_to_filter_everything() {
    start_mixed
    filter_on_host input "meta l4proto { tcp, udp } $1"
    expect_advice 'a firewall (blocks both UDP and TCP|rejects it)'
}

opening_the_range_is_enough() {
    export SINEW_PORTS=50000-50011 SINEW_PEER_TIMEOUT=10s
    filter_on_host input "th dport $SINEW_PORTS accept; drop"
    exact_results 5 -ppn 2
}

too_small_a_range_is_refused() {
    ! run_job testhosts hydra -ppn 2 "$programs/mixed" 1 || fail_with_log "the job ran"
    expect_logged "no port is free in SINEW_PORTS=$SINEW_PORTS"
}

side_by_side=6
scenario "off on" --switch the_switch_begins_to_drop_udp
scenario on --switch the_switch_drops_one_bulk_port
scenario "off on" "" a_host_begins_to_drop_udp input
scenario off "" a_host_begins_to_drop_udp output
scenario off "" a_host_begins_to_filter_everything drop
scenario off --ipv6 a_host_begins_to_filter_everything reject
scenario off "" opening_the_range_is_enough
scenario off "" too_small_a_range_is_refused
conclude
