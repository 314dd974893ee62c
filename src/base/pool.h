/* A free list of equal blocks, so that a steady state allocates nothing. Its owner guards it. */
#pragma once

#include "base/error.h"

#include <stdlib.h>

struct pool {
    size_t block_bytes;
    size_t taken; /* Blocks in use. */
    void *spare;  /* Each spare block starts with the address of the next. */
};

/* The block's contents are unspecified. */
static inline void *pool_take(struct pool *pool)
{
    void **block = pool->spare;
    pool->taken++;
    if (UNLIKELY(!block))
        return allocate(1, pool->block_bytes);
    pool->spare = *block;
    return block;
}

static inline void pool_give(struct pool *pool, void *block)
{
    *(void **)block = pool->spare;
    pool->spare = block;
    pool->taken--;
}

/* Returns the spare blocks to the system. */
static inline void pool_trim(struct pool *pool)
{
    while (pool->spare) {
        void **block = pool->spare;
        pool->spare = *block;
        free(block);
    }
}
