/* The slow side of the biased lock: a futex mutex, and granting and revoking the bias. */
#include "base/lock.h"

#include "base/clock.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FREE,
    HELD,
    CONTENDED
};

enum {
    SPINS_BEFORE_SLEEP = 100,
    RUN_THAT_EARNS_BIAS = 128, /* Long enough to repay one membarrier. */
};

static bool bias_allowed;

/* Registering is instant while the process has one thread, and takes a grace period later. */
__attribute__((constructor)) static void register_for_barriers(void)
{
#ifndef __SANITIZE_THREAD__ /* The thread sanitizer cannot see the order that membarrier gives. */
    bias_allowed = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
#endif
}

void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns)
{
    struct timespec timeout = clock_timespec(timeout_ns);
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected,
            timeout_ns == NEVER_NS ? NULL : &timeout);
}

void futex_wake(_Atomic uint32_t *word, int sleepers)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, sleepers);
}

static bool try_mutex(struct lock *lock)
{
    uint32_t expected = FREE;
    return atomic_load_explicit(&lock->mutex, memory_order_relaxed) == FREE &&
           atomic_compare_exchange_strong(&lock->mutex, &expected, HELD);
}

static void wait_for_mutex(struct lock *lock)
{
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
        if (try_mutex(lock))
            return;
        cpu_relax();
    }
    while (atomic_exchange(&lock->mutex, CONTENDED) != FREE)
        futex_wait(&lock->mutex, CONTENDED, NEVER_NS);
}

static void unlock_mutex(struct lock *lock)
{
    if (atomic_exchange(&lock->mutex, FREE) == CONTENDED)
        futex_wake(&lock->mutex, 1);
}

/* Called with the mutex. Returns whether the favourite is out. */
static bool revoke_bias(struct lock *lock, bool wait)
{
    if (atomic_load_explicit(&lock->biased, memory_order_relaxed)) {
        atomic_store(&lock->biased, NULL);
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    }
    while (atomic_load_explicit(&lock->inside, memory_order_acquire)) {
        if (!wait)
            return false;
        futex_wait(&lock->inside, 1, NEVER_NS);
    }
    return true;
}

void lock_wake_revoker(struct lock *lock)
{
    futex_wake(&lock->inside, 1);
}

bool lock_acquire_mutex(struct lock *lock, bool wait)
{
    if (wait)
        wait_for_mutex(lock);
    else if (!try_mutex(lock))
        return false;

    if (revoke_bias(lock, wait))
        return true;
    unlock_mutex(lock);
    return false;
}

static void consider_bias(struct lock *lock)
{
    lock->run_length = lock->last_holder == &this_thread ? lock->run_length + 1 : 0;
    lock->last_holder = &this_thread;
    if (lock->run_length < RUN_THAT_EARNS_BIAS || !bias_allowed || this_thread.is_internal)
        return;
    const void *favourite = atomic_load_explicit(&lock->favourite, memory_order_relaxed);
    if (favourite && favourite != &this_thread)
        return;
    atomic_store_explicit(&lock->favourite, &this_thread, memory_order_relaxed);
    atomic_store_explicit(&lock->biased, &this_thread, memory_order_relaxed);
}

void lock_release_mutex(struct lock *lock)
{
    consider_bias(lock);
    unlock_mutex(lock);
}
