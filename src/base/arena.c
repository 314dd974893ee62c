/* A segregated-fit allocator of offsets. Holes merge as soon as they touch, so a hole's
 * neighbours are always blocks, and the last piece is always a block. */
#include "base/arena.h"

#include "base/error.h"

#include <search.h>

/* How many holes of each class are tried before the arena grows instead. */
#define QUICK_PROBES 8

struct piece {
    size_t offset;
    size_t bytes;
    struct list in_order;
    struct list in_class; /* In a list only if this is a hole. */
};

static int compare_offsets(const void *left, const void *right)
{
    const struct piece *a = left;
    const struct piece *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static size_t class_of(size_t bytes)
{
    size_t magnitude = 63 - (size_t)__builtin_clzll(bytes);
    size_t fraction = bytes >> (magnitude - ARENA_CLASS_BITS) & ((1 << ARENA_CLASS_BITS) - 1);
    return magnitude << ARENA_CLASS_BITS | fraction;
}

static struct piece *find_block(const struct arena *arena, size_t offset)
{
    struct piece **found =
        tfind(&(struct piece){.offset = offset}, &arena->blocks, compare_offsets);
    return found ? *found : NULL;
}

/* The piece at a link of the ordered list, if it is a hole. */
static struct piece *hole_at(const struct arena *arena, struct list *link)
{
    if (link == &arena->pieces)
        return NULL;
    struct piece *piece = CONTAINER_OF(link, struct piece, in_order);
    return list_is_empty(&piece->in_class) ? NULL : piece;
}

static struct piece *insert_piece(struct arena *arena, struct list *before, size_t offset,
                                  size_t bytes)
{
    struct piece *piece = pool_take(&arena->pool);
    piece->offset = offset;
    piece->bytes = bytes;
    list_init(&piece->in_class);
    list_append(before, &piece->in_order);
    return piece;
}

static void remove_piece(struct arena *arena, struct piece *piece)
{
    list_remove(&piece->in_order);
    list_remove(&piece->in_class);
    pool_give(&arena->pool, piece);
}

/* Makes a hole of a piece, together with the holes beside it. */
static void vacate(struct arena *arena, struct piece *piece)
{
    struct piece *before = hole_at(arena, piece->in_order.previous);
    struct piece *after = hole_at(arena, piece->in_order.next);
    if (before) {
        piece->offset = before->offset;
        piece->bytes += before->bytes;
        remove_piece(arena, before);
    }
    if (after) {
        piece->bytes += after->bytes;
        remove_piece(arena, after);
    }
    if (piece->offset + piece->bytes == arena->top) {
        arena->top = piece->offset;
        remove_piece(arena, piece);
    } else {
        list_append(arena->holes[class_of(piece->bytes)].next, &piece->in_class);
    }
}

/* Cuts a block down to the range given, and vacates the rest. */
static void trim(struct arena *arena, struct piece *block, size_t offset, size_t bytes)
{
    size_t start = block->offset;
    size_t end = block->offset + block->bytes;
    block->offset = offset;
    block->bytes = bytes;
    if (start < offset)
        vacate(arena, insert_piece(arena, &block->in_order, start, offset - start));
    if (offset + bytes < end)
        vacate(arena,
               insert_piece(arena, block->in_order.next, offset + bytes, end - offset - bytes));
}

static bool fits(size_t start, size_t end, size_t bytes, size_t alignment)
{
    size_t offset = ROUND_UP(start, alignment);
    return offset <= end && bytes <= end - offset;
}

static struct piece *take_hole(struct arena *arena, size_t bytes, size_t alignment, size_t probes)
{
    size_t last_class = class_of(MAX(arena->top, ARENA_UNIT_BYTES));
    for (size_t size_class = class_of(bytes); size_class <= last_class; size_class++) {
        size_t tried = 0;
        LIST_EACH (struct piece, hole, &arena->holes[size_class], in_class) {
            if (fits(hole->offset, hole->offset + hole->bytes, bytes, alignment)) {
                list_remove(&hole->in_class);
                return hole;
            }
            if (++tried == probes)
                break;
        }
    }
    return NULL;
}

static struct piece *take_top(struct arena *arena, size_t bytes, size_t alignment)
{
    size_t start = arena->top;
    if (!fits(start, arena->limit, bytes, alignment))
        return NULL;
    arena->top = ROUND_UP(start, alignment) + bytes;
    return insert_piece(arena, &arena->pieces, start, arena->top - start);
}

void arena_init(struct arena *arena, size_t limit)
{
    *arena = (struct arena){.limit = limit - limit % ARENA_UNIT_BYTES};
    arena->pool.block_bytes = sizeof(struct piece);
    list_init(&arena->pieces);
    for (size_t i = 0; i < ARENA_CLASSES; i++)
        list_init(&arena->holes[i]);
}

static void leave_piece(void *piece)
{
    (void)piece;
}

void arena_destroy(struct arena *arena)
{
    tdestroy(arena->blocks, leave_piece);
    LIST_EACH (struct piece, piece, &arena->pieces, in_order)
        remove_piece(arena, piece);
    pool_trim(&arena->pool);
    arena_init(arena, 0);
}

size_t arena_allocate(struct arena *arena, size_t bytes, size_t alignment)
{
    if (bytes > arena->limit)
        return ARENA_FULL;
    bytes = ROUND_UP(bytes, ARENA_UNIT_BYTES);
    struct piece *block = take_hole(arena, bytes, alignment, QUICK_PROBES);
    if (!block)
        block = take_top(arena, bytes, alignment);
    if (!block)
        block = take_hole(arena, bytes, alignment, SIZE_MAX);
    if (!block)
        return ARENA_FULL;
    trim(arena, block, ROUND_UP(block->offset, alignment), bytes);
    if (!tsearch(block, &arena->blocks, compare_offsets))
        fatal(NULL, "out of memory: cannot record a block of the symmetric heap");
    return block->offset;
}

size_t arena_block_bytes(const struct arena *arena, size_t offset)
{
    const struct piece *block = find_block(arena, offset);
    return block ? block->bytes : 0;
}

bool arena_resize(struct arena *arena, size_t offset, size_t bytes)
{
    if (bytes > arena->limit - offset)
        return false;
    bytes = ROUND_UP(bytes, ARENA_UNIT_BYTES);
    struct piece *block = find_block(arena, offset);
    if (offset + block->bytes == arena->top) {
        block->bytes = bytes;
        arena->top = offset + bytes;
        return true;
    }
    if (bytes > block->bytes) {
        struct piece *after = hole_at(arena, block->in_order.next);
        if (!after || bytes > block->bytes + after->bytes)
            return false;
        block->bytes += after->bytes;
        remove_piece(arena, after);
    }
    trim(arena, block, offset, bytes);
    return true;
}

void arena_free(struct arena *arena, size_t offset)
{
    struct piece *block = find_block(arena, offset);
    tdelete(block, &arena->blocks, compare_offsets);
    vacate(arena, block);
}
