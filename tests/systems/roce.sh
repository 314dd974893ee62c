#!/bin/bash
# The ofi path over verbs, between two emulated guests with soft-RoCE.
#
#   roce.sh BUILD_DIR [PATTERN]    runs the cases whose names match
[[ ${GUEST-} ]] || exec "$(dirname "$0")/qemu/guest" boot 2 "$1" "$0" "$@"
# shellcheck source=tests/systems/qemu/cases.sh
. "$(dirname "$0")/qemu/cases.sh"
unset SINEW_INTERFACE SINEW_RDMA FI_PROVIDER
over_verbs='shm=0 .*ofi=1 provider=verbs;ofi_rxm device=rxe0 rma=native'

if ! command -v rdma >/dev/null || ! compgen -G '/usr/lib/*/libibverbs/librxe*' >/dev/null; then
    echo "iproute2 or ibverbs-providers is not installed"
    exit 77
fi

# Only link 1 has RoCE, and it is not the first.
for number in 0 1; do
    guest on $number sh -ec "[ ! -e /sys/class/infiniband/rxe0 ] || exit 0
        ip address add 10.77.1.10$number/24 dev offloaded
        ip link set offloaded up
        modprobe -a rdma_rxe ib_uverbs rdma_ucm
        rdma link add rxe0 type rxe netdev offloaded"
done

count_roce_packets() {
    guest run cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts
}

# expect_over_verbs PROGRAM [ARGUMENT...]: with no setting.
expect_over_verbs() {
    local before
    before=$(count_roce_packets)
    expect_success guest hydra -n 2 "$build/tests/$1" "${@:2}"
    expect_paths 2 "$over_verbs"
    (($(count_roce_packets) > before)) || fail "the device received nothing"
    ! grep 'stand in' "$log" || fail "some memory was not registered"
}

case_openshmem() {
    expect_over_verbs udp/mixed 5
    expect_counter ofi_writes -gt 0
    expect_counter ofi_reads -gt 0
    local program
    for program in atomics globals lifetime ordering progress transfers; do
        expect_over_verbs paths/$program
    done
}

# Its heap is larger than a guest's memory.
case_a_sparse_heap_is_not_pinned() {
    expect_success guest hydra -n 2 "$build/tests/paths/heap"
    expect_paths 2 "$over_verbs"
    grep -q 'stand in for RDMA .* would pin' "$log" || fail "no notice: $(cat "$log")"
}

case_neighbours_share_memory() {
    expect_success guest hydra -n 4 "$build/tests/udp/mixed" 2
    expect_paths 4 'shm=1 .*ofi=2 provider=verbs;ofi_rxm'
}

case_a_target_that_makes_no_call() {
    expect_over_verbs paths/sample_job exchange 50
}

case_mpi() {
    expect_over_verbs mpi/sends_job
    expect_over_verbs mpi/collectives_job
    expect_over_verbs windows/windows_passive
}

case_a_setting_keeps_udp() {
    SINEW_RDMA=0 expect_success guest hydra -n 2 "$build/tests/udp/mixed" 1 light
    expect_paths 2 'shm=0 udp=1'
}

case_too_little_locked_memory_leaves_udp() {
    expect_success guest hydra -n 2 prlimit --memlock=65536 setpriv --bounding-set -ipc_lock \
        "$build/tests/udp/mixed" 1 light
    expect_paths 2 'shm=0 udp=1'
    grep -q 'using UDP, since RDMA did not come up' "$log" || fail "no notice: $(cat "$log")"
}

run_cases "${2-}"
