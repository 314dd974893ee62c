/* The time of an iteration of examples/cg, in shared memory and with messages, in turn. BYTES is
 * the size of a vector. */
#include "../../examples/cg/solver.h"
#include "../shmem/api.h"

#include <math.h>
#include <mpi.h>

enum {
    ITERATIONS = 400
};

/* The forms add in different orders, so they drift apart by rounding. */
static const double agreement = 1e-3;

static bool agree(double a, double b)
{
    return fabs(a - b) <= agreement * b;
}

static void iterate(const struct options *options)
{
    start(2);
    MPI_Init(NULL, NULL);
    struct problem problem =
        make_problem((size_t)sqrt((double)options->bytes / sizeof(double)), ITERATIONS, 0);
    struct problem unsolved = make_problem(problem.side, 0, 0);
    double first_error = solve_with_messages(&unsolved).error;
    double shared_seconds = 0, message_seconds = 0, iterations = 0;
    while (from_first_rank(message_seconds) < options->seconds) {
        struct outcome shared = solve_in_shared_memory(&problem);
        struct outcome messages = solve_with_messages(&problem);
        require(agree(shared.residual, messages.residual) && agree(shared.error, messages.error) &&
                    messages.error < first_error,
                "the solvers disagree");
        shared_seconds += shared.seconds;
        message_seconds += messages.seconds;
        iterations += ITERATIONS;
    }
    if (me == 0)
        report("shared", shared_seconds / iterations);
    MPI_Finalize();
    finish_with("messages", message_seconds / iterations);
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {{"iterate", iterate}, {NULL, NULL}};
    return run_case(cases, argc, argv);
}
