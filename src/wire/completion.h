/* How the starter of an operation learns that it is over. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Counts the unfinished operations that were given it. Zero it before the first. The engine's
 * last touch is the decrement, so its owner may free it as soon as it is done. */
struct completion {
    _Atomic unsigned pending;
};

static inline void completion_expect(struct completion *completion)
{
    atomic_fetch_add_explicit(&completion->pending, 1, memory_order_relaxed);
}

static inline void completion_signal(struct completion *completion)
{
    /* Pairs with the acquire load in completion_is_done. */
    atomic_fetch_sub_explicit(&completion->pending, 1, memory_order_release);
}

static inline bool completion_is_done(struct completion *completion)
{
    return atomic_load_explicit(&completion->pending, memory_order_acquire) == 0;
}
