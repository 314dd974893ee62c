/* Runs: scattered bytes, as a list of strided blocks. Their bytes in that order, without gaps, are
 * their packed stream. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct run {
    uint64_t start; /* An address, or an offset from some base. */
    size_t bytes;   /* Of each block; not 0. */
    int64_t stride;
    size_t count; /* Not 0. */
};

struct runs {
    const struct run *items;
    size_t count;
};

static inline bool runs_are_one_block(struct runs runs)
{
    return runs.count == 1 && runs.items->count == 1;
}

/* Gathers blocks, and finds their strides. Zero it first, and free `items` last. */
struct run_list {
    struct run *items;
    size_t count;
    size_t capacity;
};

void run_list_add(struct run_list *list, uint64_t start, size_t bytes);

/* A place in a packed stream. Its owner knows where that ends. */
struct run_cursor {
    const struct run *run;
    uint64_t base;
    size_t block;
    size_t offset; /* In the block. */
};

static inline struct run_cursor run_cursor_open(struct runs runs, uint64_t base)
{
    return (struct run_cursor){.run = runs.items, .base = base};
}

static inline uint64_t run_cursor_address(const struct run_cursor *cursor)
{
    return cursor->base + cursor->run->start + cursor->block * (uint64_t)cursor->run->stride +
           cursor->offset;
}

static inline size_t run_cursor_left_in_block(const struct run_cursor *cursor)
{
    return cursor->run->bytes - cursor->offset;
}

/* By no more than is left in the block. */
static inline void run_cursor_advance(struct run_cursor *cursor, size_t bytes)
{
    if ((cursor->offset += bytes) < cursor->run->bytes)
        return;
    cursor->offset = 0;
    if (++cursor->block < cursor->run->count)
        return;
    cursor->block = 0;
    cursor->run++;
}

/* Both advance the cursor, whose addresses are this process's. */
void run_cursor_gather(struct run_cursor *cursor, void *packed, size_t bytes);
void run_cursor_scatter(struct run_cursor *cursor, const void *packed, size_t bytes);
