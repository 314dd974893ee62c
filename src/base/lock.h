/* A mutex that costs its usual owner no atomic instruction.
 *
 * Most of the library's state is used by one thread of the program and, now and then, by the
 * progress thread. After a run of acquisitions by one thread the lock is biased to it: that
 * thread then enters with plain loads and stores. Any other thread takes the mutex and revokes
 * the bias, paying for both sides with membarrier(2). Internal threads never get the bias. A
 * zeroed lock is unlocked. */
#pragma once

#include "base/thread.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct lock {
    _Atomic uint32_t mutex;       /* 0 free, 1 held, 2 held with sleepers. */
    _Atomic(const void *) biased; /* The favourite, while the bias holds. Set under the mutex. */
    _Atomic uint32_t inside;      /* The favourite is in, without the mutex. Only it writes. */

    /* A lock has one favourite for life, so `inside` has one writer. Set under the mutex. */
    _Atomic(const void *) favourite;

    /* Guarded by the mutex. */
    const void *last_holder;
    uint32_t run_length;
};

bool lock_acquire_mutex(struct lock *lock, bool wait);
void lock_release_mutex(struct lock *lock);
void lock_wake_revoker(struct lock *lock);

ALWAYS_INLINE void lock_leave_biased(struct lock *lock)
{
    /* Pairs with the acquire load of `inside` in revoke_bias. */
    atomic_store_explicit(&lock->inside, 0, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(!atomic_load_explicit(&lock->biased, memory_order_relaxed)))
        lock_wake_revoker(lock);
}

ALWAYS_INLINE bool lock_enter_biased(struct lock *lock)
{
    if (atomic_load_explicit(&lock->biased, memory_order_relaxed) != &this_thread)
        return false;
    atomic_store_explicit(&lock->inside, 1, memory_order_relaxed);
    /* The membarrier in revoke_bias makes this a full fence when it matters. */
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(atomic_load_explicit(&lock->biased, memory_order_relaxed) == &this_thread))
        return true;
    lock_leave_biased(lock);
    return false;
}

ALWAYS_INLINE void lock_acquire(struct lock *lock)
{
    if (!lock_enter_biased(lock))
        lock_acquire_mutex(lock, true);
}

/* Returns false instead of waiting for a holder. */
ALWAYS_INLINE bool lock_try(struct lock *lock)
{
    return lock_enter_biased(lock) || lock_acquire_mutex(lock, false);
}

ALWAYS_INLINE void lock_release(struct lock *lock)
{
    if (atomic_load_explicit(&lock->favourite, memory_order_relaxed) == &this_thread &&
        atomic_load_explicit(&lock->inside, memory_order_relaxed))
        lock_leave_biased(lock);
    else
        lock_release_mutex(lock);
}

/* Sleeps while *word is `expected`, for at most timeout_ns (NEVER_NS for no limit). */
void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns);
void futex_wake(_Atomic uint32_t *word, int sleepers);
