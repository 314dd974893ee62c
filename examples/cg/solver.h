/* The conjugate-gradient method for Poisson's equation on a square grid, with zero on its border.
 * Each rank computes a band of rows. Both forms of the solver use the loops below. */
#pragma once

#include <stddef.h>

struct problem {
    size_t side;
    size_t first_row; /* Of this rank's band. */
    size_t rows;
    int most_iterations;
    double tolerance; /* On the norm of the residual, relative to the first. */
};

struct outcome {
    int iterations;
    double seconds;  /* Of the iterations. */
    double residual; /* Relative to the first. */
    double error;    /* The greatest in this rank's band. */
};

/* Both are collective. */
struct outcome solve_in_shared_memory(const struct problem *problem);
struct outcome solve_with_messages(const struct problem *problem);

struct problem make_problem(size_t side, int most_iterations, double tolerance);
_Noreturn void give_up(void);

/* These take pointers to the start of the rank's band. */

/* Sets both to the right-hand side, for which the solution is known. */
void set_up(const struct problem *problem, double *r, double *p);

/* q = A p. It reads the rows of `p` just outside the band, where the grid has them. */
void multiply(const struct problem *problem, double *q, const double *p);

/* x += alpha p, and r -= alpha q. */
void advance(const struct problem *problem, double alpha, double *x, double *r, const double *p,
             const double *q);

/* p = r + beta p. */
void turn(const struct problem *problem, double beta, double *p, const double *r);

double greatest_error(const struct problem *problem, const double *x);
