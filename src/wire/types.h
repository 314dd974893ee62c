/* What the sources that compile both for the host and for BPF need from either. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHARED_INLINE static inline __attribute__((always_inline, unused))

#ifdef __bpf__
/* Older compilers have no ordered load or store for BPF. Its exchange is a full barrier. */
#define SHARED_LOAD(word) (*(volatile __typeof__(*(word)) *)(word))
#define SHARED_STORE(word, value) (SHARED_LOAD(word) = (value))
#define SHARED_EXCHANGE(word, value) __sync_lock_test_and_set(word, value)
#define SHARED_LOAD_ACQUIRE(word) __sync_val_compare_and_swap(word, 0, 0)
#else
#define SHARED_LOAD(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define SHARED_STORE(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)
#define SHARED_EXCHANGE(word, value) __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST)
#define SHARED_LOAD_ACQUIRE(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#endif
