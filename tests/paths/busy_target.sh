#!/bin/bash
# Puts, gets and atomics finish while their target only loads its own memory, and the counters show
# who served them: the reflex nearly all, when no setting keeps it out, or else the thread all.
#
#   busy_target.sh BUILD_DIR reflex|thread
set -euo pipefail
# shellcheck source=tests/paths/common.sh
. "$(dirname "$0")/common.sh"
enter_hosts "$0" "$@"
make_scratch
rounds=1000

if [[ $2 == reflex ]]; then
    require_reflex testhosts hydra
    expect_success testhosts hydra "$sample_job" exchange $rounds
    expect_paths 2 "shm=0 udp=1 reflex=on"
    for name in reflex_puts reflex_gets reflex_atomics; do
        expect_counter $name -ge $((rounds * 9 / 10))
    done
else
    SINEW_REFLEX=off expect_success testhosts hydra "$sample_job" exchange $rounds
    expect_paths 2 "shm=0 udp=1 reflex=off"
    expect_counter reflex_frames -eq 0
    expect_counter host_frames -ge $((rounds * 2))
fi
