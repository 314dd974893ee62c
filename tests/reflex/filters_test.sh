#!/bin/bash
# Where the kernel has no tcx, the reflex is a classic tc filter.
# Labels: sanitize
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/../udp/common.sh"
idler=("$build/tests/reflex/without_tcx" "$programs/idler")
matches_nothing='1,6 0 0 0'

list_filters() {
    tc -n "host$1" filter show dev "${2-eth0}" ingress
}

list_handles() {
    list_filters "$@" | sed -n 's/.* handle \(0x[0-9a-f]*\) sinew .*/\1/p'
}

# expect_filters COUNT: on each host.
expect_filters() {
    local host
    for host in 0 1; do
        (($(list_handles $host | wc -l) == $1)) ||
            fail "host $host should have $1 filters:"$'\n'"$(list_filters $host)"
    done
}

start_classic_job() {
    start_job testhosts hydra "${idler[@]}" stop
    eventually logged '^rank 0 is process'
}

stop_classic_job() {
    stop_job
    expect_counter reflex_atomics -gt 0
}

kill_job() {
    # shellcheck disable=SC2046 # One word for each rank.
    kill -KILL $(process_of_rank .) || true # The launcher may be quicker for some.
    ! wait "$job" || fail "the killed job's status is 0"
}

a_killed_jobs_filter_holds_nothing_and_the_next_job_removes_it() {
    start_classic_job
    local living=$job living_log=$log living_handle
    living_handle=$(list_handles 0)

    log=$scratch/killed
    start_classic_job
    note_held_maps
    kill_job
    eventually maps_remain 2 # Each host's stub holds its empty program array.
    expect_filters 2

    # Two of its ranks share each filter.
    log=$scratch/next
    start_job testhosts hydra -ppn 2 "${idler[@]}" next_may_end
    expect_filters 2
    touch next_may_end
    wait "$job" || fail_with_log "the job's status is $?"
    expect_filters 1
    [[ $(list_handles 0) == "$living_handle" ]] || fail "a living job lost its filter"

    job=$living log=$living_log
    stop_classic_job
    expect_filters 0
}

has_mirrored() {
    tc -n host0 -s filter show dev eth0 ingress pref 30000 | grep -q ' 1 pkt'
}

# One of them has the reflex's priority, and one shares the next with it.
other_filters_stay_and_see_their_packets() {
    tc -n host0 -batch - <<END
qdisc add dev eth0 ingress
filter add dev eth0 ingress pref 21326 protocol ip u32 match ip dport 7 0xffff flowid :1
filter add dev eth0 ingress pref 21327 bpf bytecode "$matches_nothing"
filter add dev eth0 ingress pref 30000 protocol ip u32 match ip dport 9 0xffff action mirred egress mirror dev lo
END
    list_filters 0 >before
    start_classic_job
    expect_filters 1
    testhosts on 1 bash -c "echo >/dev/udp/$(testhosts address 0)/9"
    eventually has_mirrored
    stop_classic_job
    list_filters 0 | diff before - || fail "the filters have changed"
}

# Filters in a shared block would also serve other interfaces.
a_refusal_names_the_interface_and_leaves_nothing() {
    tc -n host0 qdisc add dev eth1 ingress_block 1 clsact
    local job=(testhosts hydra "${idler[@]}" .)
    ! run_job "${job[@]}" || fail_with_log "the job's status is 0"
    expect_logged 'attaching to eth1 by tc failed'
    [[ -z $(list_filters 0) ]] || fail "a filter is left: $(list_filters 0)"
    SINEW_REFLEX=auto expect_success "${job[@]}"
    expect_logged 'rank 0 paths: .*reflex=off'
}

scenario on "" a_killed_jobs_filter_holds_nothing_and_the_next_job_removes_it
scenario on "" other_filters_stay_and_see_their_packets
scenario on "--links 2" a_refusal_names_the_interface_and_leaves_nothing
conclude
