/* Makes the mistake that its argument names. Without one it lists each mistake, with what the job's
 * last message must say. */
#include <mpi.h>
#include <shmem.h>
#include <sinew/dsm.h>
#include <stdio.h>
#include <string.h>

enum {
    BYTES = 80000
};

static char *block;
static sinew_dsm_lock_t *lock;
static double not_shared;

static void lock_many(void)
{
    for (size_t i = 0; i < BYTES / sizeof *lock; i++)
        sinew_dsm_trylock(&lock[i]);
}

static void lock_garbage(void)
{
    if (shmem_my_pe() == 0)
        memset(lock, -1, sizeof *lock);
    sinew_dsm_barrier();
    sinew_dsm_lock(lock);
}

#define MISTAKES(X)                                                                                \
    X(sizes, "sinew_dsm_alloc: another rank .* different arguments",                               \
      sinew_dsm_alloc(1 + (size_t)shmem_my_pe()))                                                  \
    X(calls, "sinew_dsm_(barrier|free): another rank made a different collective call",            \
      shmem_my_pe() ? sinew_dsm_barrier() : sinew_dsm_free(NULL))                                  \
    X(counts, "sinew_dsm_max: another rank .* different arguments",                                \
      sinew_dsm_max((double *)block, 1 + (size_t)shmem_my_pe()))                                   \
    X(inside, "sinew_dsm_free: .* is not an address that sinew_dsm_alloc returned",                \
      sinew_dsm_free(block + 1))                                                                   \
    X(twice, "sinew_dsm_free: the block .* is not in distributed shared memory",                   \
      (sinew_dsm_free(block), sinew_dsm_free(block)))                                              \
    X(outside, "sinew_dsm_dot: y at .* is not in distributed shared memory",                       \
      sinew_dsm_dot((double *)block, &not_shared, 1))                                              \
    X(past, "sinew_dsm_prefetch: .* runs past the end", sinew_dsm_prefetch(block + 1, BYTES))      \
    X(count, "sinew_dsm_sum: a count of .* is too large", sinew_dsm_sum((double *)block, -1))      \
    X(rank, "sinew_dsm_slice: there is no rank 2", sinew_dsm_slice(block, 2, &(size_t){0}))        \
    X(unheld, "sinew_dsm_unlock: this thread does not hold", sinew_dsm_unlock(lock))               \
    X(held, "sinew_dsm_lock: this thread holds", (sinew_dsm_lock(lock), sinew_dsm_lock(lock)))     \
    X(many, "sinew_dsm_trylock: a rank may hold or wait for at most", lock_many())                 \
    X(garbage, "sinew_dsm_lock: the lock is corrupt", lock_garbage())                              \
    X(late_call, "sinew_dsm_barrier: call this after", (shmem_finalize(), sinew_dsm_barrier()))    \
    X(late_load, "distributed shared memory at .* was used after",                                 \
      (shmem_finalize(), putchar(*block)))                                                         \
    X(window, "MPI_Win_create: .*base is distributed shared memory",                               \
      (MPI_Init(NULL, NULL),                                                                       \
       MPI_Win_create(block, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &(MPI_Win){0})))

int main(int argc, char **argv)
{
    if (argc < 2) {
#define X(name, message, action) puts(#name " " message);
        MISTAKES(X)
#undef X
        return 0;
    }
    if (strcmp(argv[1], "early") == 0)
        sinew_dsm_alloc(1);
    shmem_init();
    lock = (void *)(block = sinew_dsm_alloc(BYTES));
#define X(name, message, action)                                                                   \
    if (strcmp(argv[1], #name) == 0)                                                               \
        (void)(action);
    MISTAKES(X)
#undef X
    shmem_finalize();
    return 0;
}
