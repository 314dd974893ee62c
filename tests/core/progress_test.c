/* Hooks that threads add at the same time.
 * Labels: threads */
#include "unit.h"

#include "core/attention.h"
#include "core/progress.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    THREADS = 2,
    HOOKS_EACH = 4,
    ROUNDS = 300,
    SPINS_BEFORE_YIELDING = 2000,
};

static _Atomic int arrivals;
static int calls;

static bool count_call(void)
{
    calls++;
    return false;
}

/* A barrier that sleeps would seldom let the threads go together. */
static void meet(int *meetings)
{
    int all = ++*meetings * THREADS;
    arrivals++;
    for (int spins = 0; arrivals < all; spins++)
        if (spins > SPINS_BEFORE_YIELDING)
            sched_yield();
}

static void *add_hooks(void *is_leader)
{
    for (int round = 0, meetings = 0; round < ROUNDS; round++) {
        meet(&meetings);
        for (int i = 0; i < HOOKS_EACH; i++)
            progress_add_hook(count_call);
        meet(&meetings);
        if (is_leader) {
            progress_round(0, false);
            progress_drop_hooks();
        }
    }
    return NULL;
}

static void no_hook_is_lost(void **state)
{
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, add_hooks, NULL), 0);
    add_hooks(state);
    pthread_join(other, NULL);
    assert_int_equal(calls, ROUNDS * THREADS * HOOKS_EACH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_hook_is_lost)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
