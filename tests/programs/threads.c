/* Threads share the default context and a lock, and each has a context and a team of its own. */
#include "check.h"

#include <pthread.h>
#include <sched.h>

#define THREADS 3
#define ROUNDS 30
#define RUN 3000
#define LOCK_ROUNDS 5
#define BULK_BYTES 100000

static struct worker {
    pthread_t thread;
    shmem_team_t team;
    size_t index;
    uint64_t arrived;
    long sum;
    long counted;
    int table[RUN];
    char outgoing[BULK_BYTES];
    char inbox[BULK_BYTES];
} workers[THREADS];

static long tickets;
static long lock;
static long guarded;

static void exchange_in_own_context(struct worker *worker)
{
    shmem_ctx_t context;
    CHECK(shmem_team_create_ctx(worker->team, SHMEM_CTX_PRIVATE, &context) == 0);
    fill(worker->outgoing, BULK_BYTES, worker->index + (size_t)me);
    shmem_ctx_putmem_signal_nbi(context, worker->inbox, worker->outgoing, BULK_BYTES,
                                &worker->arrived, 1, SHMEM_SIGNAL_SET, right);
    shmem_signal_wait_until(&worker->arrived, SHMEM_CMP_EQ, 1);
    CHECK(is_filled(worker->inbox, BULK_BYTES, worker->index + (size_t)left));
    shmem_ctx_destroy(context);
}

/* Long runs of small writes, of which the last is followed by no call. */
static void stream_in_own_context(struct worker *worker)
{
    shmem_ctx_t context;
    CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) == 0);
    for (int i = 0; i < RUN; i++) {
        shmem_ctx_int_p(context, &worker->table[i], i + me, right);
        shmem_ctx_long_atomic_add(context, &worker->counted, 1, right);
    }
    shmem_ctx_fence(context);
    CHECK(shmem_ctx_long_atomic_fetch(context, &worker->counted, right) == RUN);
    for (int i = 0; i < RUN; i++)
        shmem_ctx_long_atomic_add(context, &worker->counted, 1, right);
    while (__atomic_load_n(&worker->counted, __ATOMIC_ACQUIRE) != 2L * RUN)
        sched_yield();
    for (int i = 0; i < RUN; i++)
        CHECK(worker->table[i] == i + left);
    shmem_ctx_destroy(context);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    exchange_in_own_context(worker);
    stream_in_own_context(worker);
    for (int i = 0; i < ROUNDS; i++) {
        shmem_long_atomic_inc(&tickets, right);
        worker->sum += shmem_long_atomic_fetch_inc(&tickets, left) >= 0;
    }
    for (int i = 0; i < LOCK_ROUNDS; i++) {
        shmem_set_lock(&lock);
        shmem_long_p(&guarded, shmem_long_g(&guarded, 0) + 1, 0);
        shmem_clear_lock(&lock);
    }
    worker->sum += (long)worker->index;
    shmem_long_sum_reduce(worker->team, &worker->sum, &worker->sum, 1);
    CHECK(worker->sum == pes * (ROUNDS + (long)worker->index));
    return NULL;
}

int main(void)
{
    int provided;
    CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0 &&
          provided == SHMEM_THREAD_MULTIPLE);
    start();
    for (size_t i = 0; i < THREADS; i++) {
        workers[i].index = i;
        CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &workers[i].team) ==
              0);
    }
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_join(workers[i].thread, NULL) == 0);
    shmem_barrier_all();
    CHECK(tickets == 2 * THREADS * ROUNDS);
    CHECK(shmem_long_g(&guarded, 0) == pes * THREADS * LOCK_ROUNDS);
    shmem_finalize();
    return finish();
}
