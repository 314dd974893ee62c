#!/bin/bash
# Spawning and connecting between test hosts.
[[ ${TESTHOSTS-} ]] || exec "$(dirname "$0")/../../scripts/testhosts" "$0" "$@"
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

tool=$build/tests/mpi/connections_tool

# Both jobs span the hosts, so each has a reflex of its own where that is allowed.
test_hydra_spawns_on_both_hosts() {
    expect 0 testhosts on 0 mpiexec.hydra -launcher rsh -launcher-exec "$TESTHOSTS_RSH" \
        -hosts host0,host1 -n 2 "$build/tests/mpi/spawn_job"
}

test_jobs_that_were_started_apart_connect() {
    timeout -k 5 60 testhosts on 0 sinew run -n 2 "$tool" accept finish >log 2>&1 &
    eventually test -e port
    expect 0 testhosts on 1 "$tool" connect finish
    wait $!
    holds log "accept: rank 1 is done"
}

run_tests
