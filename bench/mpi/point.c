/* Latency, message rate and bandwidth from rank 0 to rank 1, and the time of a small allreduce. */
#include "api.h"

#include <string.h>

enum {
    DATA_TAG,
    RECEIPT_TAG,
    FIRST_UNRELATED_TAG,
};

enum {
    SMALL_WINDOW = 64,
    LARGE_WINDOW = 4,
    UNRELATED_RECEIVES = 10000,
};

static long wrong;
static char *blocks;
static size_t block_bytes;

static void check_values(long count)
{
    (void)count;
    require(wrong == 0, "a value arrived wrong");
}

static void ping_pong(long count)
{
    for (int i = 0; i < count && me < 2; i++) {
        if (me == 1)
            wrong += receive_int(0, DATA_TAG) != i;
        send_int(i, 1 - me, DATA_TAG);
        if (me == 0)
            wrong += receive_int(1, DATA_TAG) != i;
    }
}

static void latency(const struct options *options)
{
    start(2);
    finish_with("half_round_trip", time_steps(options->seconds, ping_pong, check_values) / 2);
}

static void unrelated(const struct options *options)
{
    static MPI_Request requests[UNRELATED_RECEIVES];
    static int values[UNRELATED_RECEIVES];
    start(2);
    double alone = time_steps(options->seconds, ping_pong, check_values);
    for (int i = 0; i < UNRELATED_RECEIVES; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, me ^ 1, FIRST_UNRELATED_TAG + i, MPI_COMM_WORLD,
                  &requests[i]);
    double crowded = time_steps(options->seconds, ping_pong, check_values);
    for (int i = 0; i < UNRELATED_RECEIVES; i++)
        send_int(i, me ^ 1, FIRST_UNRELATED_TAG + i);
    for (int i = 0; i < UNRELATED_RECEIVES; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        require(values[i] == i, "a value arrived wrong");
    }
    if (me == 0)
        report("alone", alone / 2);
    finish_with("crowded", crowded / 2);
}

/* Rank 1 answers once it has the whole window, so that each step starts with nothing under way. */
static void move_window(void *data, size_t bytes, int window)
{
    MPI_Request requests[SMALL_WINDOW];
    MPI_Status statuses[SMALL_WINDOW];
    for (int i = 0; i < window; i++) {
        char *part = (char *)data + (size_t)i * bytes;
        if (me == 0)
            MPI_Isend(part, (int)bytes, MPI_BYTE, 1, DATA_TAG, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Irecv(part, (int)bytes, MPI_BYTE, 0, DATA_TAG, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(window, requests, statuses);
    if (me == 0)
        receive_int(1, RECEIPT_TAG);
    else
        send_int(0, 0, RECEIPT_TAG);
}

static void small_windows(long count)
{
    long values[SMALL_WINDOW];
    for (long step = 0; step < count && me < 2; step++) {
        for (int i = 0; i < SMALL_WINDOW && me == 0; i++)
            values[i] = step + i;
        move_window(values, sizeof *values, SMALL_WINDOW);
        for (int i = 0; i < SMALL_WINDOW && me == 1; i++)
            wrong += values[i] != step + i;
    }
}

static void rate(const struct options *options)
{
    start(2);
    double seconds = time_steps(options->seconds, small_windows, check_values);
    finish_with("messages_per_second", SMALL_WINDOW / seconds);
}

static void large_windows(long count)
{
    for (long step = 0; step < count && me < 2; step++)
        move_window(blocks, block_bytes, LARGE_WINDOW);
}

static void check_blocks(long count)
{
    (void)count;
    if (me != 1)
        return;
    require_pattern((uint64_t *)blocks, LARGE_WINDOW * block_bytes, 0);
    memset(blocks, 0, LARGE_WINDOW * block_bytes);
}

static void bandwidth(const struct options *options)
{
    start(2);
    block_bytes = options->bytes;
    blocks = allocate_private(LARGE_WINDOW * block_bytes);
    if (me == 0)
        fill_pattern((uint64_t *)blocks, LARGE_WINDOW * block_bytes, 0);
    double seconds = time_steps(options->seconds, large_windows, check_blocks);
    finish_with("bytes_per_second", (double)(LARGE_WINDOW * block_bytes) / seconds);
}

static void sums(long count)
{
    for (long i = 0; i < count; i++) {
        double mine = (double)(i + me), sum = 0;
        long expected = i * ranks + ranks * (ranks - 1) / 2;
        MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        wrong += sum != (double)expected;
    }
}

static void allreduce(const struct options *options)
{
    start(2);
    finish_with("mean", time_steps(options->seconds, sums, check_values));
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"latency", latency},     {"unrelated", unrelated}, {"rate", rate},
        {"bandwidth", bandwidth}, {"allreduce", allreduce}, {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
