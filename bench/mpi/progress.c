/* What moves while ranks compute: passive-target atomics, and a large message. */
#include "api.h"

enum {
    CALIBRATION_STEPS = 1 << 22,
    CALIBRATIONS = 9,
    TRANSFERS = 5,
};

static const double head_start_seconds = 0.005;
/* The target computes a little longer than operations begin, so that all of them meet it busy. */
static const double busy_margin = 1.1;

static MPI_Win window;
static long increments;

static void fetch_adds(long count)
{
    for (long i = 0; i < count && me == 0; i++) {
        long one = 1, fetched = -1;
        MPI_Fetch_and_op(&one, &fetched, MPI_LONG, 1, 0, MPI_SUM, window);
        MPI_Win_flush(1, window);
        require(fetched == increments++, "a fetch-and-op returned the wrong value");
    }
}

/* Rank 0 gets a lock on a word of rank 1's. */
static void open_window(void)
{
    start(2);
    long *word;
    MPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, MPI_COMM_WORLD, &word, &window);
    *word = 0;
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (me == 0)
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    fetch_adds(1);
    barrier();
}

static void close_window(void)
{
    if (me == 0)
        MPI_Win_unlock(1, window);
    barrier();
    MPI_Win_free(&window);
}

static void check_each_as_it_returns(long count)
{
    (void)count;
}

/* The target waits inside the library. */
static void idle(const struct options *options)
{
    open_window();
    double mean = time_steps(options->seconds, fetch_adds, check_each_as_it_returns);
    close_window();
    finish_with("mean", mean);
}

static void passive(const struct options *options)
{
    open_window();
    if (me == 1)
        compute_seconds(options->seconds * busy_margin);
    if (me == 0) {
        compute_seconds(head_start_seconds);
        double began = now_seconds(), elapsed = 0;
        while (elapsed < options->seconds) {
            fetch_adds(1);
            elapsed = now_seconds() - began;
        }
        report("mean", elapsed / (double)(increments - 1));
    }
    close_window();
    finish();
}

static double steps_per_second(void)
{
    double seconds[CALIBRATIONS];
    for (int i = 0; i < CALIBRATIONS; i++) {
        double began = now_seconds();
        compute_steps(CALIBRATION_STEPS);
        seconds[i] = now_seconds() - began;
    }
    return CALIBRATION_STEPS / quantile(seconds, CALIBRATIONS, 0.25);
}

static double time_transfers(uint64_t *data, size_t bytes, double steps)
{
    double seconds[TRANSFERS];
    for (int turn = 0; turn < TRANSFERS; turn++) {
        MPI_Request request;
        fill_pattern(data, bytes, (uint64_t)(me == 0 ? turn : -1));
        barrier();
        double began = now_seconds();
        if (me == 0)
            MPI_Isend(data, (int)bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        else
            MPI_Irecv(data, (int)bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        compute_steps(steps);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        seconds[turn] = max_over_ranks(now_seconds() - began);
        require_pattern(data, bytes, (uint64_t)turn);
    }
    return quantile(seconds, TRANSFERS, 0.5);
}

/* Both ranks do SECONDS of work, as measured before the library has started any thread. */
static void overlap(const struct options *options)
{
    double steps = steps_per_second() * options->seconds;
    start(2);
    require(ranks == 2, "this case takes two ranks");
    uint64_t *data = allocate_private(options->bytes);
    double alone = time_transfers(data, options->bytes, 0);
    double total = time_transfers(data, options->bytes, steps);
    if (me == 0) {
        report("alone", alone);
        report("hidden", (alone + options->seconds - total) / alone);
    }
    finish_with("total", total);
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"idle", idle},
        {"passive", passive},
        {"overlap", overlap},
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
