/* Pools for blocks of any size up to a limit, by powers of two. The C library would give long
 * blocks back to the kernel as soon as they were freed, and fault them in again for the next. */
#pragma once

#include "base/pool.h"

enum {
    SHELF_SMALLEST_BITS = 6,
    SHELF_LARGEST_BITS = 18,
    SHELF_POOLS = SHELF_LARGEST_BITS - SHELF_SMALLEST_BITS + 1,
};

#define SHELF_LARGEST_BYTES ((size_t)1 << SHELF_LARGEST_BITS)

struct shelf {
    struct pool pools[SHELF_POOLS];
};

/* Each block also has room for a header, which sizes do not count. */
static inline void shelf_init(struct shelf *shelf, size_t header_bytes)
{
    for (unsigned i = 0; i < SHELF_POOLS; i++)
        shelf->pools[i] =
            (struct pool){.block_bytes = header_bytes + ((size_t)1 << (SHELF_SMALLEST_BITS + i))};
}

static inline struct pool *shelf_pool(struct shelf *shelf, size_t bytes)
{
    size_t largest_offset = (bytes - (bytes > 0)) | ((1U << SHELF_SMALLEST_BITS) - 1);
    return &shelf->pools[64 - __builtin_clzll(largest_offset) - SHELF_SMALLEST_BITS];
}

static inline void shelf_trim(struct shelf *shelf)
{
    for (unsigned i = 0; i < SHELF_POOLS; i++)
        pool_trim(&shelf->pools[i]);
}
