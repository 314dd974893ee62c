/* Divides a range of offsets into blocks. The same calls give the same offsets in every process,
 * which is what makes the heap symmetric. It keeps its books in private memory and never touches
 * the range itself, so no stray put can corrupt it. Its owner guards it. */
#pragma once

#include "base/list.h"
#include "base/pool.h"

#include <stdint.h>

/* Every offset and size is a multiple of this, so no two blocks share a cache line. */
#define ARENA_UNIT_BYTES CACHE_LINE_BYTES
#define ARENA_FULL SIZE_MAX

/* Holes are sorted by size, into four classes for each power of two. */
#define ARENA_CLASS_BITS 2
#define ARENA_CLASSES (64 << ARENA_CLASS_BITS)

struct arena {
    size_t limit;
    size_t top;         /* The end of the last block. All above it is free, and is in no list. */
    struct list pieces; /* The blocks and holes that tile the range below `top`, in order. */
    struct list holes[ARENA_CLASSES];
    void *blocks; /* A tsearch tree of the blocks, by offset. */
    struct pool pool;
};

void arena_init(struct arena *arena, size_t limit);

/* Forgets every block. */
void arena_destroy(struct arena *arena);

/* Returns the offset of a new block, or ARENA_FULL. `bytes` is not 0, and `alignment` is a power of
 * two. */
size_t arena_allocate(struct arena *arena, size_t bytes, size_t alignment);

/* The size of the block that starts at `offset`, or 0 if none does. */
size_t arena_block_bytes(const struct arena *arena, size_t offset);

/* In these two a block must start at `offset`. */

/* Changes its size to nonzero `bytes` without moving it, if there is room. */
bool arena_resize(struct arena *arena, size_t offset, size_t bytes);
void arena_free(struct arena *arena, size_t offset);
