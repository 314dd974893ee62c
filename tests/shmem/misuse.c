/* Makes the mistake that its argument names. Without one it lists each mistake, with the call and
 * the cause that the job's last message must give. */
#include <pthread.h>
#include <shmem.h>
#include <stdio.h>
#include <string.h>

static long words[4];
static const long constant = 1;
static uint64_t signal_word;
static long *block;
static long *on_stack;
static int me;

static shmem_team_t team_of_one(void)
{
    shmem_team_t row, column;
    shmem_team_split_2d(SHMEM_TEAM_WORLD, 1, NULL, 0, &row, NULL, 0, &column);
    return row;
}

static shmem_ctx_t context_of(shmem_team_t team)
{
    shmem_ctx_t context;
    shmem_team_create_ctx(team, 0, &context);
    return context;
}

static shmem_ctx_t destroyed_context(void)
{
    shmem_ctx_t context = context_of(SHMEM_TEAM_WORLD);
    shmem_ctx_destroy(context);
    return context;
}

static shmem_team_t destroyed_team(void)
{
    shmem_team_t team = team_of_one();
    shmem_team_destroy(team);
    team_of_one(); /* It must not take the other's place. */
    return team;
}

static void *enter_barrier(void *unused)
{
    shmem_barrier_all();
    return unused;
}

/* PE 1 stays away, so neither barrier can end. */
static void enter_two_barriers(void)
{
    pthread_t thread;
    if (me == 1)
        shmem_long_wait_until(words, SHMEM_CMP_NE, 0);
    pthread_create(&thread, NULL, enter_barrier, NULL);
    enter_barrier(NULL);
}

/* X(name, message, mistake) */
/* clang-format off */
#define EARLY_MISTAKES(X) \
    X(early_put, "shmem_long_p: called before shmem_init", shmem_long_p(words, 1, 0)) \
    X(early_rank, "shmem_my_pe: called before shmem_init", shmem_my_pe()) \
    X(early_malloc, "shmem_malloc: called before shmem_init", shmem_malloc(8)) \
    X(early_barrier, "shmem_barrier_all: called before shmem_init", shmem_barrier_all()) \
    X(early_finalize, "shmem_finalize: called before shmem_init", shmem_finalize()) \
    X(thread_level, "shmem_init_thread: requested is 9", shmem_init_thread(9, &me))

#define MISTAKES(X) \
    X(late_get, "shmem_long_g: called after shmem_finalize", \
      (shmem_finalize(), shmem_long_g(words, 0))) \
    X(high_pe, "shmem_long_p: PE 2 does not exist", shmem_long_p(words, 1, 2)) \
    X(negative_pe, "shmem_getmem: PE -1 does not exist", shmem_getmem(words, block, 8, -1)) \
    X(empty_put_pe, "shmem_putmem: PE 7 does not exist", shmem_putmem(NULL, NULL, 0, 7)) \
    X(quiet_pe, "shmem_pe_quiet: PE -1 does not exist", shmem_pe_quiet(&(int){-1}, 1)) \
    X(team_pe, "shmem_ctx_long_p: PE 1 does not exist; the PEs of the context's team", \
      shmem_ctx_long_p(context_of(team_of_one()), words, 1, 1)) \
    X(stack_put, "shmem_long_put: address .* is not symmetric", \
      shmem_long_put(on_stack, words, 1, 0)) \
    X(stack_wait, "shmem_long_wait_until: address .* is not symmetric", \
      shmem_long_wait_until(on_stack, SHMEM_CMP_EQ, 1)) \
    X(null_get, "shmem_long_g: address .* is not symmetric", shmem_long_g(NULL, 0)) \
    X(null_source, "shmem_putmem: source is NULL", shmem_putmem(block, NULL, 8, 0)) \
    X(constant_put, "shmem_long_p: address .* is a constant", \
      shmem_long_p((long *)&constant, 2, 0)) \
    X(long_put, "shmem_putmem: .* run past the end", shmem_putmem(block, words, 1 << 30, 0)) \
    X(long_stride, "shmem_long_iget: .* run past the end", \
      shmem_long_iget(words, block, 1, 1 << 30, 2, 0)) \
    X(wrapped_count, "shmem_long_get: the size in bytes overflows", \
      shmem_long_get(words, block, SIZE_MAX / 8 + 2, 0)) \
    X(wrapped_stride, "shmem_long_iput: the size in bytes overflows", \
      shmem_long_iput(block, words, PTRDIFF_MAX / 4 + 2, 1, 2, 0)) \
    X(short_stride, "shmem_long_ibput: the strides are dst 1 and sst 2", \
      shmem_long_ibput(block, words, 1, 2, 2, 2, 0)) \
    X(misaligned, "shmem_long_atomic_inc: address .* is misaligned", \
      shmem_long_atomic_inc((long *)((int *)block + 1), 0)) \
    X(comparison, "shmem_long_test: cmp is 0", shmem_long_test(words, 0, 0)) \
    X(signal_operator, "shmem_put64_signal: sig_op is 5", \
      shmem_put64_signal(block, words, 1, &signal_word, 1, 5, 0)) \
    X(invalid_context, "shmem_ctx_long_g: the context is SHMEM_CTX_INVALID", \
      shmem_ctx_long_g(SHMEM_CTX_INVALID, words, 0)) \
    X(stale_context, "shmem_ctx_long_p: the context has been destroyed", \
      shmem_ctx_long_p(destroyed_context(), words, 1, 0)) \
    X(stale_team, "shmem_team_sync: the team has been destroyed", \
      shmem_team_sync(destroyed_team())) \
    X(wild_team, "shmem_team_n_pes: the team .* is not one that a split gave", \
      shmem_team_n_pes((shmem_team_t)on_stack)) \
    X(shared_team, "two threads are in collectives on the same team", enter_two_barriers()) \
    X(destroy_world, "shmem_team_destroy: a predefined team", \
      shmem_team_destroy(SHMEM_TEAM_WORLD)) \
    X(double_free, "shmem_free: .* is not a block", (shmem_free(block), shmem_free(block))) \
    X(inner_realloc, "shmem_realloc: .* is not a block", shmem_realloc(block + 1, 8)) \
    X(unequal_sizes, "shmem_malloc: the PEs ask for different sizes, from 8 to 16777224", \
      shmem_malloc(8 + ((size_t)me << 24))) \
    X(unequal_blocks, "shmem_free: the PEs name different blocks", \
      { long *other = shmem_malloc(8); shmem_free(me ? block : other); }) \
    X(unheld_lock, "shmem_clear_lock: this PE does not hold", shmem_clear_lock(words)) \
    X(garbage_lock, "shmem_set_lock: the lock is corrupt", \
      (words[0] = -1, shmem_set_lock(words))) \
    X(root, "shmem_long_broadcast: PE_root is 2", \
      shmem_long_broadcast(SHMEM_TEAM_WORLD, block, words, 1, 2)) \
    X(exchange_stride, "shmem_long_alltoalls: the strides are dst 0", \
      shmem_long_alltoalls(SHMEM_TEAM_WORLD, block, words, 0, 1, 1)) \
    X(wide_set, "shmem_barrier: .* are not an active set", shmem_barrier(0, 1, 2, words)) \
    X(foreign_set, "shmem_barrier: this PE is not in the active set", \
      shmem_barrier(1 - me, 0, 1, words)) \
    X(negative_count, "shmem_long_sum_to_all: nreduce is -1", \
      shmem_long_sum_to_all(block, block, -1, 0, 0, 2, words, words))
/* clang-format on */

#define LIST(name, message, ...) puts(#name " " message);
#define MAKE(name, message, ...)                                                                   \
    if (strcmp(argv[1], #name) == 0) {                                                             \
        __VA_ARGS__;                                                                               \
    }

int main(int argc, char **argv)
{
    if (argc < 2) {
        EARLY_MISTAKES(LIST)
        MISTAKES(LIST)
        return 0;
    }
    long local = 0;
    EARLY_MISTAKES(MAKE)
    shmem_init();
    me = shmem_my_pe();
    block = shmem_calloc(4, sizeof *block);
    on_stack = &local;
    MISTAKES(MAKE)
    on_stack = NULL;
    return 0;
}
