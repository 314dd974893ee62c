#!/bin/bash
# The reflex combines and forwards small collectives, with and without loss, and the progress thread
# gives the same bits.
set -euo pipefail
# shellcheck source=tests/paths/common.sh
source "$(dirname "$0")/../paths/common.sh"
enter_hosts --hosts 7 --loss 0 "$0" "$@"
make_scratch
require_reflex testhosts hydra
"$build/bin/oshcc" -O1 -o "$scratch/relays" "$root/tests/reflex/relays.c"

for ranks in 2 4 7; do
    for loss in 0 3; do
        testhosts loss "$loss"
        SINEW_REFLEX=on expect_success testhosts hydra -n "$ranks" "$scratch/relays"
        ((ranks == 2)) && comparison=-eq || comparison=-gt # Two hosts have nothing to pass on.
        expect_counter reflex_combined "$comparison" 0
        expect_counter reflex_forwarded "$comparison" 0
        expect_counter reflex_messages -gt 0
        ((loss == 0)) || expect_counter frames_resent -gt 0
        grep '^digest' "$log" >>"$scratch/digests-$ranks"
    done
    SINEW_REFLEX=off expect_success testhosts hydra -n "$ranks" "$scratch/relays"
    expect_counter reflex_combined -eq 0
    grep '^digest' "$log" >>"$scratch/digests-$ranks"
    (($(wc -l <"$scratch/digests-$ranks") == 3 * ranks)) || fail "a rank printed no digest"
    (($(sort -u "$scratch/digests-$ranks" | wc -l) == 1)) || fail "the sums of $ranks ranks differ"
done
