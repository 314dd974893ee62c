#!/bin/bash
# The library exports only names that its public headers declare, and those of MPICH's own.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

test_every_export_is_in_a_public_header() {
    nm -D --defined-only --format=posix "$build/lib/libsinew.so" | cut -d ' ' -f 1 | sort >exported
    holds exported shmem_init
    printf '#include <%s>\n' shmem.h shmemx.h pshmem.h mpi.h sinew/dsm.h | oshcc -E -P -x c - |
        grep -oE '\w+' | sort -u >declared
    equal "$(comm -23 exported declared | sed '/^P\?MPI[IRX]_\|^QMPI_/d')" ""
}

run_tests
