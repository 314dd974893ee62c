/* Solves Poisson's equation by conjugate gradients, in distributed shared memory (shared.c) or with
 * messages (messages.c), and checks the answer.
 *
 *   mpicc -O3 grid.c main.c messages.c shared.c -o cg -lm
 *   sinew run -n 4 ./cg [shared|messages [SIDE]]
 */
#include "solver.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_SIDE = 512,
    LONGEST_SIDE = 1000000,
    MOST_ITERATIONS_PER_ROW = 10,
    USAGE_STATUS = 2,
};

static const double tolerance = 1e-10;
static const double acceptable_error = 1e-6;

static int solve(const char *form, long side, int rank)
{
    struct problem problem =
        make_problem((size_t)side, MOST_ITERATIONS_PER_ROW * (int)side, tolerance);
    struct outcome outcome = strcmp(form, "shared") == 0 ? solve_in_shared_memory(&problem)
                                                         : solve_with_messages(&problem);
    MPI_Allreduce(MPI_IN_PLACE, &outcome.error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    bool is_right = outcome.residual <= tolerance && outcome.error <= acceptable_error;
    if (rank == 0)
        printf("%s, %ld x %ld: %s after %d iterations in %.3f s; the greatest error is %.1e\n",
               form, side, side, is_right ? "converged" : "FAILED", outcome.iterations,
               outcome.seconds, outcome.error);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const char *form = argc > 1 ? argv[1] : "shared";
    char *rest = "";
    long side = argc > 2 ? strtol(argv[2], &rest, 10) : DEFAULT_SIDE;
    int shortest_side = ranks > 2 ? ranks : 2;

    int status = USAGE_STATUS;
    if (argc <= 3 && (strcmp(form, "shared") == 0 || strcmp(form, "messages") == 0) && !*rest &&
        side >= shortest_side && side <= LONGEST_SIDE)
        status = solve(form, side, rank);
    else if (rank == 0)
        fprintf(stderr, "usage: %s [shared|messages [SIDE, from %d to %d]]\n", argv[0],
                shortest_side, LONGEST_SIDE);
    MPI_Finalize();
    return status;
}
