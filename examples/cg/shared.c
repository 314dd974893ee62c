/* The solver as one would write it for threads: whole vectors, plain loads and a barrier. */
#include "solver.h"

#include <math.h>
#include <mpi.h>
#include <sinew/dsm.h>

static double *make_vector(size_t count)
{
    double *vector = sinew_dsm_alloc(count * sizeof *vector);
    if (!vector)
        give_up();
    return vector;
}

/* Only for speed: asks for both neighbours' rows at once, before the loads need them. */
static void prefetch_edges(const struct problem *problem, const double *p)
{
    if (problem->first_row > 0)
        sinew_dsm_prefetch(p - problem->side, problem->side * sizeof *p);
    if (problem->first_row + problem->rows < problem->side)
        sinew_dsm_prefetch(p + problem->rows * problem->side, problem->side * sizeof *p);
}

struct outcome solve_in_shared_memory(const struct problem *problem)
{
    size_t count = problem->side * problem->side;
    size_t band = problem->first_row * problem->side;
    double *x = make_vector(count);
    double *r = make_vector(count);
    double *p = make_vector(count);
    double *q = make_vector(count);
    set_up(problem, r + band, p + band);
    double first_square = sinew_dsm_dot(r, r, count);
    double square = first_square;

    struct outcome outcome = {.residual = 1};
    double began = MPI_Wtime();
    while (outcome.iterations < problem->most_iterations && outcome.residual > problem->tolerance) {
        sinew_dsm_barrier();
        prefetch_edges(problem, p + band);
        multiply(problem, q + band, p + band);
        double alpha = square / sinew_dsm_dot(p, q, count);
        advance(problem, alpha, x + band, r + band, p + band, q + band);
        double next_square = sinew_dsm_dot(r, r, count);
        turn(problem, next_square / square, p + band, r + band);
        square = next_square;
        outcome.residual = sqrt(square / first_square);
        outcome.iterations++;
    }
    outcome.seconds = MPI_Wtime() - began;

    outcome.error = greatest_error(problem, x + band);
    sinew_dsm_free(q);
    sinew_dsm_free(p);
    sinew_dsm_free(r);
    sinew_dsm_free(x);
    return outcome;
}
