#!/bin/bash
# Collectives on hosts that have several ranks each: every kind and form is right, and
# SINEW_REPRODUCIBLE makes the bits of a sum independent of placement, size and path.
set -euo pipefail
# shellcheck source=tests/paths/common.sh
source "$(dirname "$0")/../paths/common.sh"
enter_hosts --hosts 6 "$0" "$@"
make_scratch
"$build/bin/oshcc" -O1 -o "$scratch/sums" "$root/tests/coll/sums.c" -lm

expect_success testhosts hydra -n 5 -ppn 2 "$build/tests/collectives_job"

cat >"$scratch/lopsided" <<'SCRIPT'
#!/bin/sh
[ "$PMI_RANK" -ge 3 ] || export SINEW_REPRODUCIBLE=1
exec "$(dirname "$0")/sums"
SCRIPT
chmod +x "$scratch/lopsided"

# Prints the digests of six ranks, placed in each of several ways.
sum_everywhere() {
    for ranks_per_host in "$@"; do
        expect_success testhosts hydra -n 6 -ppn "$ranks_per_host" "$scratch/sums" >&2
        grep '^digest' "$log"
    done
}

{
    SINEW_REPRODUCIBLE=1 SINEW_REFLEX=off sum_everywhere 1 3 6
    SINEW_REPRODUCIBLE=1 sum_everywhere 1
    expect_success testhosts hydra -n 6 -ppn 3 "$scratch/lopsided" >&2 # One host has the setting.
    grep '^digest' "$log"
} >"$scratch/digests"
(($(sort -u "$scratch/digests" | wc -l) == 1)) || fail "reproducible sums differ"

SINEW_REFLEX=off sum_everywhere 3 >>"$scratch/digests"
(($(sort -u "$scratch/digests" | wc -l) == 2)) ||
    fail "without the setting, hosts should sum their own ranks first and agree on another result"
