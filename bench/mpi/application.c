/* Small applications for the proof of `sinew worth`, each with another bottleneck. Their work is
 * counted and not timed. SECONDS only scales it, to about that long on the proof's middle link. */
#include "api.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 256,
    ROWS = 128,
    POINTS = WIDTH * ROWS,
    ITERATIONS_PER_SOLVE = 50,

    BLOCK_SIDE = 256,
    BLOCK_WORDS = BLOCK_SIDE * BLOCK_SIDE,

    UNEVEN_BYTES = 4096,
    UNEVEN_WORK = 1000000,
    UNEVEN_RATIO = 4,

    OVERLAP_BYTES = 128 * 1024,
    OVERLAP_WORK = 20000000,
};

/* A rank's rows of the grid, with a halo row before and after. */
static double *allocate_rows(void)
{
    return (double *)allocate_private((POINTS + 2 * WIDTH) * sizeof(double)) + WIDTH;
}

static void apply_laplacian(double *in, double *out)
{
    int up = me > 0 ? me - 1 : MPI_PROC_NULL, down = me + 1 < ranks ? me + 1 : MPI_PROC_NULL;
    MPI_Request requests[4];
    MPI_Irecv(in - WIDTH, WIDTH, MPI_DOUBLE, up, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(in + POINTS, WIDTH, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(in, WIDTH, MPI_DOUBLE, up, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(in + POINTS - WIDTH, WIDTH, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Status statuses[4];
    MPI_Waitall(4, requests, statuses);
    for (int i = 0; i < POINTS; i++)
        out[i] = 4 * in[i] - in[i - WIDTH] - in[i + WIDTH] - (i % WIDTH ? in[i - 1] : 0) -
                 ((i + 1) % WIDTH ? in[i + 1] : 0);
}

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (int i = 0; i < POINTS; i++)
        sum += a[i] * b[i];
    return sum_over_ranks(sum);
}

/* Returns the square of the residual, as the recurrence has it. The right-hand side is all ones. */
static double solve(double *solution, double *residual, double *direction, double *image)
{
    for (int i = 0; i < POINTS; i++) {
        solution[i] = 0;
        residual[i] = direction[i] = 1;
    }
    double square = dot(residual, residual);
    for (int iteration = 0; iteration < ITERATIONS_PER_SOLVE; iteration++) {
        apply_laplacian(direction, image);
        double step = square / dot(direction, image), before = square;
        for (int i = 0; i < POINTS; i++) {
            solution[i] += step * direction[i];
            residual[i] -= step * image[i];
        }
        square = dot(residual, residual);
        for (int i = 0; i < POINTS; i++)
            direction[i] = residual[i] + square / before * direction[i];
    }
    return square;
}

/* Conjugate gradients for Poisson's equation: a halo and two reductions in each iteration. */
static void solver(const struct options *options)
{
    long solves = begin_application(options, 9);
    double *solution = allocate_rows(), *residual = allocate_rows();
    double *direction = allocate_rows(), *image = allocate_rows();
    while (solves-- > 0) {
        double square = solve(solution, residual, direction, image);
        apply_laplacian(solution, image);
        for (int i = 0; i < POINTS; i++)
            image[i] = 1 - image[i];
        double ratio = dot(image, image) / square;
        require(ratio > 0.999 && ratio < 1.001, "the solver's residual is wrong");
    }
    end_application();
    double *vectors[] = {solution, residual, direction, image};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        free(vectors[i] - WIDTH);
}

/* Transposes a matrix that is spread by rows, as a parallel FFT does. */
static void transpose(const struct options *options)
{
    long steps = begin_application(options, 20);
    size_t words = (size_t)ranks * BLOCK_WORDS, bytes = words * sizeof(uint64_t);
    uint64_t *matrix = allocate_private(bytes), *blocks = allocate_private(bytes);
    fill_pattern(matrix, bytes, (uint64_t)me);
    for (long step = 0; step < steps + steps % 2; step++) {
        for (size_t i = 0; i < words; i++) {
            size_t row = i % BLOCK_WORDS / BLOCK_SIDE, column = i % BLOCK_SIDE;
            blocks[i] = matrix[i - i % BLOCK_WORDS + column * BLOCK_SIDE + row];
        }
        MPI_Alltoall(blocks, BLOCK_WORDS, MPI_UINT64_T, matrix, BLOCK_WORDS, MPI_UINT64_T,
                     MPI_COMM_WORLD);
    }
    require_pattern(matrix, bytes, (uint64_t)me);
    end_application();
    free(matrix);
    free(blocks);
}

/* Passes a buffer round the ring, with so much work while it travels. */
static void shift(size_t bytes, long step, long work_meanwhile)
{
    static uint64_t out[OVERLAP_BYTES / sizeof(uint64_t)], in[OVERLAP_BYTES / sizeof(uint64_t)];
    MPI_Request requests[2];
    fill_pattern(out, bytes, (uint64_t)step);
    MPI_Irecv(in, (int)bytes, MPI_BYTE, (me + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, (int)bytes, MPI_BYTE, (me + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]);
    compute_steps((double)work_meanwhile);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
    require_pattern(in, bytes, (uint64_t)step);
}

/* Each rank in turn has several times the work of the others, so their totals are equal. */
static void uneven(const struct options *options)
{
    long steps = begin_application(options, 150);
    for (long step = 0; step < steps; step++) {
        compute_steps(step % ranks == me ? UNEVEN_RATIO * UNEVEN_WORK : UNEVEN_WORK);
        shift(UNEVEN_BYTES, step, 0);
        require(sum_over_ranks(1) == ranks, "a sum is wrong");
    }
    end_application();
}

/* The work hides the transfer on the middle link, but not on the slower one. */
static void overlap(const struct options *options)
{
    long steps = begin_application(options, 30);
    for (long step = 0; step < steps; step++)
        shift(OVERLAP_BYTES, step, OVERLAP_WORK);
    end_application();
}

/* No application: what each message costs. */
static void echo(const struct options *options)
{
    long steps = begin_application(options, 1000);
    for (int step = 0; step < steps && me < 2; step++) {
        if (me == 0)
            send_int(step, 1, 0);
        require(receive_int(1 - me, 0) == step, "the echo is wrong");
        if (me == 1)
            send_int(step, 0, 0);
    }
    end_application();
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"solver", solver},   {"transpose", transpose}, {"uneven", uneven},
        {"overlap", overlap}, {"echo", echo},           {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
