/* The parts that the benchmark programs share. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int me, ranks;

static const double default_seconds = 0.3;
static const double warm_up_share = 0.1;
static const double longest_batch_share = 0.1;
static const double second_ns = 1e9;

int run_case(const struct bench_case *cases, int argc, char **argv)
{
    struct options options = {
        .seconds = argc > 2 ? strtod(argv[2], NULL) : default_seconds,
        .bytes = argc > 3 ? strtoul(argv[3], NULL, 10) : MIB,
    };
    bool valid = argc > 1 && options.seconds > 0 && options.bytes > 0 && options.bytes % 8 == 0;
    for (const struct bench_case *each = cases; valid && each->name; each++) {
        if (strcmp(each->name, argv[1]) == 0) {
            each->run(&options);
            return 0;
        }
    }
    fprintf(stderr, "usage: %s CASE [SECONDS [BYTES, a multiple of 8]]\ncases:", argv[0]);
    for (const struct bench_case *each = cases; each->name; each++)
        fprintf(stderr, " %s", each->name);
    fputc('\n', stderr);
    return 2;
}

static void learn_place(int least_ranks)
{
    me = shmem_my_pe();
    ranks = shmem_n_pes();
    require(ranks >= least_ranks, "this case needs more ranks");
}

void start(int least_ranks)
{
    shmem_init();
    learn_place(least_ranks);
}

void start_threaded(int least_ranks)
{
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    require(provided == SHMEM_THREAD_MULTIPLE, "the library lacks SHMEM_THREAD_MULTIPLE");
    learn_place(least_ranks);
}

void finish(void)
{
    shmem_barrier_all();
    shmem_finalize();
}

void fail(const char *what)
{
    fprintf(stderr, "benchmark failed on rank %d: %s\n", me, what);
    if (ranks > 0)
        shmem_global_exit(1);
    exit(1);
}

void report(const char *name, double value)
{
    printf("figure %s %.9g\n", name, value);
    fflush(stdout);
}

double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / second_ns;
}

void sleep_seconds(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * second_ns);
    while (nanosleep(&left, &left) != 0)
        continue;
}

void compute_seconds(double seconds)
{
    double end = now_seconds() + seconds;
    while (now_seconds() < end)
        continue;
}

void *allocate_private(size_t bytes)
{
    void *memory = calloc(1, bytes);
    require(memory != NULL, "out of memory");
    return memory;
}

void *allocate_symmetric(size_t bytes)
{
    enum {
        PAGE_BYTES = 4096
    };
    void *memory = shmem_align(PAGE_BYTES, bytes);
    require(memory != NULL, "out of symmetric memory");
    memset(memory, 0, bytes);
    shmem_barrier_all();
    return memory;
}

void fill_pattern(uint64_t *words, size_t bytes, uint64_t seed)
{
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = (seed << 32) + i + 1;
}

void require_pattern(const uint64_t *words, size_t bytes, uint64_t seed)
{
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        require(words[i] == (seed << 32) + i + 1, "the data arrived wrong");
}

typedef void reduction(double *, const double *, int, int, int, int, double *, long *);

static double reduce(reduction *to_all, double value)
{
    static double source, result, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];
    static long sync[SHMEM_REDUCE_SYNC_SIZE];
    for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++)
        sync[i] = SHMEM_SYNC_VALUE;
    source = value;
    shmem_barrier_all();
    to_all(&result, &source, 1, 0, 0, ranks, work, sync);
    shmem_barrier_all();
    return result;
}

double sum_over_ranks(double value)
{
    return reduce(shmem_double_sum_to_all, value);
}

double min_over_ranks(double value)
{
    return reduce(shmem_double_min_to_all, value);
}

double max_over_ranks(double value)
{
    return reduce(shmem_double_max_to_all, value);
}

double from_first_rank(double value)
{
    return sum_over_ranks(me == 0 ? value : 0);
}

double time_steps(double seconds, void (*steps)(long count), void (*check)(long count))
{
    double warm_up_left = seconds * warm_up_share, total_seconds = 0, total_steps = 0;
    for (long count = 1, batch = 0; total_seconds < seconds; batch++) {
        shmem_barrier_all();
        double began = now_seconds();
        steps(count);
        double elapsed = from_first_rank(now_seconds() - began);
        check(count);
        if (warm_up_left <= 0) {
            total_seconds += elapsed;
            total_steps += (double)count;
        } else if (batch > 0) { /* The first batch may also have made the connection. */
            warm_up_left -= elapsed;
        }
        if (elapsed < seconds * longest_batch_share)
            count *= 2;
    }
    shmem_barrier_all();
    return total_seconds / total_steps;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double fraction)
{
    qsort(values, count, sizeof *values, compare_doubles);
    size_t place = (size_t)(fraction * (double)count);
    return values[place < count ? place : count - 1];
}
