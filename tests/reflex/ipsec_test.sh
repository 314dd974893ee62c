#!/bin/bash
# The reflex stays off an interface that IPsec protects. These policies are optional and have no
# keys, so packets flow even where the kernel has no ESP.
# Labels: sanitize
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/../udp/common.sh"

# add_policy HOST SELECTOR...
add_policy() {
    ip -n "host$1" xfrm policy add "${@:2}" dir out tmpl proto esp mode transport level use
}

only_a_policy_for_the_jobs_packets_counts() {
    ip -n host0 xfrm policy list >/dev/null || exit 77
    add_policy 0 src "$1"
    add_policy 1 src "$2"
    add_policy 1 src "$1" proto sctp
    ip -n host1 xfrm policy add src "$1" dir out
    SINEW_REFLEX=auto expect_success testhosts hydra "$sample_job" exchange 10
    expect_logged '^sinew: rank 0 paths: .*reflex=off .*IPsec'
    expect_logged '^sinew: rank 1 paths: .*reflex=on'
}

scenario on "" only_a_policy_for_the_jobs_packets_counts 10.77.0.0/23 10.77.0.4/30
scenario on --ipv6 only_a_policy_for_the_jobs_packets_counts fd00::/8 fc00::/8
conclude
