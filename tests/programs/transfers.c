/* Puts and gets of sizes from nothing to megabytes, at odd addresses, blocking and not. */
#include "check.h"

#define LARGEST (2 * MIB + 13)
#define GUARD 16

static const size_t sizes[] = {1,   2,    3,    4,    7,    8,    9,     16,    63,
                               255, 1024, 1400, 1473, 4097, 9001, 65537, 300001};
static char global[LARGEST + 2 * GUARD];

static bool is_guarded_pattern(const char *at, size_t bytes, size_t seed)
{
    return at[-1] == 0 && is_filled(at, bytes, seed) && at[bytes] == 0;
}

/* Sends bytes to the right, then fetches them back. */
static void there_and_back(char *symmetric, char *private, size_t bytes, bool blocking)
{
    char *remote = symmetric + 1 + bytes % 7;
    char *local = private + 1 + bytes % 5;
    memset(symmetric, 0, bytes + GUARD);
    fill(local, bytes, bytes + (size_t)me);
    shmem_barrier_all();
    if (blocking) {
        shmem_putmem(remote, local, bytes, right);
    } else {
        shmem_putmem_nbi(remote, local, bytes, right);
        shmem_quiet();
    }
    memset(private, 0, bytes + GUARD); /* The source is free again. */
    shmem_barrier_all();
    CHECK(is_guarded_pattern(remote, bytes, bytes + (size_t)left));

    if (blocking) {
        shmem_getmem(local, remote, bytes, right);
    } else {
        shmem_getmem_nbi(local, remote, bytes, right);
        shmem_pe_quiet(&right, 1);
    }
    CHECK(is_guarded_pattern(local, bytes, bytes + (size_t)me));
    shmem_barrier_all();
}

static void nothing_needs_no_address(void)
{
    shmem_putmem(NULL, NULL, 0, right);
    shmem_getmem(NULL, NULL, 0, right);
    shmem_long_put_nbi(NULL, NULL, 0, right);
    shmem_get64_nbi(NULL, NULL, 0, right);
    shmem_int_iput(NULL, NULL, 1, 1, 0, right);
    shmem_int_ibget(NULL, NULL, 1, 1, 0, 5, right);
    shmem_pe_quiet(NULL, 0);
}

static void many_small_ones_to_everyone(void)
{
    enum {
        EACH = 1000
    };
    int *table = symmetric_zeros((size_t)pes * EACH, sizeof *table);
    int fetched[EACH];
    for (int i = 0; i < EACH; i++)
        for (int pe = 0; pe < pes; pe++)
            shmem_int_p(&table[i * pes + me], i * pes + me + pe, pe);
    shmem_barrier_all();
    for (int i = 0; i < pes * EACH; i++)
        CHECK(table[i] == i + me);
    for (int i = 0; i < EACH; i++)
        shmem_int_get_nbi(&fetched[i], &table[i], 1, i % pes);
    shmem_quiet();
    for (int i = 0; i < EACH; i++)
        CHECK(fetched[i] == i + i % pes);
    shmem_free(table);
}

int main(void)
{
    start();
    char *heap = symmetric_zeros(1, sizeof global);
    char *private = malloc(sizeof global);
    CHECK(private);
    nothing_needs_no_address();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        there_and_back(i % 2 ? heap : global, private, sizes[i], true);
        there_and_back(i % 2 ? global : heap, private, sizes[i], false);
    }
    there_and_back(heap, private, LARGEST, true);
    there_and_back(global, private, LARGEST, false);
    many_small_ones_to_everyone();
    free(private);
    return finish();
}
