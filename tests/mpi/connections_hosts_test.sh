#!/bin/bash
# Spawning and connecting between test hosts.
[[ ${TESTHOSTS-} ]] || exec "$(dirname "$0")/../../scripts/testhosts" "$0" "$@"
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

tool=$build/tests/mpi/connections_tool

is_listening() {
    [[ $(testhosts on 0 ss -Hltn sport = 6392) ]]
}

# Both jobs span the hosts, so each has a reflex of its own where that is allowed.
test_hydra_spawns_on_both_hosts() {
    expect 0 testhosts on 0 mpiexec.hydra -launcher rsh -launcher-exec "$TESTHOSTS_RSH" \
        -hosts host0,host1 -n 2 "$build/tests/mpi/spawn_job"
}

# This verb leaves Hydra, and so the children, outside the hosts.
test_a_spawn_fails_if_the_children_cannot_reach_their_parent() {
    SINEW_CONNECT_TIMEOUT=10min expect 0 testhosts hydra "$tool" miscarry finish
    holds out "cannot reach its parent"
    holds out "miscarry: rank 1 is done"
}

test_jobs_that_were_started_apart_connect() {
    timeout -k 5 60 testhosts on 0 sinew run -n 2 "$tool" accept finish >log 2>&1 &
    eventually test -e port
    expect 0 testhosts on 1 "$tool" connect finish
    wait $!
    holds log "accept: rank 1 is done"
}

test_jobs_share_names_through_hydras_server() {
    testhosts on 0 hydra_nameserver &
    local server=$!
    local launch=(testhosts on 0 mpiexec.hydra -nameserver host0 -n 2 "$tool")
    eventually is_listening
    timeout -k 5 60 "${launch[@]}" publish finish >log 2>&1 &
    eventually test -e port
    expect 0 "${launch[@]}" look finish
    wait $!
    expect 0 testhosts on 0 mpiexec.hydra -nameserver host0 -n 3 "$build/tests/mpi/ports_job"
    kill $server
    holds log "publish: rank 1 is done"
}

run_tests
