/* A communicator's topology. Ranks are never reordered. */
#pragma once

#include "mpi/comm.h"

/* The edges into this rank, or out of it. A grid's border has MPI_PROC_NULL for a neighbour. */
struct neighbours {
    int count;
    int *ranks;
    int *weights; /* NULL unless the topology has them. */
};

/* Constant once it is made. Its arrays are in the same block of memory. */
struct topology {
    _Atomic int references;
    int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH. */
    struct neighbours sources;
    struct neighbours destinations;

    int dimensions;
    int *sizes;
    int *periods;

    int *edge_ends; /* Of a graph, by node: where its edges end. */
    int *edges;

    int *unused;
    int numbers[];
};

/* Has one reference, and room for arrays of that many ints in all. */
struct topology *topology_new(int kind, size_t room);

/* Makes an array in that room: a copy, or zeros if `values` is NULL. */
int *topology_array(struct topology *topology, const int *values, int count);

/* Both ignore NULL. */
struct topology *topology_retain(struct topology *topology);
void topology_release(struct topology *topology);

/* Fails unless the communicator has a topology of that kind. */
int topology_check(const struct comm *comm, int kind);

/* Collective. A communicator of the first `size` ranks, or NULL on the others. */
struct comm *topology_comm_of_first(struct comm *parent, int size);

/* Gives the program as many of the values as it has room for. */
int topology_copy_out(const char *name, int *to, int room, const int *values, int count);
