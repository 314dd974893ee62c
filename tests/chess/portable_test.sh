#!/bin/bash
# The example builds with another OpenSHMEM: Debian's Open MPI, which has version 1.4 with gaps.
# shellcheck source=tests/checks.sh
. "$(dirname "$0")/../checks.sh"

[[ -e /usr/bin/mpirun.openmpi && -e /usr/bin/oshcc ]] || skip "Open MPI is not installed"
pkg-config --exists ompi || skip "Open MPI's headers are not installed"

test_open_mpi_compiles_and_links_it() {
    expect 0 /usr/bin/oshcc -Werror=implicit-function-declaration "$root"/examples/chess/*.c
}

run_tests
