#!/bin/bash
# The progress thread serves the heap past SINEW_REFLEX_MEMORY, and globals past the reflex's share.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/../udp/common.sh"

memory_past_the_budget_is_served() {
    SINEW_REFLEX_MEMORY=7M expect_success testhosts hydra "$programs/large_memory"
    expect_counter reflex_puts -gt 0
    expect_counter reflex_gets -gt 0
    expect_counter reflex_atomics -gt 0
    expect_counter host_frames -gt 0
}

scenario on "" memory_past_the_budget_is_served
conclude
