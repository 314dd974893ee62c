/* What the MPI benchmarks include. */
#pragma once

#include "../harness.h"

#include <mpi.h>

static inline void send_int(int value, int peer, int tag)
{
    MPI_Send(&value, 1, MPI_INT, peer, tag, MPI_COMM_WORLD);
}

static inline int receive_int(int peer, int tag)
{
    int value = -1;
    MPI_Recv(&value, 1, MPI_INT, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return value;
}
