/* Under contention, each atomic operation takes effect exactly once. */
#include "check.h"

#define ROUNDS 200

/* Every PE draws tickets from one counter; together they must hold each ticket once. */
static void tickets_are_unique(long *counter)
{
    int *holders = symmetric_zeros((size_t)pes * 2 * ROUNDS, sizeof *holders);
    long tickets[2 * ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        shmem_long_atomic_fetch_add_nbi(&tickets[ROUNDS + i], counter, 1, pes - 1);
        tickets[i] = shmem_long_atomic_fetch_inc(counter, pes - 1);
        CHECK(i == 0 || tickets[i] > tickets[i - 1]);
    }
    shmem_quiet();
    for (int i = 0; i < 2 * ROUNDS; i++) {
        CHECK(tickets[i] >= 0 && tickets[i] < pes * 2 * ROUNDS);
        shmem_int_atomic_inc(&holders[tickets[i]], 0);
    }
    shmem_barrier_all();
    for (int i = 0; me == 0 && i < pes * 2 * ROUNDS; i++)
        CHECK(holders[i] == 1);
    shmem_free(holders);
}

/* A repeated or lost update would show in the sum, and in the parity. */
static void a_flood_of_updates_adds_up(void)
{
    enum {
        UPDATES = 20 * ROUNDS
    };
    static uint32_t halves[2];
    static uint64_t parity;
    uint64_t expected_parity = 0;
    for (uint64_t i = 0; i < (uint64_t)(UPDATES / pes); i++) {
        uint64_t bits = (i + 1) * UINT64_C(0x9e3779b97f4a7c15);
        for (int pe = 0; pe < pes; pe++) {
            shmem_uint32_atomic_add(&halves[i % 2], 3, pe);
            shmem_uint64_atomic_xor(&parity, bits + (uint64_t)me, pe);
            expected_parity ^= bits + (uint64_t)pe;
        }
    }
    shmem_barrier_all();
    CHECK(halves[0] + halves[1] == (uint32_t)(UPDATES / pes * pes * 3));
    CHECK(parity == expected_parity);
}

static void compare_swap_has_one_winner(void)
{
    static int owners[ROUNDS];
    static int wins;
    for (int i = 0; i < ROUNDS; i++) {
        int earlier = shmem_int_atomic_compare_swap(&owners[i], 0, me + 1, i % pes);
        if (earlier == 0)
            shmem_int_atomic_inc(&wins, 0);
        CHECK(shmem_int_atomic_fetch(&owners[i], i % pes) == (earlier ? earlier : me + 1));
    }
    shmem_barrier_all();
    CHECK(me != 0 || wins == ROUNDS);
}

/* Swapping passes values around without making or losing any. */
static void swaps_conserve_values(void)
{
    static double slot;
    static double held;
    static double total;
    held = me + 0.5;
    for (int i = 0; i < ROUNDS; i++)
        held = shmem_double_atomic_swap(&slot, held, 0);
    shmem_barrier_all();
    held += slot;
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &total, &held, 1);
    CHECK(total == pes * pes / 2.0);
}

int main(void)
{
    static long global_counter;
    start();
    tickets_are_unique(&global_counter);
    tickets_are_unique(symmetric_zeros(1, sizeof(long)));
    a_flood_of_updates_adds_up();
    compare_swap_has_one_winner();
    swaps_conserve_values();
    return finish();
}
