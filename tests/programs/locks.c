/* Locks exclude, complete what was done under them, and are granted in order of arrival. */
#include "check.h"

#include <sched.h>

#define LOCKS 5
#define ROUNDS 20

/* Not atomic: only the lock keeps increments from being lost. */
static void increment(long *counter, int pe)
{
    shmem_long_p(counter, shmem_long_g(counter, pe) + 1, pe);
}

static void several_locks_exclude_at_once(void)
{
    static long counters[LOCKS];
    long *locks = symmetric_zeros(LOCKS, sizeof *locks);
    for (int i = 0; i < ROUNDS; i++) {
        int first = (i + me) % (LOCKS - 1);
        shmem_set_lock(&locks[first]);
        while (shmem_test_lock(&locks[first + 1]) != 0)
            continue;
        increment(&counters[first], 0);
        shmem_clear_lock(&locks[first]);
        increment(&counters[first + 1], 0);
        shmem_clear_lock(&locks[first + 1]);
    }
    shmem_barrier_all();
    long total = 0;
    for (int i = 0; i < LOCKS; i++)
        total += shmem_long_g(&counters[i], 0);
    CHECK(total == 2 * ROUNDS * pes && is_zero(locks, LOCKS * sizeof *locks));
}

static void a_held_lock_fails_the_test(void)
{
    static long lock;
    if (me == 0)
        CHECK(shmem_test_lock(&lock) == 0);
    shmem_barrier_all();
    CHECK(shmem_test_lock(&lock) == 1);
    shmem_barrier_all();
    if (me == 0)
        shmem_clear_lock(&lock);
}

/* No standard call shows that a PE has joined the queue, so this looks into the lock: its first
 * word, on one of the PEs, is the last arrival's number plus one. */
static void await_arrival(const long *lock, int pe)
{
    for (int home = 0; shmem_int_atomic_fetch((const int *)lock, home) != pe + 1;
         home = (home + 1) % pes)
        sched_yield();
}

static void arrivals_are_served_in_order(void)
{
    static long lock;
    static long served;
    static int turn;
    if (me == 0) {
        shmem_set_lock(&lock);
        for (int pe = pes - 1; pe > 0; pe--) {
            shmem_int_atomic_set(&turn, 1, pe);
            await_arrival(&lock, pe);
        }
    } else {
        shmem_int_wait_until(&turn, SHMEM_CMP_EQ, 1);
        shmem_set_lock(&lock);
    }
    CHECK(shmem_long_g(&served, 0) == (pes - me) % pes);
    increment(&served, 0);
    shmem_clear_lock(&lock);
}

int main(void)
{
    start();
    several_locks_exclude_at_once();
    a_held_lock_fails_the_test();
    arrivals_are_served_in_order();
    return finish();
}
