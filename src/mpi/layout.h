/* Layouts: where the bytes of a datatype lie, as nested loops. They know nothing of MPI's handles.
 *
 * A buffer holds items `extent` apart. Their bytes, in the order of the type map and without gaps,
 * are the packed stream. A layout is one block of memory with no pointers in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Names a basic type, and holds its size in the upper byte. */
typedef uint16_t layout_basic;

#define LAYOUT_BASIC_BYTES(basic) ((size_t)((basic) >> 8))

/* A body, repeated `count` times. The body is a run of one basic type, or a sequence of loops whose
 * first has the offset 0. Loops may share a sequence. */
struct layout_loop {
    ptrdiff_t offset; /* Of the first body, from the start of the body around this loop. */
    ptrdiff_t stride;
    size_t count;
    size_t body_bytes;
    size_t bytes_before; /* Packed, in the sequence that holds this loop. */
    uint32_t first_child;
    uint32_t children; /* 0 for a run. */
    uint32_t basic;    /* Of all that is in the body, or 0 if that is mixed. */
    uint32_t dense;    /* Whether the body lies in memory as it does in the packed stream. */
};

struct layout {
    ptrdiff_t extent;
    size_t loop_count;
    struct layout_loop root; /* Its count is 0 if an item has no bytes. */
    struct layout_loop loops[];
};

/* Whether the whole loop lies in memory as it is packed. */
static inline bool layout_loop_is_run(const struct layout_loop *loop)
{
    return loop->dense && (loop->count == 1 || loop->stride == (ptrdiff_t)loop->body_bytes);
}

/* These three deal with `bytes` of the packed stream from `first` on. That may be any range, even
 * one that splits an element. `buffer` may be NULL, for a layout of absolute addresses. */
void layout_pack(const struct layout *layout, const void *buffer, size_t first, size_t bytes,
                 void *packed);
void layout_unpack(const struct layout *layout, void *buffer, size_t first, size_t bytes,
                   const void *packed);

/* Visits the runs in packed order, with their offsets from the buffer's start. Each is as long as
 * it can be. If `typed` it is of one basic type; otherwise `basic` is 0. */
typedef void layout_visitor(void *context, ptrdiff_t offset, size_t bytes, layout_basic basic);
void layout_walk(const struct layout *layout, size_t first, size_t bytes, bool typed,
                 layout_visitor *visit, void *context);

/* Counts the basic elements in the stream's first `bytes`. Fails if those end inside one. */
bool layout_count_elements(const struct layout *layout, size_t bytes, size_t *elements);

/* The inverse: the bytes that the stream's first `elements` take. An item must have some bytes. */
size_t layout_bytes_of_elements(const struct layout *layout, size_t elements);
