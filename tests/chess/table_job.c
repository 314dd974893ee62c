/* All ranks see one transposition table, and a torn entry is never taken for a whole one. */
#include "basics.h"
#include "table.h"

#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEEP = 20,
    KEYS_OF_A_RANK = 8,
    RIVAL_KEYS = 16,
    NEAR_ROUNDS = 1000000,
    FAR_ROUNDS = 1000,
};

static struct finding finding_for(uint64_t key)
{
    uint64_t bits = scramble(key);
    return (struct finding){(int16_t)bits, (move_t)(bits >> 16), DEEP, EXACT};
}

static bool is_right(struct finding found, uint64_t key)
{
    struct finding expected = finding_for(key);
    return memcmp(&found, &expected, sizeof found) == 0;
}

static void require(bool holds, const char *claim)
{
    if (!holds) {
        fprintf(stderr, "rank %d: it is false that %s\n", shmem_my_pe(), claim);
        shmem_global_exit(EXIT_FAILURE);
    }
}

static void check_sharing(void)
{
    int keys = KEYS_OF_A_RANK * shmem_n_pes();
    for (int i = shmem_my_pe(); i < keys; i += shmem_n_pes())
        table_write(scramble(i), finding_for(scramble(i)));
    shmem_barrier_all();
    for (int i = 0; i < keys; i++)
        require(is_right(table_read(scramble(i), DEEP), scramble(i)), "every write can be read");
    shmem_barrier_all();
    table_clear();
    for (int i = 0; i < keys; i++)
        require(table_read(scramble(i), DEEP).bound == NO_BOUND, "a cleared table is empty");
}

/* Small keys all belong to the first bucket of rank 0. */
static void check_tearing(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        uint64_t dice = scramble((uint64_t)round * shmem_n_pes() + shmem_my_pe());
        uint64_t written = 1 + dice % RIVAL_KEYS, read = 1 + (dice >> 32) % RIVAL_KEYS;
        table_write(written, finding_for(written));
        struct finding found = table_read(read, DEEP + 1);
        require(found.bound == NO_BOUND || is_right(found, read), "a finding belongs to its key");
    }
}

int main(void)
{
    static int probe;
    shmem_init();
    require(table_resize(1), "there is memory");
    check_sharing();
    shmem_barrier_all();
    check_tearing(shmem_ptr(&probe, 0) ? NEAR_ROUNDS : FAR_ROUNDS);
    shmem_finalize();
    return EXIT_SUCCESS;
}
