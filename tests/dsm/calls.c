/* Each call of <sinew/dsm.h> after shmem_init, on any number of ranks and any path. */
#include "../programs/check.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sinew/dsm.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ELEMENTS = 30011,
    LOCKS = 40,
    MOST_BLOCKS = 64,
};

static void *shared_zeros(size_t bytes)
{
    void *block = sinew_dsm_alloc(bytes);
    CHECK(block);
    return block;
}

static void require_same_everywhere(size_t value)
{
    static size_t mine, least, greatest;
    mine = value;
    shmem_size_min_reduce(SHMEM_TEAM_WORLD, &least, &mine, 1);
    shmem_size_max_reduce(SHMEM_TEAM_WORLD, &greatest, &mine, 1);
    CHECK(least == greatest);
}

static void blocks_are_zero_at_one_address_even_when_reused(void)
{
    static const size_t sizes[] = {1, 4097, 300000, 300000, 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *block = shared_zeros(sizes[i]);
        require_same_everywhere((size_t)block);
        CHECK(block[0] == 0 && memcmp(block, block + 1, sizes[i] - 1) == 0);
        sinew_dsm_barrier();

        char *next = block;
        for (int rank = 0; rank < pes; rank++) {
            size_t bytes;
            CHECK(sinew_dsm_slice(block, rank, &bytes) == next);
            if (rank == left)
                memset(next, 1, bytes);
            next += bytes;
        }
        CHECK(next == block + sizes[i]);
        sinew_dsm_free(block);
    }
    CHECK(!sinew_dsm_alloc(0));
    sinew_dsm_free(NULL);
}

static void running_out_gives_null_everywhere(void)
{
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    errno = 0;
    CHECK(!sinew_dsm_alloc(SIZE_MAX) && errno == ENOMEM);
    CHECK(!sinew_dsm_alloc(memory * (size_t)pes));

    char *blocks[MOST_BLOCKS];
    size_t count = 0;
    while (count < MOST_BLOCKS && (blocks[count] = sinew_dsm_alloc(memory / 8)))
        count++;
    CHECK(count > 0 && count < MOST_BLOCKS);
    require_same_everywhere(count);
    while (count > 0)
        sinew_dsm_free(blocks[--count]);
    sinew_dsm_free(shared_zeros(memory / 8));
}

static void pointers_lead_to_the_same_place_under_a_lock(void)
{
    struct node {
        struct node *next;
        int rank;
    } *nodes = shared_zeros((size_t)pes * sizeof *nodes);
    struct {
        sinew_dsm_lock_t lock;
        struct node *first;
    } *list = shared_zeros(sizeof *list);
    sinew_dsm_lock(&list->lock);
    nodes[me] = (struct node){list->first, me};
    list->first = &nodes[me];
    sinew_dsm_unlock(&list->lock);
    sinew_dsm_barrier();
    int sum = 0;
    for (const struct node *node = list->first; node; node = node->next)
        sum += node->rank + 1;
    CHECK(sum == pes * (pes + 1) / 2);
    sinew_dsm_free(list);
    sinew_dsm_free(nodes);
}

static void held_locks_cannot_be_taken(void)
{
    sinew_dsm_lock_t *locks = shared_zeros((size_t)pes * LOCKS * sizeof *locks);
    for (int i = 0; i < LOCKS; i++)
        CHECK(sinew_dsm_trylock(&locks[me * LOCKS + i]) == 0);
    sinew_dsm_barrier();
    CHECK(sinew_dsm_trylock(&locks[right * LOCKS]) == 1);
    sinew_dsm_barrier();
    for (int i = 0; i < LOCKS; i++)
        sinew_dsm_unlock(&locks[me * LOCKS + i]);
    sinew_dsm_barrier();
    CHECK(sinew_dsm_trylock(&locks[right * LOCKS]) == 0);
    sinew_dsm_unlock(&locks[right * LOCKS]);
    sinew_dsm_free(locks);
}

/* First over other data, and then over a copy that was fetched while the lock was held. */
static void a_lock_may_be_zeroed_just_before_its_use(void)
{
    size_t bytes;
    void *block = shared_zeros((size_t)pes * (size_t)sysconf(_SC_PAGESIZE));
    sinew_dsm_lock_t *lock = sinew_dsm_slice(block, right, &bytes);
    int *counter = (int *)(lock + 1);
    memset(lock, 0x55, sizeof *lock);
    sinew_dsm_barrier();
    memset(lock, 0, sizeof *lock);
    CHECK(sinew_dsm_trylock(lock) == 0);
    sinew_dsm_barrier();
    int *own = (int *)sinew_dsm_slice(block, me, &bytes) + 1;
    *own = 1;
    sinew_dsm_barrier();
    CHECK(*counter == 1);
    sinew_dsm_unlock(lock);

    memset(lock, 0, sizeof *lock);
    sinew_dsm_lock(lock);
    sinew_dsm_barrier();
    CHECK(sinew_dsm_trylock((sinew_dsm_lock_t *)own - 1) == 1);
    sinew_dsm_barrier();
    sinew_dsm_unlock(lock);
    sinew_dsm_free(block);
}

/* Small whole numbers, so that sums are exact in any order. */
static int element(size_t i)
{
    return i == ELEMENTS / 3 ? -40 : i == ELEMENTS - 2 ? 50 : (int)(i * i % 13) - 5;
}

static void reduce_range(const double *x, const float *xf, size_t first, size_t other, size_t count)
{
    double sum = 0, dot = 0, least = INFINITY, greatest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        sum += element(first + i);
        dot += element(first + i) * element(other + i);
        least = fmin(least, element(first + i));
        greatest = fmax(greatest, element(first + i));
    }
    CHECK(sinew_dsm_sum(x + first, count) == sum && sinew_dsm_sumf(xf + first, count) == sum);
    CHECK(sinew_dsm_min(x + first, count) == least && sinew_dsm_minf(xf + first, count) == least);
    CHECK(sinew_dsm_max(x + first, count) == greatest);
    CHECK(sinew_dsm_maxf(xf + first, count) == greatest);
    CHECK(sinew_dsm_dot(x + first, x + other, count) == dot);
    CHECK(sinew_dsm_dotf(xf + first, xf + other, count) == dot);
}

static void reductions_see_earlier_writes_and_move_no_pages(void)
{
    double *x = shared_zeros(ELEMENTS * sizeof *x);
    float *xf = shared_zeros(ELEMENTS * sizeof *xf);
    for (size_t i = (size_t)me; i < ELEMENTS; i += (size_t)pes)
        x[i] = xf[i] = (float)element(i);
    CHECK(sinew_dsm_max(x, ELEMENTS) == 50);
    struct sinew_dsm_counters before, after;
    sinew_dsm_count(&before);
    reduce_range(x, xf, 0, 0, ELEMENTS);
    reduce_range(x, xf, 777, 777, 1);
    reduce_range(x, xf, 5, 5, 0);
    sinew_dsm_count(&after);
    CHECK(after.faults == before.faults);
    reduce_range(x, xf, 1, ELEMENTS / 2, ELEMENTS / 2);

    /* A late write to another's page, after reductions that saw none. */
    for (int round = 1; round <= 3; round++) {
        CHECK(sinew_dsm_min(x, ELEMENTS) == sinew_dsm_min(x, ELEMENTS));
        if (me == pes - 1) {
            usleep(2000);
            x[0] = -100 * round;
        }
        CHECK(sinew_dsm_min(x, ELEMENTS) == -100 * round);
    }
    if (me == 0)
        x[ELEMENTS - 1] = NAN;
    CHECK(isnan(sinew_dsm_min(x, ELEMENTS)) && isnan(sinew_dsm_sum(x, ELEMENTS)));
    sinew_dsm_free(xf);
    sinew_dsm_free(x);
}

static void one_sided_calls_take_shared_buffers(void)
{
    size_t bytes = 100000;
    char *symmetric = symmetric_zeros(bytes, 1);
    char *block = shared_zeros(3 * (size_t)pes * bytes);
    char *mine = block + 3 * (size_t)left * bytes;
    memset(block + 3 * (size_t)me * bytes, me + 1, bytes);
    sinew_dsm_barrier();
    shmem_putmem_nbi(symmetric, mine, bytes, right);
    shmem_barrier_all();
    shmem_getmem(mine + bytes, symmetric, bytes, right);
    CHECK(mine[0] == left + 1 && memcmp(mine, mine + bytes, bytes) == 0);
    int *fetched = (int *)(mine + 3 * bytes) - 1;
    shmem_int_atomic_fetch_nbi(fetched, (int *)symmetric, right);
    shmem_quiet();
    CHECK(memcmp(fetched, mine, sizeof *fetched) == 0);
    sinew_dsm_free(block);
    shmem_free(symmetric);
}

static void a_system_call_gets_the_bytes_or_fails(void)
{
    size_t bytes;
    char *block = shared_zeros((size_t)pes * MIB);
    *(char *)sinew_dsm_slice(block, me, &bytes) = (char)(me + 1);
    sinew_dsm_barrier();
    int ends[2];
    volatile char *absent = sinew_dsm_slice(block, left, &bytes);
    CHECK(pipe(ends) == 0);
    if (write(ends[1], (char *)absent, 1) != 1) {
        CHECK(errno == EFAULT && *absent == left + 1);
        CHECK(write(ends[1], (char *)absent, 1) == 1);
    }
    char byte;
    CHECK(read(ends[0], &byte, 1) == 1 && byte == left + 1);
    close(ends[0]);
    close(ends[1]);
    sinew_dsm_free(block);
}

static void a_forked_child_does_not_have_it(void)
{
    volatile char *block = shared_zeros(1);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, _exit);
        _exit(*block);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == SIGSEGV);
    sinew_dsm_free((void *)block);
}

int main(void)
{
    setenv("SINEW_REFLEX_MEMORY", "16M", 1); /* The reflex's memory is committed when allocated. */
    start();
    blocks_are_zero_at_one_address_even_when_reused();
    running_out_gives_null_everywhere();
    pointers_lead_to_the_same_place_under_a_lock();
    held_locks_cannot_be_taken();
    a_lock_may_be_zeroed_just_before_its_use();
    reductions_see_earlier_writes_and_move_no_pages();
    one_sided_calls_take_shared_buffers();
    a_system_call_gets_the_bytes_or_fails();
    a_forked_child_does_not_have_it();
    return finish();
}
