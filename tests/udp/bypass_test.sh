#!/bin/bash
# Frames that pass the IP stack by are ordinary UDP, and the job does not depend on them.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/common.sh"

# rank_0_bypasses [WRAPPER...]: a short job may not, if it resends a frame early on.
rank_0_bypasses() {
    expect_success testhosts hydra "$@" "$programs/mixed" 100 light
    logged 'rank 0 counters:.* frames_bypassed=[1-9]'
}

frames_pass_by() {
    eventually rank_0_bypasses
}

# With offload off the kernel finishes each checksum, and the stack of host 1 checks it.
a_host_without_the_reflex_takes_them() {
    testhosts on 0 ethtool -K eth0 tx off >/dev/null
    testhosts on 1 ethtool -K eth0 rx off >/dev/null
    # shellcheck disable=SC2016 # Each rank's shell expands it.
    eventually rank_0_bypasses sh -c '[ $PMI_RANK = 0 ] || export SINEW_REFLEX=off; exec "$@"' sh
    testhosts on 1 nstat -asz IpInHdrErrors UdpInCsumErrors Udp6InCsumErrors >errors
    [[ $(grep -cE 'Errors +0 ' errors) == 3 ]] || fail "bad checksums: $(cat errors)"
}

a_rank_that_may_not_goes_the_plain_way() {
    expect_success testhosts hydra setpriv --bounding-set -net_raw "$programs/mixed" 100 light
    expect_served
    expect_counter frames_bypassed -eq 0
}

packet_sockets_are() {
    (($(testhosts on 0 tail -n +2 /proc/net/packet | wc -l) == $1))
}

# A rank exits without waiting for either. An attached program would hold its maps.
the_socket_and_the_reflex_go_with_a_job_that_ends_well() {
    start_mixed
    eventually logged '^rank 0 is process'
    eventually packet_sockets_are 1
    note_held_maps
    stop_job
    eventually packet_sockets_are 0
    eventually maps_remain 0
}

scenario on "" frames_pass_by
scenario on "" the_socket_and_the_reflex_go_with_a_job_that_ends_well
scenario on "" a_host_without_the_reflex_takes_them
scenario on --ipv6 a_host_without_the_reflex_takes_them
scenario on "" a_rank_that_may_not_goes_the_plain_way
conclude
