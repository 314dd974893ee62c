#!/bin/bash
# A disk that fills fails the call on every rank, and what was synced before stays whole.
# Labels: sanitize
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

command -v mpiexec.hydra >/dev/null || skip "mpiexec.hydra is not installed"
[[ ${TESTHOSTS-} ]] || exec "$root/scripts/testhosts" "$0" "$@"

# The mount is private to the test hosts.
test_ranks_on_two_hosts_fill_a_disk() {
    mkdir disk
    mount -t tmpfs -o size=2m small disk
    trap 'umount --lazy disk' EXIT
    expect 0 env --chdir disk testhosts hydra -ppn 2 "$build/tests/mpi/full_disk_tool"
}

run_tests
