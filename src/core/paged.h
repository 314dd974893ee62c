/* Paged memory: the range of distributed shared memory, while touching it may need the network. A
 * thread that touched it under one of the engine's locks would wait for itself, and system calls
 * fail on it. So such a buffer goes through a private copy, which the program's thread makes. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Set once, `base` first, before the program has any address in the range. */
struct paged {
    _Atomic uintptr_t base;
    _Atomic size_t bytes;
};

extern INTERNAL struct paged paged;

ALWAYS_INLINE bool is_paged(const void *memory)
{
    size_t bytes = atomic_load_explicit(&paged.bytes, memory_order_acquire);
    return UNLIKELY((uintptr_t)memory - atomic_load_explicit(&paged.base, memory_order_relaxed) <
                    bytes);
}

/* Whether any of the addresses from `start` up to `end` is. */
static inline bool has_paged_part(uintptr_t start, uintptr_t end)
{
    size_t bytes = atomic_load_explicit(&paged.bytes, memory_order_acquire);
    uintptr_t base = atomic_load_explicit(&paged.base, memory_order_relaxed);
    return bytes > 0 && start < base + bytes && end > base;
}

/* For a call that makes no copy, after the name of the argument. */
#define PAGED_REFUSAL "is distributed shared memory, which this call cannot use; give it a copy"
