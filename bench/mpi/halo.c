/* The steps of an ordinary stencil code: the wave equation on a periodic grid, seven points wide.
 * Each rank has a cube of a column. In a step it swaps two faces with its neighbours, updates the
 * cube, and sums the squares over all ranks. BYTES is the size of a face.
 *
 * A wave never settles, so a stale face shows however late it comes. Between batches each rank
 * repeats the steps for the whole column by itself, and must find the same bits. */
#include "api.h"

#include <math.h>
#include <string.h>

enum {
    UPWARD_TAG,
    DOWNWARD_TAG,
};

static const double courant_squared = 0.25; /* Stable below a third. */
static const double sum_tolerance = 1e-9;   /* The order of a sum is the library's choice. */

/* Planes 1 to `planes` are its own; the one before and the one after are the halo. */
struct block {
    size_t planes;
    double *now;
    double *before;
    double squares; /* Summed over the column, and over the steps since the last check. */
};

static size_t edge, face;
static struct block cube, column;

static struct block make_block(size_t first_plane, size_t planes)
{
    size_t bytes = (planes + 2) * face * sizeof(double);
    struct block block = {planes, allocate_private(bytes), allocate_private(bytes), 0};
    for (size_t plane = 0; plane < planes; plane++) {
        uint64_t random = first_plane + plane;
        for (size_t i = 0; i < face; i++)
            block.now[(plane + 1) * face + i] = next_random(&random) / (double)UINT32_MAX;
    }
    memcpy(block.before, block.now, bytes);
    return block;
}

/* Overwrites a row's values before with the next ones, and returns the sum of their squares. */
static double update_row(double *restrict before, const double *row, const double *north,
                         const double *south)
{
    const double *below = row - face, *above = row + face;
    double squares = 0;
    for (size_t x = 0; x < edge; x++) {
        double west = row[x > 0 ? x - 1 : edge - 1], east = row[x + 1 < edge ? x + 1 : 0];
        double around = west + east + north[x] + south[x] + below[x] + above[x];
        before[x] = 2 * row[x] - before[x] + courant_squared * (around - 6 * row[x]);
        squares += before[x] * before[x];
    }
    return squares;
}

static double update(struct block *block)
{
    double *next = block->before, squares = 0;
    for (size_t z = 1; z <= block->planes; z++) {
        const double *plane = block->now + z * face;
        for (size_t y = 0; y < edge; y++)
            squares += update_row(next + z * face + y * edge, plane + y * edge,
                                  plane + (y > 0 ? y - 1 : edge - 1) * edge,
                                  plane + (y + 1 < edge ? y + 1 : 0) * edge);
    }
    block->before = block->now;
    block->now = next;
    return squares;
}

static void swap_faces(double *values)
{
    int below = (me + ranks - 1) % ranks, above = (me + 1) % ranks, count = (int)face;
    double *top = values + edge * face;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(values, count, MPI_DOUBLE, below, UPWARD_TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(top + face, count, MPI_DOUBLE, above, DOWNWARD_TAG, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(top, count, MPI_DOUBLE, above, UPWARD_TAG, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(values + face, count, MPI_DOUBLE, below, DOWNWARD_TAG, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

static void steps(long count)
{
    for (long step = 0; step < count; step++) {
        swap_faces(cube.now);
        cube.squares += sum_over_ranks(update(&cube));
    }
}

static void check_steps(long count)
{
    size_t face_bytes = face * sizeof(double);
    for (long step = 0; step < count; step++) {
        double *top = column.now + column.planes * face;
        memcpy(column.now, top, face_bytes);
        memcpy(top + face, column.now + face, face_bytes);
        column.squares += update(&column);
    }
    const double *expected = column.now + ((size_t)me * edge + 1) * face;
    require(memcmp(cube.now + face, expected, edge * face_bytes) == 0, "the grid is wrong");
    require(fabs(cube.squares / column.squares - 1) < sum_tolerance, "the sums are wrong");
    cube.squares = column.squares = 0;
}

static void wave(const struct options *options)
{
    start(2);
    face = options->bytes / sizeof(double);
    edge = (size_t)sqrt((double)face);
    require(edge * edge == face, "BYTES must be those of a square of doubles");
    cube = make_block((size_t)me * edge, edge);
    column = make_block(0, (size_t)ranks * edge);
    finish_with("steps_per_second", 1 / time_steps(options->seconds, steps, check_steps));
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {{"wave", wave}, {NULL, NULL}};
    return run_case(cases, argc, argv);
}
