#!/bin/bash
# Under another launcher, across hosts, only rank 0 needs the setting.
# Labels: sanitize
[ -n "${TESTHOSTS-}" ] || exec "$(dirname "$0")/../../scripts/testhosts" "$0" "$@"
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

command -v mpiexec.hydra >/dev/null || skip "mpich is not installed"

test_four_ranks_on_two_hosts() {
    # shellcheck disable=SC2016 # Each rank's shell expands it.
    expect 0 testhosts hydra -ppn 2 sh -c '[ $PMI_RANK != 0 ] || export SINEW_PROFILE=profile; exec "$@"' \
        sh "$build/tests/worth/worth_patterns" ring 20
    satisfies profile 'state == "finished" and network["kind"] == "udp"' \
        '[rank["host_name"] for rank in ranks] == ["host0", "host0", "host1", "host1"]' \
        'all(["send", 64, 20, 2000] in rank["calls"] for rank in ranks)' \
        'ranks[0]["shadow_ns"][30] / 1e9 >= 20 * 128 * network["latency_seconds"]'
}

run_tests
