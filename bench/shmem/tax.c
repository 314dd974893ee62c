/* How much the library slows a memory-bound loop: by being there, by where it puts symmetric
 * memory, and by serving a peer. Each figure is the loop's extra time, as a fraction. */
#include "api.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ARRAY_WORDS = 1 << 24,
    RANDOM_UPDATES = 1 << 20,
    MAX_PASSES = 1024,
    PASSES_PER_PHASE = 3,
};

static const size_t array_bytes = ARRAY_WORDS * sizeof(long);

typedef void loop(long *array);

/* One word of each cache line, so that memory sets the pace whatever the compiler does. */
static void sweep(long *array)
{
    for (size_t i = 0; i < ARRAY_WORDS; i += 8)
        ((volatile long *)array)[i]++;
}

static void update_at_random(long *array)
{
    static uint64_t random;
    for (int i = 0; i < RANDOM_UPDATES; i++)
        ((volatile long *)array)[next_random(&random) % ARRAY_WORDS]++;
}

static double time_pass(loop *pass, long *array)
{
    double began = now_seconds();
    pass(array);
    return now_seconds() - began;
}

static long *touched_private_array(void)
{
    long *array = allocate_private(array_bytes);
    sweep(array);
    return array;
}

static double median_sweep(long *array, double seconds)
{
    double times[MAX_PASSES], end = now_seconds() + seconds;
    size_t count = 0;
    do
        times[count++] = time_pass(sweep, array);
    while (count < MAX_PASSES && now_seconds() < end);
    return quantile(times, count, 0.5);
}

/* The loop runs before, during and after the library's life, so that a steady drift cancels. */
static void idle(const struct options *options)
{
    long *array = touched_private_array();
    double before = median_sweep(array, options->seconds / 2);
    start(2);
    shmem_barrier_all();
    double during = median_sweep(array, options->seconds);
    finish();
    double after = median_sweep(array, options->seconds / 2);
    if (me == 1)
        report("slowdown", during / ((before + after) / 2) - 1);
    free(array);
}

static double compare_arrays(loop *pass, long *symmetric, long *private, double seconds)
{
    double ratios[MAX_PASSES], end = now_seconds() + seconds;
    size_t count = 0;
    do
        ratios[count++] = time_pass(pass, symmetric) / time_pass(pass, private);
    while (count < MAX_PASSES && now_seconds() < end);
    return quantile(ratios, count, 0.5) - 1;
}

static void symmetric_memory(const struct options *options)
{
    start(1);
    long *symmetric = allocate_symmetric(array_bytes);
    if (me == 0) {
        long *private = touched_private_array();
        report("sweep", compare_arrays(sweep, symmetric, private, options->seconds));
        report("random", compare_arrays(update_at_random, symmetric, private, options->seconds));
        free(private);
    }
    finish();
}

struct service {
    long *array;
    long *counter;
    long *phases_done;
    long phase;
    long sent;
};

/* Rank 1 sweeps while rank 0 adds to its counter `rate` times a second. Returns the sweeps' time.
 * Rank 0 spins at a rate of 0 too, so that only the traffic differs. */
static double serve_phase(struct service *service, double rate)
{
    service->phase++;
    shmem_barrier_all();
    double began = now_seconds();
    for (int i = 0; me == 1 && i < PASSES_PER_PHASE; i++)
        sweep(service->array);
    double elapsed = now_seconds() - began;
    if (me == 1)
        shmem_long_p(service->phases_done, service->phase, 0);
    long sent = 0;
    while (me == 0 && !shmem_long_test(service->phases_done, SHMEM_CMP_EQ, service->phase)) {
        if ((double)sent < (now_seconds() - began) * rate) {
            shmem_long_atomic_add(service->counter, 1, 1);
            sent++;
        }
    }
    service->sent += (long)from_first_rank((double)sent);
    require(me != 1 || *service->counter == service->sent, "an addition was lost");
    return elapsed;
}

static void report_service(struct service *service, double rate, double seconds)
{
    double ratios[MAX_PASSES], end = now_seconds() + seconds, serving_seconds = 0;
    long sent_before = service->sent;
    size_t count = 0;
    do {
        double alone = serve_phase(service, 0), serving = serve_phase(service, rate);
        serving_seconds += serving;
        ratios[count++] = serving / alone;
    } while (count < MAX_PASSES && from_first_rank(end - now_seconds()) > 0);
    if (me != 1)
        return;
    char name[32];
    snprintf(name, sizeof name, "slowdown_%.0f", rate);
    report(name, quantile(ratios, count, 0.5) - 1);
    snprintf(name, sizeof name, "served_%.0f", rate);
    report(name, (double)(service->sent - sent_before) / serving_seconds);
}

static void serving(const struct options *options)
{
    start(2);
    struct service service = {.array = touched_private_array()};
    service.counter = allocate_symmetric(sizeof(long));
    service.phases_done = allocate_symmetric(sizeof(long));
    report_service(&service, 1e4, options->seconds);
    report_service(&service, 1e5, options->seconds);
    free(service.array);
    finish();
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"idle", idle},
        {"symmetric", symmetric_memory},
        {"serving", serving},
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
