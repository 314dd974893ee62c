#!/bin/bash
# MPI and OpenSHMEM share one engine, and only OpenSHMEM has the program's globals remapped.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

test_the_example_starts_in_either_order() {
    mpicc -O2 -Wall -Wextra -Werror -fopenmp "$root/examples/hybrid.c" -o hybrid
    for transport in auto "${NETWORK_PATH:-udp}"; do
        for first in mpi shmem; do
            OMP_NUM_THREADS=2 SINEW_STATS=1 SINEW_TRANSPORT=$transport \
                expect 0 sinew run -n 3 ./hybrid $first
            holds out ": correct"
            equal "$(grep -c '^sinew: rank 0 paths' err)" 1
        done
    done
}

test_only_a_program_that_calls_openshmem_has_its_globals_remapped() {
    cat >maps.c <<'PROGRAM'
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    MPI_Init(&count, &arguments);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;)
        putchar(c);
#ifdef BOTH
    shmem_init();
    shmem_finalize();
#endif
    return MPI_Finalize();
}
PROGRAM
    mpicc maps.c -o program
    expect 0 sinew run -n 2 ./program
    holds out libsinew.so
    lacks out sinew-globals
    for flags in -fplt -fno-plt; do
        mpicc -DBOTH $flags maps.c -o program
        expect 0 sinew run -n 2 ./program
        holds out sinew-globals
    done
}

run_tests
