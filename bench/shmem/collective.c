/* Collectives over all ranks, through the active-set calls that every library has. A figure is
 * named for the bytes that a rank gives, to each peer in an all-to-all. */
#include "api.h"

#include <stdio.h>
#include <string.h>

/* A pSync array may be used again only when every rank is done with it. No rank gets more calls
 * ahead of another than there are ranks, so a ring of this many is safe. */
enum {
    MAX_RANKS = 32,
    SYNC_RING = 2 * MAX_RANKS,
    LATE_REPEATS = 3,
};

static const size_t sizes_bytes[] = {8, KIB, 64 * KIB, 4 * MIB};
static const size_t largest_bytes = 4 * MIB;

static long (*sync_ring)[SHMEM_SYNC_SIZE];
static uint64_t *source, *destination;
static double *work[2];
static size_t block_bytes, block_words;

static long *next_sync(void)
{
    static unsigned calls;
    return sync_ring[calls++ % SYNC_RING];
}

static void prepare(size_t bytes)
{
    start(2);
    require(ranks <= MAX_RANKS, "too many ranks for this benchmark");
    sync_ring = allocate_symmetric(SYNC_RING * sizeof *sync_ring);
    for (int i = 0; i < SYNC_RING; i++)
        for (int j = 0; j < SHMEM_SYNC_SIZE; j++)
            sync_ring[i][j] = SHMEM_SYNC_VALUE;
    source = allocate_symmetric(bytes * (size_t)ranks);
    destination = allocate_symmetric(bytes * (size_t)ranks);
}

static void measure_sizes(const struct options *options, void (*fill)(void), void (*steps)(long),
                          void (*check)(long))
{
    for (size_t i = 0; i < sizeof sizes_bytes / sizeof *sizes_bytes; i++) {
        block_bytes = sizes_bytes[i];
        block_words = block_bytes / sizeof *source;
        fill();
        double mean = time_steps(options->seconds, steps, check);
        char name[32];
        snprintf(name, sizeof name, "%zu", block_bytes);
        if (me == 0)
            report(name, mean);
    }
    finish();
}

static void barriers(long count)
{
    for (long i = 0; i < count; i++)
        shmem_barrier_all();
}

/* A put before a barrier must be there after it. */
static void check_barrier(long count)
{
    static uint64_t turn;
    (void)count;
    shmem_uint64_p(destination, ++turn, (me + 1) % ranks);
    shmem_barrier_all();
    require(*destination == turn, "a rank left the barrier early");
}

static void time_barrier(const struct options *options)
{
    prepare(sizeof *source);
    double mean = time_steps(options->seconds, barriers, check_barrier);
    if (me == 0)
        report("mean", mean);
    finish();
}

/* The root moves on each time, so that a call must arrive before the next can start. */
static void broadcasts(long count)
{
    for (long i = 0; i < count; i++)
        shmem_broadcast64(destination, source, block_words, (int)(i % ranks), 0, 0, ranks,
                          next_sync());
}

static void check_broadcast(long count)
{
    int last_root = (int)((count - 1) % ranks);
    if (me != last_root)
        require_pattern(destination, block_bytes, (uint64_t)last_root);
    memset(destination, 0, block_bytes);
}

static void fill_broadcast(void)
{
    fill_pattern(source, block_bytes, (uint64_t)me);
}

static void broadcast(const struct options *options)
{
    prepare(largest_bytes);
    measure_sizes(options, fill_broadcast, broadcasts, check_broadcast);
}

static void sums(long count)
{
    for (long i = 0; i < count; i++)
        shmem_double_sum_to_all((double *)destination, (double *)source, (int)block_words, 0, 0,
                                ranks, work[i % 2], next_sync());
}

static void check_sum(long count)
{
    (void)count;
    for (size_t i = 0; i < block_words; i++)
        require(((double *)destination)[i] == ((double)i + (ranks + 1) / 2.0) * ranks,
                "the sum is wrong");
    memset(destination, 0, block_bytes);
}

static void fill_sum(void)
{
    for (size_t i = 0; i < block_words; i++)
        ((double *)source)[i] = (double)i + me + 1;
}

static void sum(const struct options *options)
{
    prepare(largest_bytes);
    for (int i = 0; i < 2; i++)
        work[i] = allocate_symmetric(largest_bytes);
    measure_sizes(options, fill_sum, sums, check_sum);
}

static void all_to_alls(long count)
{
    for (long i = 0; i < count; i++)
        shmem_alltoall64(destination, source, block_words, 0, 0, ranks, next_sync());
}

static uint64_t pair_seed(int from, int to)
{
    return (uint64_t)from * MAX_RANKS + (uint64_t)to;
}

static void check_all_to_all(long count)
{
    (void)count;
    for (int peer = 0; peer < ranks; peer++)
        require_pattern(destination + (size_t)peer * block_words, block_bytes, pair_seed(peer, me));
    memset(destination, 0, block_bytes * (size_t)ranks);
}

static void fill_all_to_all(void)
{
    for (int peer = 0; peer < ranks; peer++)
        fill_pattern(source + (size_t)peer * block_words, block_bytes, pair_seed(me, peer));
}

static void all_to_all(const struct options *options)
{
    prepare(largest_bytes);
    measure_sizes(options, fill_all_to_all, all_to_alls, check_all_to_all);
}

/* Rank 0 broadcasts the time while rank `late` computes, for `seconds` or until all others have
 * told it that they are served. Returns when the last of them was. The hosts must share a clock. */
static double broadcast_past(int late, double seconds, long *served)
{
    static const double settle_seconds = 0.005;
    double *sent = (double *)source, *received = (double *)destination;
    *served = 0;
    shmem_barrier_all();
    double end = now_seconds() + seconds;
    while (me == late && *(volatile long *)served < ranks - 1 && now_seconds() < end)
        continue;
    if (me == 0)
        sleep_seconds(settle_seconds);
    *sent = now_seconds();
    shmem_broadcast64(received, sent, 1, 0, 0, 0, ranks, next_sync());
    double delay = me == 0 || me == late ? 0 : now_seconds() - *received;
    if (me != late) {
        sleep_seconds(settle_seconds);
        shmem_long_atomic_inc(served, late);
    }
    double truth = from_first_rank(*sent);
    require(me == 0 || *received == truth, "the broadcast is wrong");
    return max_over_ranks(delay);
}

/* Only the library knows which ranks are inside its tree, so each is late in turn. */
static void late_rank(const struct options *options)
{
    prepare(sizeof(double));
    long *served = allocate_symmetric(sizeof *served);
    double worst = 0;
    for (int late = 1; late < ranks && worst < options->seconds / 2; late++) {
        double delays[LATE_REPEATS];
        for (int i = 0; i < LATE_REPEATS; i++)
            delays[i] = broadcast_past(late, options->seconds, served);
        double median = quantile(delays, LATE_REPEATS, 0.5);
        worst = median > worst ? median : worst;
    }
    if (me == 0)
        report("delay", worst);
    finish();
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"barrier", time_barrier},  {"broadcast", broadcast}, {"sum", sum},
        {"all-to-all", all_to_all}, {"late-rank", late_rank}, {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
