#!/bin/bash
# A job that has the reflex on only some of its hosts gives the same results.
set -euo pipefail
# shellcheck source=tests/paths/common.sh
source "$(dirname "$0")/../paths/common.sh"
enter_hosts --hosts 4 --loss 0 "$0" "$@"
make_scratch
require_reflex testhosts hydra
"$build/bin/oshcc" -O1 -o "$scratch/relays" "$root/tests/reflex/relays.c"

# with_reflex_on HOSTS RANKS RANKS_PER_HOST PROGRAM...: HOSTS is a list of digits, half of them.
with_reflex_on() {
    # shellcheck disable=SC2016 # Each rank's shell expands these.
    expect_success testhosts hydra -n "$2" -ppn "$3" bash -c \
        '[[ $HOSTNAME == host[$0] ]] && mode=on || mode=off; SINEW_REFLEX=$mode exec "$@"' \
        "$1" "${@:4}"
    expect_paths $(($2 / 2)) '.*reflex=on'
    expect_paths $(($2 / 2)) '.*reflex=off'
    expect_counter reflex_frames -gt 0
    expect_counter host_frames -gt 0
}

SINEW_REFLEX=off expect_success testhosts hydra "$scratch/relays"
grep '^digest' "$log" | sort >"$scratch/digests"
[[ -s $scratch/digests ]] || fail "no rank printed a digest"
for hosts in 02 13; do
    with_reflex_on $hosts 4 1 "$scratch/relays"
    expect_counter reflex_combined -gt 0
    expect_counter reflex_forwarded -gt 0
    grep '^digest' "$log" | sort | diff "$scratch/digests" - || fail "the sums differ"
    testhosts loss 2
done

with_reflex_on 1 2 1 "$build/tests/udp/mixed" 3 light
testhosts loss 0
with_reflex_on 0 4 2 "$build/tests/paths/heap"
with_reflex_on 1 4 2 "$build/tests/windows/windows_transfers"
for program in accumulates passive; do
    with_reflex_on 0 2 1 "$build/tests/windows/windows_$program"
done
