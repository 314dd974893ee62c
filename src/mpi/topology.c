/* What all topologies share, and the collectives among neighbours. */
#include "mpi/topology.h"

#include "calls/topology.h"
#include "mpi/checks.h"
#include "mpi/collective.h"

#include <stdlib.h>
#include <string.h>

struct topology *topology_new(int kind, size_t room)
{
    struct topology *topology = allocate(1, sizeof *topology + room * sizeof(int));
    topology->references = 1;
    topology->kind = kind;
    topology->unused = topology->numbers;
    return topology;
}

int *topology_array(struct topology *topology, const int *values, int count)
{
    int *array = topology->unused;
    topology->unused += count;
    return values ? memcpy(array, values, (size_t)count * sizeof *array) : array;
}

struct topology *topology_retain(struct topology *topology)
{
    if (topology)
        topology->references++;
    return topology;
}

void topology_release(struct topology *topology)
{
    if (topology && --topology->references == 0)
        free(topology);
}

int topology_check(const struct comm *comm, int kind)
{
    if (comm->topology && comm->topology->kind == kind)
        return MPI_SUCCESS;
    return fail(MPI_ERR_TOPOLOGY, "the communicator has no %s topology",
                kind == MPI_CART    ? "Cartesian"
                : kind == MPI_GRAPH ? "graph"
                                    : "distributed graph");
}

struct comm *topology_comm_of_first(struct comm *parent, int size)
{
    uint64_t context = coll_fresh_context(parent->whole);
    if (parent->rank >= size)
        return NULL;
    struct group *group = group_new(parent->group->job_ranks, size);
    struct comm *comm = comm_new(parent, context, group, NULL);
    group_release(group);
    return comm;
}

int topology_copy_out(const char *name, int *to, int room, const int *values, int count)
{
    TRY(check_array(name, to, MIN(room, count)));
    for (int i = 0; i < MIN(room, count); i++)
        to[i] = values[i];
    return MPI_SUCCESS;
}

int mpi_topo_test(struct comm *comm, int *status)
{
    *status = comm->topology ? comm->topology->kind : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

/* On a grid, what is sent one way arrives from the other, even where one rank lies both ways. */
static int exchange(struct spread out, struct spread in, struct comm *comm, struct form form)
{
    const struct topology *topology = comm->topology;
    if (!topology)
        return fail(MPI_ERR_TOPOLOGY, "the communicator has no topology");
    out.blocks = topology->destinations.count;
    out.partners = topology->destinations.ranks;
    in.blocks = topology->sources.count;
    in.partners = topology->sources.ranks;
    return collective_exchange(&out, &in, topology->kind == MPI_CART, comm, form);
}

int mpi_neighbor_allgather(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                           void *recvbuf, MPI_Count recvcount, struct datatype *recvtype,
                           struct comm *comm, struct form form)
{
    return exchange(spread_single(sendbuf, sendcount, sendtype),
                    spread_equal(recvbuf, recvcount, recvtype), comm, form);
}

int mpi_neighbor_allgatherv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                            void *recvbuf, struct numbers recvcounts, struct numbers displs,
                            struct datatype *recvtype, struct comm *comm, struct form form)
{
    return exchange(spread_single(sendbuf, sendcount, sendtype),
                    spread_varying(recvbuf, recvcounts, displs, recvtype), comm, form);
}

int mpi_neighbor_alltoall(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                          void *recvbuf, MPI_Count recvcount, struct datatype *recvtype,
                          struct comm *comm, struct form form)
{
    return exchange(spread_equal(sendbuf, sendcount, sendtype),
                    spread_equal(recvbuf, recvcount, recvtype), comm, form);
}

int mpi_neighbor_alltoallv(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                           struct datatype *sendtype, void *recvbuf, struct numbers recvcounts,
                           struct numbers rdispls, struct datatype *recvtype, struct comm *comm,
                           struct form form)
{
    return exchange(spread_varying(sendbuf, sendcounts, sdispls, sendtype),
                    spread_varying(recvbuf, recvcounts, rdispls, recvtype), comm, form);
}

int mpi_neighbor_alltoallw(const void *sendbuf, struct numbers sendcounts, const MPI_Aint sdispls[],
                           const MPI_Datatype sendtypes[], void *recvbuf, struct numbers recvcounts,
                           const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                           struct comm *comm, struct form form)
{
    return exchange(spread_typed(sendbuf, sendcounts, (struct numbers){sdispls, true}, sendtypes),
                    spread_typed(recvbuf, recvcounts, (struct numbers){rdispls, true}, recvtypes),
                    comm, form);
}
