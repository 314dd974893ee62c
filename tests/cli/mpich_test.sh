#!/bin/bash
# `sinew run` serves another PMI client: a program that uses MPICH's own library.
# MPICH's C++ library also works on top of Sinew.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

pkg-config --exists mpich || skip "libmpich-dev is not installed"
export UCX_TLS=sm,self SINEW_STATS=1

test_an_mpich_program_runs_and_aborts() {
    mpicc.mpich -x c -o sum - <<'PROGRAM'
#include <mpi.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    int rank, sum;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (count > 1 && rank == 1)
        MPI_Abort(MPI_COMM_WORLD, 6);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("sum %d\n", sum);
    return MPI_Finalize();
}
PROGRAM
    expect 0 mpiexec --own-mpi -n 3 ./sum
    lacks err "sinew: rank"
    equal "$(grep -c '^sum 3$' out)" 3
    expect 6 mpiexec --own-mpi -n 3 ./sum abort
}

test_its_cxx_library_loads_over_sinew() {
    mpicxx.mpich -x c++ -o size - <<'PROGRAM'
#include <mpi.h>

int main()
{
    MPI::Init();
    int size = MPI::COMM_WORLD.Get_size();
    MPI::Finalize();
    return size != 2;
}
PROGRAM
    LD_BIND_NOW=1 expect 0 sinew run -n 2 ./size
    grep -qE "^sinew: rank 1 .* messages_sent=[1-9]" err || fail "no message was counted"
}

run_tests
