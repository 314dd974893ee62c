/* The problem, and the arithmetic on one band of it. */
#include "solver.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

struct problem make_problem(size_t side, int most_iterations, double tolerance)
{
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    size_t first = side * (size_t)rank / (size_t)ranks;
    size_t end = side * (size_t)(rank + 1) / (size_t)ranks;
    return (struct problem){side, first, end - first, most_iterations, tolerance};
}

void give_up(void)
{
    fputs("cg: there is not enough memory for a grid of that size\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

/* Just outside the grid an index is `side`, or has wrapped around. */
static double solution(const struct problem *problem, size_t row, size_t column)
{
    if (row >= problem->side || column >= problem->side)
        return 0;
    double u = (double)(row + 1) / (double)(problem->side + 1);
    double v = (double)(column + 1) / (double)(problem->side + 1);
    return 16 * u * (1 - u) * v * (1 - v) * (u + v * v);
}

void set_up(const struct problem *problem, double *r, double *p)
{
    for (size_t i = problem->first_row; i < problem->first_row + problem->rows; i++)
        for (size_t j = 0; j < problem->side; j++)
            *r++ = *p++ = 4 * solution(problem, i, j) - solution(problem, i - 1, j) -
                          solution(problem, i + 1, j) - solution(problem, i, j - 1) -
                          solution(problem, i, j + 1);
}

static void multiply_row(size_t side, double *restrict q, const double *above, const double *p,
                         const double *below)
{
    q[0] = 4 * p[0] - p[1] - above[0] - below[0];
    for (size_t j = 1; j + 1 < side; j++)
        q[j] = 4 * p[j] - p[j - 1] - p[j + 1] - above[j] - below[j];
    q[side - 1] = 4 * p[side - 1] - p[side - 2] - above[side - 1] - below[side - 1];
}

void multiply(const struct problem *problem, double *q, const double *p)
{
    size_t side = problem->side;
    double *border = calloc(side, sizeof *border);
    if (!border)
        give_up();
    for (size_t i = problem->first_row; i < problem->first_row + problem->rows; i++) {
        multiply_row(side, q, i > 0 ? p - side : border, p, i + 1 < side ? p + side : border);
        q += side;
        p += side;
    }
    free(border);
}

void advance(const struct problem *problem, double alpha, double *restrict x, double *restrict r,
             const double *p, const double *q)
{
    for (size_t i = 0; i < problem->rows * problem->side; i++) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
    }
}

void turn(const struct problem *problem, double beta, double *restrict p, const double *r)
{
    for (size_t i = 0; i < problem->rows * problem->side; i++)
        p[i] = r[i] + beta * p[i];
}

double greatest_error(const struct problem *problem, const double *x)
{
    double greatest = 0;
    for (size_t i = problem->first_row; i < problem->first_row + problem->rows; i++) {
        for (size_t j = 0; j < problem->side; j++) {
            double error = fabs(*x++ - solution(problem, i, j));
            greatest = error > greatest || isnan(error) ? error : greatest;
        }
    }
    return greatest;
}
