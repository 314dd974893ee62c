/* The harness's needs, met with OpenSHMEM 1.4. */
#include "api.h"

#include <string.h>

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
    report_complete();
    shmem_finalize();
}

void barrier(void)
{
    shmem_barrier_all();
}

void abort_job(void)
{
    shmem_global_exit(1);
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
