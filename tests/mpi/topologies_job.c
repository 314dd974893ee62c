/* Cartesian, graph and distributed graph topologies, and the collectives among neighbours.
 * Ranks: 1 2 6 */
#include "job.h"

#include <stdbool.h>
#include <string.h>

#define INTS(...) ((int[]){__VA_ARGS__})
#define HOLDS(array, ...) (memcmp(array, INTS(__VA_ARGS__), sizeof INTS(__VA_ARGS__)) == 0)

enum {
    MOST_RANKS = 16
};

static int wrapped(int number)
{
    return (number + ranks) % ranks;
}

static bool has_kind(MPI_Comm comm, int kind)
{
    int found;
    MPI_Topo_test(comm, &found);
    return found == kind;
}

static void balanced_dimensions(void)
{
    int dims[4] = {0};
    MPI_Dims_create(72, 2, dims);
    CHECK(HOLDS(dims, 9, 8));
    MPI_Dims_create(60, 4, memcpy(dims, INTS(0, 0, 5, 0), sizeof dims));
    CHECK(HOLDS(dims, 3, 2, 5, 2));
    MPI_Dims_create(2147483647, 3, memset(dims, 0, sizeof dims));
    CHECK(HOLDS(dims, 2147483647, 1, 1));
    MPI_Dims_create(1000000000, 3, memset(dims, 0, sizeof dims));
    CHECK(HOLDS(dims, 1000, 1000, 1000));
    MPI_Dims_create(360, 3, memset(dims, 0, sizeof dims));
    CHECK(HOLDS(dims, 10, 6, 6));
}

/* What a rank sends one way arrives as coming from the other, even where both are one rank. */
static void exchange_on_grid(MPI_Comm grid, const int *neighbours)
{
    int out[4], in[4] = {-1, -1, -1, -1}, gathered[4] = {-1, -1, -1, -1};
    MPI_Request request;
    for (int i = 0; i < 4; i++)
        out[i] = 10 * me + i;
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, grid);
    MPI_Ineighbor_allgather(&me, 1, MPI_INT, gathered, 1, MPI_INT, grid, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 4; i++) {
        CHECK(in[i] == (neighbours[i] == MPI_PROC_NULL ? -1 : 10 * neighbours[i] + (i ^ 1)));
        CHECK(gathered[i] == (neighbours[i] == MPI_PROC_NULL ? -1 : neighbours[i]));
    }

    /* A hole for an absent neighbour is left alone with a spaced type too. */
    int spaced[8] = {-1, -1, -1, -1, -1, -1, -1, -1};
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
    MPI_Type_commit(&type);
    MPI_Neighbor_alltoall(out, 1, MPI_INT, spaced, 1, type, grid);
    CHECK(HOLDS(spaced, in[0], -1, in[1], -1, in[2], -1, in[3], -1));
    MPI_Type_free(&type);
}

static void grids(void)
{
    int dims[2] = {0}, found[6], neighbours[4], number;
    MPI_Comm made, grid, line;
    MPI_Dims_create(ranks, 2, dims);
    MPI_Cart_create(WORLD, 2, dims, INTS(0, 7), false, &made);
    MPI_Comm_dup(made, &grid);
    MPI_Comm_free(&made);
    CHECK(has_kind(grid, MPI_CART) && has_kind(WORLD, MPI_UNDEFINED));

    int row = me / dims[1], column = me % dims[1];
    MPI_Cart_get(grid, 2, found, found + 2, found + 4);
    CHECK(HOLDS(found, dims[0], dims[1], 0, 1, row, column));
    MPI_Cart_coords(grid, ranks - 1, 2, found);
    CHECK(HOLDS(found, dims[0] - 1, dims[1] - 1));
    MPI_Cart_rank(grid, INTS(row, column - 3 * dims[1]), &number);
    CHECK(number == me);
    MPI_Cart_shift(grid, 0, 1, &neighbours[0], &neighbours[1]);
    MPI_Cart_shift(grid, 1, 1, &neighbours[2], &neighbours[3]);
    CHECK(HOLDS(neighbours, row > 0 ? me - dims[1] : MPI_PROC_NULL,
                row < dims[0] - 1 ? me + dims[1] : MPI_PROC_NULL,
                me - column + (column + dims[1] - 1) % dims[1],
                me - column + (column + 1) % dims[1]));
    exchange_on_grid(grid, neighbours);

    MPI_Cart_sub(grid, INTS(1, 0), &line);
    MPI_Cartdim_get(line, &found[3]);
    MPI_Cart_get(line, 1, found, found + 1, found + 2);
    MPI_Allreduce(&column, &number, 1, MPI_INT, MPI_SUM, line);
    CHECK(HOLDS(found, dims[0], 0, row, 1) && number == column * dims[0]);
    MPI_Comm_free(&line);
    MPI_Cart_sub(grid, INTS(0, 0), &line);
    CHECK((line != MPI_COMM_NULL) == (me == 0));
    if (me == 0)
        MPI_Comm_free(&line);

    MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
    CHECK_FAILS(MPI_ERR_ARG, MPI_Cart_rank(grid, INTS(-1, 0), &number));
    CHECK_FAILS(MPI_ERR_RANK, MPI_Cart_coords(grid, ranks, 2, found));
    CHECK_FAILS(MPI_ERR_TOPOLOGY, MPI_Graphdims_get(grid, found, found + 1));
    MPI_Comm_free(&grid);

    MPI_Cart_create(WORLD, 0, NULL, NULL, false, &grid);
    MPI_Cart_map(WORLD, 1, INTS(1), INTS(0), &number);
    CHECK((grid == MPI_COMM_NULL) == (me > 0) && number == (me > 0 ? MPI_UNDEFINED : 0));
    if (me == 0)
        MPI_Comm_free(&grid);
}

/* A star: rank 0 hears from each of the others as many ints as its rank. */
static void graphs(void)
{
    int index[MOST_RANKS], edges[2 * MOST_RANKS] = {0}, found[2 * MOST_RANKS], sizes[2];
    int counts[MOST_RANKS] = {0}, places[MOST_RANKS] = {0}, out[MOST_RANKS];
    int in[MOST_RANKS * MOST_RANKS];
    for (int i = 0; i < ranks; i++) {
        index[i] = ranks - 1 + i;
        edges[i] = i < ranks - 1 ? i + 1 : 0;
        out[i] = me;
        counts[i] = me == 0 ? i + 1 : 0;
        places[i] = i * MOST_RANKS;
    }
    MPI_Comm star;
    MPI_Graph_create(WORLD, ranks, index, edges, false, &star);
    MPI_Graphdims_get(star, &sizes[0], &sizes[1]);
    CHECK(has_kind(star, MPI_GRAPH) && HOLDS(sizes, ranks, 2 * ranks - 2));
    MPI_Graph_get(star, ranks, 2 * ranks, in, found);
    CHECK(in[ranks - 1] == sizes[1] && memcmp(found, edges, (size_t)sizes[1] * sizeof(int)) == 0);
    MPI_Graph_neighbors_count(star, 0, &sizes[0]);
    MPI_Graph_neighbors(star, 0, ranks, found);
    CHECK(sizes[0] == ranks - 1 && memcmp(found, edges, (size_t)sizes[0] * sizeof(int)) == 0);

    MPI_Neighbor_allgatherv(out, me, MPI_INT, in, counts, places, MPI_INT, star);
    for (int i = 0; i < ranks - 1 && me == 0; i++)
        CHECK(in[places[i]] == i + 1 && in[places[i] + i] == i + 1);
    MPI_Comm_free(&star);
}

/* Each rank has two edges to the next, of weights 5 and 6. */
static void check_double_ring(MPI_Comm ring, bool has_weights)
{
    int found[8] = {0};
    MPI_Dist_graph_neighbors_count(ring, &found[0], &found[1], &found[2]);
    CHECK(has_kind(ring, MPI_DIST_GRAPH) && HOLDS(found, 2, 2, has_weights));
    MPI_Dist_graph_neighbors(ring, 2, found, found + 4, 2, found + 2, found + 6);
    CHECK(HOLDS(found, wrapped(me - 1), wrapped(me - 1), wrapped(me + 1), wrapped(me + 1)));
    CHECK(!has_weights || HOLDS(found + 4, 5, 6, 5, 6));

    int out[3], in[4] = {0};
    MPI_Request request;
    MPI_Neighbor_alltoallv_init(out, INTS(1, 2), INTS(0, 1), MPI_INT, in, INTS(1, 2), INTS(3, 0),
                                MPI_INT, ring, MPI_INFO_NULL, &request);
    for (int turn = 0; turn < 2; turn++) {
        memcpy(out, INTS(me, turn, 9), sizeof out);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(HOLDS(in, turn, 9, 0, wrapped(me - 1)));
    }
    MPI_Request_free(&request);

    MPI_Datatype types[] = {MPI_INT, MPI_2INT};
    MPI_Neighbor_alltoallw(out, INTS(1, 1), (MPI_Aint[]){8, 0}, types, in, INTS(1, 1),
                           (MPI_Aint[]){0, 8}, types, ring);
    CHECK(HOLDS(in, 9, 9, wrapped(me - 1), 1));
    MPI_Comm_free(&ring);
}

static void distributed_graphs(void)
{
    MPI_Comm ring;
    int before[] = {wrapped(me - 1), wrapped(me - 1)};
    int after[] = {wrapped(me + 1), wrapped(me + 1)};
    MPI_Dist_graph_create_adjacent(WORLD, 2, before, MPI_UNWEIGHTED, 2, after, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, false, &ring);
    check_double_ring(ring, false);

    /* Each rank describes edges that are not its own. */
    MPI_Dist_graph_create(WORLD, 1, after, INTS(2), INTS(wrapped(me + 2), wrapped(me + 2)),
                          INTS(5, 6), MPI_INFO_NULL, false, &ring);
    check_double_ring(ring, true);
}

static void bad_arguments_are_refused(void)
{
    MPI_Comm world = WORLD, made;
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_FAILS(MPI_ERR_DIMS, MPI_Dims_create(7, 2, INTS(0, 2)));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Cart_create(world, 1, INTS(ranks + 1), INTS(0), false, &made));
    CHECK_FAILS(MPI_ERR_DIMS, MPI_Cart_create(world, 1, INTS(-1), INTS(0), false, &made));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Graph_create(world, 1, INTS(1), INTS(1), false, &made));
    CHECK_FAILS(MPI_ERR_RANK, MPI_Dist_graph_create(world, 1, INTS(0), INTS(1), INTS(ranks),
                                                    MPI_UNWEIGHTED, MPI_INFO_NULL, false, &made));
    CHECK_FAILS(MPI_ERR_TOPOLOGY,
                MPI_Neighbor_allgather(&me, 1, MPI_INT, INTS(0), 1, MPI_INT, world));
}

int main(void)
{
    start();
    CHECK(ranks <= MOST_RANKS);
    balanced_dimensions();
    grids();
    graphs();
    distributed_graphs();
    bad_arguments_are_refused();
    return finish();
}
