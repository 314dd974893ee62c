#!/bin/bash
# The reflex on Debian's own kernel, in an emulated guest: with a test host over virtio-net, and
# between test hosts inside the guest.
#
#   kernel.sh BUILD_DIR [PATTERN]    runs the cases whose names match
[[ ${GUEST-} ]] || exec "$(dirname "$0")/qemu/guest" boot 1 "$1" "$0" "$@"
# shellcheck source=tests/systems/qemu/cases.sh
. "$(dirname "$0")/qemu/cases.sh"
export SINEW_REFLEX=on

expect_no_filter() {
    [[ -z $(guest run tc filter show dev "$1" ingress) ]] || fail "a filter is left on $1"
}

# Rank 1 is the guest's.
expect_guest_served() {
    local name
    grep '^sinew: rank 1 ' "$scratch/all" >"$scratch/guest"
    for name in frames puts gets atomics messages answers; do
        expect_counter reflex_$name -gt 0 "$scratch/guest"
    done
    expect_counter frames_bypassed -gt 0 "$scratch/guest"
    expect_counter reflex_bad_checksums -eq 0 "$scratch/all"
}

# A bad checksum would only be resent.
expect_good_checksums() {
    "$@" nstat -asz IpInHdrErrors UdpInCsumErrors >"$scratch/errors"
    [[ $(grep -cE 'Errors +0 ' "$scratch/errors") == 2 ]] || fail "$(cat "$scratch/errors")"
}

# programs_over INTERFACE "GUEST_FEATURES" "HOST_FEATURES"
programs_over() {
    local program
    use_interface "$1"
    guest run sh -c "ethtool -K $1 $2" >/dev/null
    testhosts on 0 sh -c "ethtool -K eth1 $3" >/dev/null
    : >"$scratch/all"
    for program in 'udp/mixed 5' 'paths/sample_job exchange 300' paths/{atomics,transfers} \
        mpi/{sends,collectives}_job windows/windows_passive; do
        # shellcheck disable=SC2086 # It has arguments.
        expect_success guest hydra -n 2 "$build"/tests/$program
        expect_paths 2 'shm=0 udp=1 .*reflex=on'
        cat "$log" >>"$scratch/all"
    done
    expect_guest_served
    expect_good_checksums guest run
    expect_good_checksums testhosts on 0
    expect_no_filter "$1"
}

case_virtio_with_offloads() {
    programs_over offloaded 'gro on gso on' 'tx on rx on gso on tx-udp-segmentation on'
}

case_virtio_without_offloads() {
    programs_over plain 'gro off gso off' 'tx off rx off gso off tx-udp-segmentation off'
}

count_guest_frames() {
    guest run cat "/sys/class/net/$1/statistics/rx_packets"
}

# await_frames INTERFACE: until the job has sent a good many more through it.
await_frames() {
    local goal=$(($(count_guest_frames "$1") + 1000))
    until (($(count_guest_frames "$1") > goal)); do
        kill -0 "$job" 2>/dev/null || fail "the job ended early:"$'\n'"$(cat "$log")"
    done
}

case_a_job_outlives_a_bonds_active_link() {
    use_interface plain
    guest run sh -ec 'ip address flush dev plain; ip link set plain down
        ip link add bond type bond mode active-backup miimon 100
        ip link set offloaded master bond; ip link set plain master bond'
    use_interface bond
    run_job guest hydra -n 2 "$build/tests/udp/mixed" 40 light &
    job=$!
    await_frames offloaded
    guest run ip link set offloaded down
    await_frames plain
    wait $job || fail "the job's status is $?:"$'\n'"$(cat "$log")"
    expect_counter reflex_frames -gt 0
    expect_no_filter bond
    guest run ip link delete bond
}

case_filters_and_killed_jobs() {
    guest run "$root/tests/reflex/filters_test.sh" "$build"
    guest run "$root/tests/paths/leftovers.sh" "$build" hydra reflex
}

case_the_helper() {
    guest run modprobe tun
    guest run "$root/tests/reflex/helper.sh" "$build" 'guards|one_command|killed'
}

case_bridges_and_macvlans() {
    guest run "$root/tests/reflex/interfaces_test.sh" "$build"
}

case_bonds_and_vlans() {
    guest run "$root/tests/systems/kernel_interfaces" "$build"
}

case_ipsec() {
    guest run "$root/tests/systems/kernel_ipsec" "$build"
}

run_cases "${2-}"
