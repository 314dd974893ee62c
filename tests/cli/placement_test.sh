#!/bin/bash
# Which CPUs ranks get: on this machine, and on a larger one that hwloc imagines.
# Labels: sanitize
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# plans EXPECTED OPTION...: on two sockets, each of four cores with two threads.
plans() {
    local expected=$1
    shift
    HWLOC_SYNTHETIC="package:2 numa:1 core:4 pu:2" expect 0 sinew run --report-bindings "$@" true
    equal "$(sed 's/.* runs on CPUs //' err | xargs)" "$expected"
}

allowed=(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)

test_shares_are_even_and_follow_the_topology() {
    plans "0-15" -n 1
    plans "0-7 8-15" -n 2
    plans "0-3 4-7 8-15" -n 3
    plans "0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15" -n 8
    plans "$(seq 0 15 | xargs)" -n 16
}

test_more_ranks_than_cpus_are_left_to_the_scheduler() {
    plans "$(printf '0-15\n%.0s' {1..17} | xargs)" -n 17
}

test_each_unit() {
    plans "0-15 0-15" -n 2 --bind-to none
    plans "0 8" -n 2 --bind-to hwthread
    plans "0-1 8-9" -n 2 --bind-to core
    plans "0-7 0-7 8-15 8-15" -n 4 --bind-to socket
    plans "0-7 8-15" -n 2 -bind-to numa
}

test_the_forms_of_other_launchers() {
    plans "0-1 8-9" -n 2 --bind-to core:overload-allowed
    plans "0-3 4-7" -n 2 -bind-to core:2
    plans "3 0 3" -n 3 -bind-to user:3,0
    plans "0-1 2-3 4-5" -n 3 --map-by core
    plans "0-7 0-7" -n 2 --map-by core --bind-to socket
    plans "0-3 8-15 4-7" -n 3 --map-by socket:OVERSUBSCRIBE
    plans "0-1 8-9 4-5 12-13" -n 4 -map-by socket -bind-to core
    plans "0-5 8-13" -n 2 --map-by socket:PE=3
    plans "0-3 4-7 8-11 12-15" --map-by ppr:2:socket
    plans "0-7 8-15" -npersocket 1
    plans "0-1 8-9" -n 2 --bind-to-core
    plans "0-3 8-11" -n 2 -bysocket --cpus-per-proc 2
    plans "0-2 3-5" -n 2 --map-by slot:PE=3:HWTCPUS
}

test_a_rankfile_gives_cores() {
    printf 'rank %d=localhost slot=%s\n' 0 1:0-1 1 0,7 2 '0:*' 3 '0:3;1:3' >ranks
    plans "8-11 0-1,14-15 0-7 6-7,14-15" --rankfile ranks
    echo 'rank 0=localhost slot=60000' >ranks
    expect 2 sinew run --rankfile ranks true
    holds err "slot=60000 names no cores that this job may use"
}

test_ranks_run_where_the_report_says() {
    expect 0 sinew run -n 2 --report-bindings "${allowed[@]}"
    equal "$(sort out)" "$(sed 's/.* runs on CPUs //' err | sort)"
    equal "$(sort -u out | wc -l)" $(($(nproc) > 1 ? 2 : 1))
}

test_ranks_stay_on_the_inherited_cpus() {
    local last
    last=$("${allowed[@]}" | sed 's/.*[-,]//')
    for unit in share none hwthread core socket numa; do
        expect 0 taskset -c "$last" sinew run -n 2 --bind-to $unit "${allowed[@]}"
        equal "$(xargs <out)" "$last $last"
    done
}

run_tests
