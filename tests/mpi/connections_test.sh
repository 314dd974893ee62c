#!/bin/bash
# Jobs that spawn or connect: under each launcher, and how the end of one reaches the other.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# A copy of the tool has a path that only this test's processes show.
prepare() {
    tool=$PWD/tool
    cp "$build/tests/mpi/connections_tool" "$tool"
}

nothing_is_left() {
    ! pgrep -f "^$tool" >/dev/null
}

# apart SERVERS_STATUS SERVERS_WAY CLIENTS_STATUS CLIENTS_WAY: the server's errors are in `log`.
apart() {
    local status=0
    prepare
    timeout -k 5 60 sinew run -n 2 "$tool" accept "$2" >log 2>&1 &
    eventually test -e port
    expect "$3" sinew run -n 2 "$tool" connect "$4"
    wait $! || status=$?
    equal $status "$1"
}

test_an_abort_ends_a_job_that_was_started_apart() {
    apart 42 wait 42 abort
    holds log "of a connected job"
}

test_a_death_ends_a_job_that_was_started_apart() {
    SINEW_PEER_TIMEOUT=4s apart 1 wait 137 crash
    holds log "of a connected job"
    holds log "so it has ended"
}

test_a_job_that_has_disconnected_goes_on() {
    apart 0 survive 43 desert
    holds log "accept: rank 1 is done"
}

test_an_abort_of_either_ends_parents_and_children() {
    prepare
    expect 42 sinew run -n 2 "$tool" spawn wait abort
    expect 42 sinew run -n 2 "$tool" spawn abort wait
    nothing_is_left
}

test_parents_outlive_children_that_have_disconnected() {
    prepare
    expect 43 sinew run -n 2 "$tool" spawn survive desert
    holds out "spawn: rank 1 is done"
    holds err " of spawned job 1 "
}

test_children_outlive_parents_that_have_finished() {
    prepare
    expect 0 sinew run "$tool" spawn finish survive
    holds out "child: rank 1 is done"
}

test_a_process_with_no_launcher_spawns() {
    expect 0 "$build/tests/mpi/spawn_job"
    prepare
    expect 0 "$tool" spawn finish finish
    holds out "child: rank 1 is done"
    expect 137 "$tool" spawn crash wait
    eventually nothing_is_left
}

test_hydra_spawns_and_keeps_names() {
    expect 0 mpiexec.hydra -n 2 "$build/tests/mpi/spawn_job"
    expect 0 mpiexec.hydra -n 3 "$build/tests/mpi/ports_job"
}

run_tests
