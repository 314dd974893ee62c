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

test_its_cxx_library_works_over_sinew() {
    mpicxx.mpich -x c++ -o callbacks - <<'PROGRAM'
#include <mpi.h>

static int handled, deleted;

static void add_twice(const void *in, void *inout, int count, const MPI::Datatype &type)
{
    if (count == 1 && type == MPI::INT)
        *(int *)inout += 2 * *(const int *)in;
}

static void handle(MPI::Comm &comm, int *code, ...)
{
    handled = comm == MPI::COMM_WORLD ? MPI::Get_error_class(*code) : -1;
}

static int forget(MPI::Comm &, int, void *value, void *)
{
    deleted = *(int *)value;
    return MPI_SUCCESS;
}

int main()
{
    MPI::Init();
    MPI::Intracomm &world = MPI::COMM_WORLD;
    int one = 1, sum = 0, thrown = 0;
    MPI::Op op;
    op.Init(add_twice, false);
    world.Allreduce(&one, &sum, 1, MPI::INT, op);

    int key = MPI::Comm::Create_keyval(MPI::Comm::DUP_FN, forget, 0);
    world.Set_attr(key, &sum);
    world.Dup().Free();

    world.Set_errhandler(MPI::Comm::Create_errhandler(handle));
    MPI_Send(&one, 1, MPI_INT, 9, 0, MPI_COMM_WORLD);
    world.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        world.Send(&one, -1, MPI::INT, 0, 0);
    } catch (MPI::Exception &exception) {
        thrown = exception.Get_error_class();
    }
    MPI::Finalize();
    return (sum != 3) | (deleted != 3) << 1 | (handled != MPI_ERR_RANK) << 2 |
           (thrown != MPI_ERR_COUNT) << 3;
}
PROGRAM
    LD_BIND_NOW=1 expect 0 sinew run -n 2 ./callbacks
    grep -qE "^sinew: rank 1 .* messages_sent=[1-9]" err || fail "no message was counted"
}

test_its_extensions_load_and_are_refused() {
    mpicc.mpich -x c -Wl,-z,now -o revoke - <<'PROGRAM'
#include <mpi.h>

int main(int count, char **arguments)
{
    MPI_Init(&count, &arguments);
    if (count > 1)
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int code = MPIX_Comm_revoke(MPI_COMM_WORLD);
    MPI_Finalize();
    return code != MPI_ERR_UNSUPPORTED_OPERATION;
}
PROGRAM
    expect 0 sinew exec ./revoke returning
    expect 1 sinew exec ./revoke
    holds err "MPIX_Comm_revoke"
    holds err "does not offer"
}

run_tests
