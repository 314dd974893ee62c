/* Cartesian topologies. Ranks are numbered by rows: the last coordinate varies fastest. */
#include "calls/topology.h"
#include "mpi/checks.h"
#include "mpi/topology.h"

#include <stdlib.h>
#include <string.h>

static int stride_of(const struct topology *grid, int dimension)
{
    int stride = 1;
    for (int i = dimension + 1; i < grid->dimensions; i++)
        stride *= grid->sizes[i];
    return stride;
}

static int coordinate_of(const struct topology *grid, int rank, int dimension)
{
    return rank / stride_of(grid, dimension) % grid->sizes[dimension];
}

/* Negative if the coordinate is off the grid. */
static int wrap(const struct topology *grid, int dimension, long coordinate)
{
    long size = grid->sizes[dimension];
    if (grid->periods[dimension])
        return (int)((coordinate % size + size) % size);
    return coordinate >= 0 && coordinate < size ? (int)coordinate : -1;
}

static int shift(const struct topology *grid, int rank, int dimension, long distance)
{
    int from = coordinate_of(grid, rank, dimension);
    int to = wrap(grid, dimension, from + distance);
    return to < 0 ? MPI_PROC_NULL : rank + (to - from) * stride_of(grid, dimension);
}

/* Takes the dimensions that are marked in `kept`, or all if that is NULL. */
static void attach_grid(struct comm *comm, int dimensions, const int *sizes, const int *periods,
                        const int *kept)
{
    struct topology *grid = topology_new(MPI_CART, 4 * (size_t)dimensions);
    grid->sizes = topology_array(grid, NULL, dimensions);
    grid->periods = topology_array(grid, NULL, dimensions);
    for (int i = 0; i < dimensions; i++) {
        if (!kept || kept[i]) {
            grid->sizes[grid->dimensions] = sizes[i];
            grid->periods[grid->dimensions++] = periods[i] != 0;
        }
    }
    struct neighbours *around = &grid->sources;
    around->count = 2 * grid->dimensions;
    around->ranks = topology_array(grid, NULL, around->count);
    for (int i = 0; i < around->count; i++)
        around->ranks[i] = shift(grid, comm->rank, i / 2, i % 2 ? 1 : -1);
    grid->destinations = *around;
    comm->topology = grid;
}

static int count_points(const struct comm *comm, int dimensions, const int *sizes, int *points)
{
    TRY(check_natural("ndims", dimensions, MPI_ERR_DIMS));
    *points = 1;
    for (int i = 0; i < dimensions; i++) {
        TRY(check_natural("the size of a dimension", sizes[i], MPI_ERR_DIMS));
        if ((long)*points * sizes[i] > comm->size)
            return fail(MPI_ERR_ARG, "the grid needs more than the communicator's %d ranks",
                        comm->size);
        *points *= sizes[i];
    }
    return MPI_SUCCESS;
}

int mpi_cart_create(struct comm *comm_old, int ndims, const int dims[], const int periods[],
                    struct comm **comm_cart)
{
    int points;
    TRY(count_points(comm_old, ndims, dims, &points));
    *comm_cart = topology_comm_of_first(comm_old, points);
    if (*comm_cart)
        attach_grid(*comm_cart, ndims, dims, periods, NULL);
    return MPI_SUCCESS;
}

int mpi_cart_map(struct comm *comm, int ndims, const int dims[], int *newrank)
{
    int points;
    TRY(count_points(comm, ndims, dims, &points));
    *newrank = comm->rank < points ? comm->rank : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

static bool share_subgrid(const struct topology *grid, const int *kept, int a, int b)
{
    for (int i = grid->dimensions - 1; i >= 0; a /= grid->sizes[i], b /= grid->sizes[i], i--)
        if (!kept[i] && a % grid->sizes[i] != b % grid->sizes[i])
            return false;
    return true;
}

int mpi_cart_sub(struct comm *comm, const int remain_dims[], struct comm **newcomm)
{
    TRY(topology_check(comm, MPI_CART));
    const struct topology *grid = comm->topology;
    TRY(check_array("remain_dims", remain_dims, grid->dimensions));
    int kept = 0;
    for (int i = 0; i < grid->dimensions; i++)
        kept += remain_dims[i] != 0;
    if (kept == 0)
        return mpi_cart_create(comm, 0, NULL, NULL, newcomm);
    int *job_ranks = allocate((size_t)comm->size, sizeof *job_ranks);
    int size = 0;
    for (int rank = 0; rank < comm->size; rank++)
        if (share_subgrid(grid, remain_dims, rank, comm->rank))
            job_ranks[size++] = comm->group->job_ranks[rank];
    struct group *group = group_new(job_ranks, size);
    *newcomm = comm_new(comm, coll_fresh_context(comm->whole), group, NULL);
    attach_grid(*newcomm, grid->dimensions, grid->sizes, grid->periods, remain_dims);
    group_release(group);
    free(job_ranks);
    return MPI_SUCCESS;
}

int mpi_cartdim_get(struct comm *comm, int *ndims)
{
    TRY(topology_check(comm, MPI_CART));
    *ndims = comm->topology->dimensions;
    return MPI_SUCCESS;
}

int mpi_cart_coords(struct comm *comm, int rank, int maxdims, int coords[])
{
    TRY(topology_check(comm, MPI_CART));
    const struct topology *grid = comm->topology;
    TRY(check_rank("rank", rank, comm->size, MPI_ERR_RANK));
    TRY(check_array("coords", coords, grid->dimensions));
    if (maxdims < grid->dimensions)
        return fail(MPI_ERR_ARG, "maxdims is %d, but the grid has %d dimensions", maxdims,
                    grid->dimensions);
    for (int i = 0; i < grid->dimensions; i++)
        coords[i] = coordinate_of(grid, rank, i);
    return MPI_SUCCESS;
}

int mpi_cart_get(struct comm *comm, int maxdims, int dims[], int periods[], int coords[])
{
    TRY(mpi_cart_coords(comm, comm->rank, maxdims, coords));
    const struct topology *grid = comm->topology;
    TRY(topology_copy_out("dims", dims, maxdims, grid->sizes, grid->dimensions));
    return topology_copy_out("periods", periods, maxdims, grid->periods, grid->dimensions);
}

int mpi_cart_rank(struct comm *comm, const int coords[], int *rank)
{
    TRY(topology_check(comm, MPI_CART));
    const struct topology *grid = comm->topology;
    TRY(check_array("coords", coords, grid->dimensions));
    int found = 0;
    for (int i = 0; i < grid->dimensions; i++) {
        int coordinate = wrap(grid, i, coords[i]);
        if (coordinate < 0)
            return fail(MPI_ERR_ARG, "coords[%d] is %d, in a dimension of %d that is not periodic",
                        i, coords[i], grid->sizes[i]);
        found = found * grid->sizes[i] + coordinate;
    }
    *rank = found;
    return MPI_SUCCESS;
}

int mpi_cart_shift(struct comm *comm, int direction, int disp, int *rank_source, int *rank_dest)
{
    TRY(topology_check(comm, MPI_CART));
    const struct topology *grid = comm->topology;
    if (direction < 0 || direction >= grid->dimensions)
        return fail(grid->dimensions > 0 ? MPI_ERR_ARG : MPI_ERR_TOPOLOGY,
                    "direction is %d, but the grid has %d dimensions", direction, grid->dimensions);
    *rank_source = shift(grid, comm->rank, direction, -(long)disp);
    *rank_dest = shift(grid, comm->rank, direction, disp);
    return MPI_SUCCESS;
}

enum {
    MOST_FACTORS = 31,    /* Of an int, other than 1. */
    MOST_DIVISORS = 1600, /* Of an int. */
};

/* The search for the factors whose greatest and least are closest. Of those it finds the list
 * whose small factors are greatest. */
struct factoring {
    int count;
    int divisor_count;
    int divisors[MOST_DIVISORS]; /* Rising. */
    int trial[MOST_FACTORS];
    int best[MOST_FACTORS];
    int best_gap;
};

static void list_divisors(struct factoring *search, int number)
{
    int small = 0;
    for (int divisor = 1; divisor <= number / divisor; divisor++)
        if (number % divisor == 0)
            search->divisors[small++] = divisor;
    search->divisor_count = small;
    while (small-- > 0)
        if (number / search->divisors[small] != search->divisors[small])
            search->divisors[search->divisor_count++] = number / search->divisors[small];
}

/* Stops growing once it is past any int. */
static long power_of(long base, int exponent)
{
    long power = 1;
    while (exponent-- > 0 && power <= INT_MAX)
        power *= base;
    return power;
}

static void consider_trial(struct factoring *search)
{
    int last = search->count - 1;
    int gap = search->trial[0] - search->trial[last];
    while (last > 0 && search->trial[last] == search->best[last])
        last--;
    if (gap == search->best_gap && search->trial[last] < search->best[last])
        return;
    search->best_gap = gap;
    memcpy(search->best, search->trial, sizeof search->best);
}

static void try_factors(struct factoring *search, int index, int rest)
{
    int left = search->count - index;
    if (left == 0) {
        consider_trial(search);
        return;
    }
    for (int i = 0; i < search->divisor_count; i++) {
        int factor = search->trial[index] = search->divisors[i];
        long least = MAX((long)search->trial[0] - search->best_gap, 1);
        if ((index > 0 && factor > search->trial[index - 1]) ||
            power_of(least, left - 1) > rest / factor)
            break;
        if (factor >= least && rest % factor == 0 && power_of(factor, left) >= rest)
            try_factors(search, index + 1, rest / factor);
    }
}

int mpi_dims_create(int nnodes, int ndims, int dims[])
{
    TRY(check_natural("ndims", ndims, MPI_ERR_DIMS));
    if (nnodes <= 0)
        return fail(MPI_ERR_ARG, "nnodes is %d; it must be positive", nnodes);
    int rest = nnodes;
    int open = 0;
    for (int i = 0; i < ndims; i++) {
        TRY(check_natural("the size of a dimension", dims[i], MPI_ERR_DIMS));
        open += dims[i] == 0;
        rest = dims[i] == 0 ? rest : rest % dims[i] == 0 ? rest / dims[i] : 0;
    }
    if (rest == 0 || (open == 0 && rest != 1))
        return fail(MPI_ERR_DIMS, "no grid of %d has the sizes that are given", nnodes);
    if (open == 0)
        return MPI_SUCCESS;

    struct factoring search = {.count = MIN(open, MOST_FACTORS), .best_gap = INT_MAX};
    list_divisors(&search, rest);
    try_factors(&search, 0, rest);
    for (int i = 0, taken = 0; i < ndims; i++)
        if (dims[i] == 0)
            dims[i] = taken < search.count ? search.best[taken++] : 1;
    return MPI_SUCCESS;
}
