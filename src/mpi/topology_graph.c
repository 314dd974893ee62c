/* Graph topologies: those that every rank knows whole, and distributed ones. */
#include "calls/topology.h"
#include "coll/coll.h"
#include "mpi/checks.h"
#include "mpi/topology.h"

#include <stdlib.h>

static struct neighbours neighbours_of(const struct topology *graph, int node)
{
    int first = node > 0 ? graph->edge_ends[node - 1] : 0;
    return (struct neighbours){graph->edge_ends[node] - first, graph->edges + first, NULL};
}

static int check_graph(const struct comm *comm, int nodes, const int *edge_ends, const int *edges)
{
    if (nodes > comm->size)
        return fail(MPI_ERR_ARG, "the graph has %d nodes, but the communicator only %d ranks",
                    nodes, comm->size);
    int edge_count = 0;
    for (int node = 0; node < nodes; edge_count = edge_ends[node++])
        if (edge_ends[node] < edge_count)
            return fail(MPI_ERR_ARG, "indx[%d] is %d; the counts must not fall", node,
                        edge_ends[node]);
    TRY(check_array("edges", edges, edge_count));
    for (int i = 0; i < edge_count; i++)
        TRY(check_rank("an edge's end", edges[i], nodes, MPI_ERR_ARG));
    return MPI_SUCCESS;
}

int mpi_graph_create(struct comm *comm_old, int nnodes, const int indx[], const int edges[],
                     struct comm **comm_graph)
{
    TRY(check_graph(comm_old, nnodes, indx, edges));
    *comm_graph = topology_comm_of_first(comm_old, nnodes);
    if (!*comm_graph)
        return MPI_SUCCESS;
    int edge_count = indx[nnodes - 1];
    struct topology *graph = topology_new(MPI_GRAPH, (size_t)nnodes + (size_t)edge_count);
    graph->edge_ends = topology_array(graph, indx, nnodes);
    graph->edges = topology_array(graph, edges, edge_count);
    graph->sources = graph->destinations = neighbours_of(graph, comm_old->rank);
    (*comm_graph)->topology = graph;
    return MPI_SUCCESS;
}

int mpi_graph_map(struct comm *comm, int nnodes, const int indx[], const int edges[], int *newrank)
{
    TRY(check_graph(comm, nnodes, indx, edges));
    *newrank = comm->rank < nnodes ? comm->rank : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int mpi_graphdims_get(struct comm *comm, int *nnodes, int *nedges)
{
    TRY(topology_check(comm, MPI_GRAPH));
    *nnodes = comm->size;
    *nedges = comm->topology->edge_ends[comm->size - 1];
    return MPI_SUCCESS;
}

int mpi_graph_get(struct comm *comm, int maxindex, int maxedges, int indx[], int edges[])
{
    int nodes, edge_count;
    TRY(mpi_graphdims_get(comm, &nodes, &edge_count));
    TRY(topology_copy_out("indx", indx, maxindex, comm->topology->edge_ends, nodes));
    return topology_copy_out("edges", edges, maxedges, comm->topology->edges, edge_count);
}

int mpi_graph_neighbors_count(struct comm *comm, int rank, int *nneighbors)
{
    TRY(topology_check(comm, MPI_GRAPH));
    TRY(check_rank("rank", rank, comm->size, MPI_ERR_RANK));
    *nneighbors = neighbours_of(comm->topology, rank).count;
    return MPI_SUCCESS;
}

int mpi_graph_neighbors(struct comm *comm, int rank, int maxneighbors, int neighbors[])
{
    int count;
    TRY(mpi_graph_neighbors_count(comm, rank, &count));
    return topology_copy_out("neighbors", neighbors, maxneighbors,
                             neighbours_of(comm->topology, rank).ranks, count);
}

static int check_edges(const struct comm *comm, long count, const int *ranks, const int *weights)
{
    if (count > 0 && (!ranks || !weights || weights == MPI_WEIGHTS_EMPTY))
        return fail(MPI_ERR_ARG, "the ranks or the weights of %ld edges are missing", count);
    for (long i = 0; i < count; i++) {
        TRY(check_rank("an edge's end", ranks[i], comm->size, MPI_ERR_RANK));
        if (weights != MPI_UNWEIGHTED)
            TRY(check_natural("an edge's weight", weights[i], MPI_ERR_ARG));
    }
    return MPI_SUCCESS;
}

static struct neighbours keep_edges(struct topology *graph, int count, const int *ranks,
                                    const int *weights, bool has_weights)
{
    struct neighbours kept = {count, topology_array(graph, ranks, count), NULL};
    if (has_weights)
        kept.weights = topology_array(graph, weights == MPI_UNWEIGHTED ? NULL : weights, count);
    return kept;
}

int mpi_dist_graph_create_adjacent(struct comm *comm_old, int indegree, const int sources[],
                                   const int sourceweights[], int outdegree,
                                   const int destinations[], const int destweights[],
                                   struct comm **comm_dist_graph)
{
    TRY(check_edges(comm_old, indegree, sources, sourceweights));
    TRY(check_edges(comm_old, outdegree, destinations, destweights));
    bool has_weights = sourceweights != MPI_UNWEIGHTED && destweights != MPI_UNWEIGHTED;
    struct topology *graph =
        topology_new(MPI_DIST_GRAPH, 2 * ((size_t)indegree + (size_t)outdegree));
    graph->sources = keep_edges(graph, indegree, sources, sourceweights, has_weights);
    graph->destinations = keep_edges(graph, outdegree, destinations, destweights, has_weights);
    *comm_dist_graph = comm_clone(comm_old);
    (*comm_dist_graph)->topology = graph;
    return MPI_SUCCESS;
}

/* What the rank at one end of an edge is told. */
struct edge_end {
    int holder;
    int other;
    int weight;
    int leaves; /* Whether the holder is its source. */
};

/* Returns the total, in bytes. */
static size_t place_blocks(struct coll_block *blocks, const size_t *counts, int size)
{
    size_t bytes = 0;
    for (int rank = 0; rank < size; bytes += blocks[rank++].bytes)
        blocks[rank] =
            (struct coll_block){(ptrdiff_t)bytes, counts[rank] * sizeof(struct edge_end)};
    return bytes;
}

/* Collective. Takes ends for any holder, and returns this rank's, in the order of who gave them. */
static struct edge_end *deliver(struct comm *comm, const struct edge_end *ends, size_t *count)
{
    size_t size = (size_t)comm->size;
    size_t *counts = allocate(2 * size, sizeof *counts);
    struct coll_block *blocks = allocate(2 * size, sizeof *blocks);
    for (size_t i = 0; i < *count; i++)
        counts[ends[i].holder]++;
    coll_exchange(comm->whole, COLL_ALL_TO_ALL, counts + size, counts, sizeof *counts);
    place_blocks(blocks, counts, comm->size);

    struct edge_end *sorted = allocate(*count + 1, sizeof *sorted);
    for (size_t i = *count; i-- > 0;) {
        size_t first = (size_t)blocks[ends[i].holder].offset / sizeof *ends;
        sorted[first + --counts[ends[i].holder]] = ends[i];
    }
    *count = place_blocks(blocks + size, counts + size, comm->size) / sizeof *ends;
    struct edge_end *mine = allocate(*count + 1, sizeof *mine);
    coll_run(comm->whole, &(struct coll_call){.kind = COLL_ALL_TO_ALL,
                                              .source = sorted,
                                              .destination = mine,
                                              .varies = true,
                                              .source_blocks = blocks,
                                              .destination_blocks = blocks + size});
    free(sorted);
    free(blocks);
    free(counts);
    return mine;
}

static struct neighbours collect_edges(struct topology *graph, const struct edge_end *ends,
                                       size_t count, bool leaving, bool has_weights)
{
    int degree = 0;
    for (size_t i = 0; i < count; i++)
        degree += ends[i].leaves == leaving;
    struct neighbours kept = keep_edges(graph, degree, NULL, NULL, has_weights);
    for (size_t i = 0, next = 0; i < count; i++) {
        if (ends[i].leaves != leaving)
            continue;
        if (has_weights)
            kept.weights[next] = ends[i].weight;
        kept.ranks[next++] = ends[i].other;
    }
    return kept;
}

int mpi_dist_graph_create(struct comm *comm_old, int n, const int sources[], const int degrees[],
                          const int destinations[], const int weights[],
                          struct comm **comm_dist_graph)
{
    long edge_count = 0;
    for (int i = 0; i < n; edge_count += degrees[i++])
        TRY(check_natural("a degree", degrees[i], MPI_ERR_ARG));
    TRY(check_edges(comm_old, n, sources, MPI_UNWEIGHTED));
    TRY(check_edges(comm_old, edge_count, destinations, weights));

    bool has_weights = weights != MPI_UNWEIGHTED;
    struct edge_end *given = allocate(2 * (size_t)edge_count + 1, sizeof *given);
    size_t count = 0;
    for (int i = 0; i < n; i++) {
        for (int left = degrees[i]; left > 0; left--) {
            int destination = destinations[count / 2];
            int weight = has_weights ? weights[count / 2] : 0;
            given[count++] = (struct edge_end){sources[i], destination, weight, true};
            given[count++] = (struct edge_end){destination, sources[i], weight, false};
        }
    }
    struct edge_end *mine = deliver(comm_old, given, &count);
    struct topology *graph = topology_new(MPI_DIST_GRAPH, 2 * count);
    graph->sources = collect_edges(graph, mine, count, false, has_weights);
    graph->destinations = collect_edges(graph, mine, count, true, has_weights);
    free(given);
    free(mine);
    *comm_dist_graph = comm_clone(comm_old);
    (*comm_dist_graph)->topology = graph;
    return MPI_SUCCESS;
}

int mpi_dist_graph_neighbors_count(struct comm *comm, int *indegree, int *outdegree, int *weighted)
{
    TRY(topology_check(comm, MPI_DIST_GRAPH));
    *indegree = comm->topology->sources.count;
    *outdegree = comm->topology->destinations.count;
    *weighted = comm->topology->sources.weights != NULL;
    return MPI_SUCCESS;
}

static int copy_edges_out(const struct neighbours *edges, int room, int *ranks, int *weights)
{
    TRY(topology_copy_out("an array for ranks", ranks, room, edges->ranks, edges->count));
    if (!edges->weights || weights == MPI_UNWEIGHTED || weights == MPI_WEIGHTS_EMPTY)
        return MPI_SUCCESS;
    return topology_copy_out("an array for weights", weights, room, edges->weights, edges->count);
}

int mpi_dist_graph_neighbors(struct comm *comm, int maxindegree, int sources[], int sourceweights[],
                             int maxoutdegree, int destinations[], int destweights[])
{
    TRY(topology_check(comm, MPI_DIST_GRAPH));
    TRY(copy_edges_out(&comm->topology->sources, maxindegree, sources, sourceweights));
    return copy_edges_out(&comm->topology->destinations, maxoutdegree, destinations, destweights);
}
