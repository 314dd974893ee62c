/* The biased lock, as its bias is granted and revoked under contention.
 * Labels: threads */
#include "unit.h"

#include "base/clock.h"
#include "base/lock.h"

#include <pthread.h>

enum {
    VISITORS = 3,
    VISITS = 1000,
    LONG_RUN = 10000,
};

struct shared {
    struct lock lock;
    volatile long count; /* Guarded by the lock. */
    atomic_int visitors_left;
};

/* The gap between the load and the store loses a count if two threads are ever inside. */
static void count_and_release(struct shared *shared)
{
    long count = shared->count;
    cpu_relax();
    shared->count = count + 1;
    lock_release(&shared->lock);
}

/* Pauses between visits, so that the owner earns the bias again. */
static void *visit(void *argument)
{
    struct shared *shared = argument;
    struct timespec pause = clock_timespec(20 * MICROSECOND_NS);
    for (int i = 0; i < VISITS; i++) {
        if (i % 2 == 0 || !lock_try(&shared->lock))
            lock_acquire(&shared->lock);
        count_and_release(shared);
        nanosleep(&pause, NULL);
    }
    shared->visitors_left--;
    return NULL;
}

static void no_count_is_lost_under_contention(void **state)
{
    (void)state;
    struct shared shared = {.visitors_left = VISITORS};
    pthread_t visitors[VISITORS];
    for (int i = 0; i < VISITORS; i++)
        assert_int_equal(pthread_create(&visitors[i], NULL, visit, &shared), 0);
    long own = 0;
    for (; shared.visitors_left > 0; own++) {
        lock_acquire(&shared.lock);
        count_and_release(&shared);
    }
    for (int i = 0; i < VISITORS; i++)
        pthread_join(visitors[i], NULL);
    assert_int_equal(shared.count, own + VISITORS * VISITS);
}

static void *try_once(void *lock)
{
    if (!lock_try(lock))
        return NULL;
    lock_release(lock);
    return lock;
}

static void *on_another_thread(void *(*function)(void *), struct lock *lock)
{
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_create(&thread, NULL, function, lock), 0);
    pthread_join(thread, &result);
    return result;
}

static void use(struct lock *lock, int times)
{
    for (int i = 0; i < times; i++) {
        lock_acquire(lock);
        lock_release(lock);
    }
}

static void trying_fails_only_while_the_lock_is_held(void **state)
{
    (void)state;
    struct lock lock = {0};
    for (int run = 0; run <= LONG_RUN; run += LONG_RUN) { /* Without the bias, then with it. */
        use(&lock, run);
        lock_acquire(&lock);
        assert_null(on_another_thread(try_once, &lock));
        assert_null(on_another_thread(try_once, &lock));
        lock_release(&lock);
        assert_non_null(on_another_thread(try_once, &lock));
    }
}

static void *use_without_favour(void *lock)
{
    this_thread.is_internal = true;
    use(lock, LONG_RUN);
    return NULL;
}

static void a_thread_can_decline_the_bias(void **state)
{
    (void)state;
    struct lock lock = {0};
    on_another_thread(use_without_favour, &lock);
    assert_null(atomic_load(&lock.favourite));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_count_is_lost_under_contention),
        cmocka_unit_test(trying_fails_only_while_the_lock_is_held),
        cmocka_unit_test(a_thread_can_decline_the_bias),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
