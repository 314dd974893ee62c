/* Atomic operations on 4- and 8-byte words. Shared memory, the host's receiver and the reflex all
 * compile this one source, so a job is one atomic domain. */
#pragma once

#include "wire/types.h"

enum atomic_kind {
    ATOMIC_LOAD,
    ATOMIC_SWAP,
    ATOMIC_COMPARE_SWAP,
    ATOMIC_ADD,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_KINDS,
};

/* A 4-byte operation uses the low half of each value. Floating point travels as its bits. */
struct atomic {
    uint32_t kind;  /* An enum atomic_kind. */
    uint32_t width; /* 4 or 8. */
    uint64_t operand;
    uint64_t expected; /* For ATOMIC_COMPARE_SWAP. */
};

#define ATOMIC_DEFINE_APPLY(name, word_t)                                                          \
    SHARED_INLINE word_t name(word_t *word, uint32_t kind, word_t operand, word_t expected)        \
    {                                                                                              \
        switch (kind) {                                                                            \
        case ATOMIC_SWAP:                                                                          \
            return SHARED_EXCHANGE(word, operand);                                                 \
        case ATOMIC_COMPARE_SWAP:                                                                  \
            return __sync_val_compare_and_swap(word, expected, operand);                           \
        case ATOMIC_ADD:                                                                           \
            return __sync_fetch_and_add(word, operand);                                            \
        case ATOMIC_AND:                                                                           \
            return __sync_fetch_and_and(word, operand);                                            \
        case ATOMIC_OR:                                                                            \
            return __sync_fetch_and_or(word, operand);                                             \
        case ATOMIC_XOR:                                                                           \
            return __sync_fetch_and_xor(word, operand);                                            \
        default:                                                                                   \
            return SHARED_LOAD_ACQUIRE(word);                                                      \
        }                                                                                          \
    }

ATOMIC_DEFINE_APPLY(atomic_apply_32, uint32_t)
ATOMIC_DEFINE_APPLY(atomic_apply_64, uint64_t)

/* Returns the word's earlier value. The word is aligned to its width. */
SHARED_INLINE uint64_t atomic_apply(void *word, struct atomic atomic)
{
    if (atomic.width == sizeof(uint32_t))
        return atomic_apply_32(word, atomic.kind, (uint32_t)atomic.operand,
                               (uint32_t)atomic.expected);
    return atomic_apply_64(word, atomic.kind, atomic.operand, atomic.expected);
}
