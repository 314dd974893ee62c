/* The same solver with messages: each rank has only its band, and a row of each neighbour's. */
#include "solver.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>

enum {
    PARTIAL_SUMS = 8
};

static double *make_vector(size_t count)
{
    double *vector = calloc(count, sizeof *vector);
    if (!vector)
        give_up();
    return vector;
}

/* Several sums at once, so that the additions do not wait for each other. */
static double dot(const double *x, const double *y, size_t count)
{
    double sums[PARTIAL_SUMS] = {0};
    double sum = 0;
    size_t i = 0;
    for (; i + PARTIAL_SUMS <= count; i += PARTIAL_SUMS)
        for (size_t k = 0; k < PARTIAL_SUMS; k++)
            sums[k] += x[i + k] * y[i + k];
    for (; i < count; i++)
        sum += x[i] * y[i];
    for (size_t k = 0; k < PARTIAL_SUMS; k++)
        sum += sums[k];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static void exchange_edges(const struct problem *problem, double *p)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int side = (int)problem->side;
    int above = problem->first_row > 0 ? rank - 1 : MPI_PROC_NULL;
    int below = problem->first_row + problem->rows < problem->side ? rank + 1 : MPI_PROC_NULL;
    double *end = p + problem->rows * problem->side;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(p - side, side, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(end, side, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(p, side, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(end - side, side, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

struct outcome solve_with_messages(const struct problem *problem)
{
    size_t count = problem->rows * problem->side;
    double *x = make_vector(count);
    double *r = make_vector(count);
    double *q = make_vector(count);
    double *p_and_edges = make_vector(count + 2 * problem->side);
    double *p = p_and_edges + problem->side;
    set_up(problem, r, p);
    double first_square = dot(r, r, count);
    double square = first_square;

    struct outcome outcome = {.residual = 1};
    double began = MPI_Wtime();
    while (outcome.iterations < problem->most_iterations && outcome.residual > problem->tolerance) {
        exchange_edges(problem, p);
        multiply(problem, q, p);
        double alpha = square / dot(p, q, count);
        advance(problem, alpha, x, r, p, q);
        double next_square = dot(r, r, count);
        turn(problem, next_square / square, p, r);
        square = next_square;
        outcome.residual = sqrt(square / first_square);
        outcome.iterations++;
    }
    outcome.seconds = MPI_Wtime() - began;

    outcome.error = greatest_error(problem, x);
    free(p_and_edges);
    free(q);
    free(r);
    free(x);
    return outcome;
}
