/* Makes layouts out of layouts. The caller has checked that no size or offset overflows. */
#pragma once

#include "mpi/layout.h"

/* `blocks` blocks, `stride` bytes apart from `offset` on, each of `length` items. */
struct layout_part {
    ptrdiff_t offset;
    size_t blocks;
    ptrdiff_t stride;
    size_t length;
};

struct layout_loops {
    struct layout_loop *loops;
    size_t count;
    size_t capacity;
};

enum {
    LAYOUT_IMPORTS = 31
};

/* Starts zeroed. */
struct layout_builder {
    struct layout_loops inner; /* Complete sequences. A loop comes after those in its body. */
    struct layout_loops outer; /* The sequence that the parts make, but for `last`. */
    struct layout_loop last;

    /* Layouts whose loops are in `inner` already, by a hash of their address. */
    struct layout_import {
        const struct layout *layout;
        uint32_t first;
    } imports[LAYOUT_IMPORTS];
};

/* `item` must last until the builder is finished. */
void layout_add(struct layout_builder *builder, struct layout_part part, const struct layout *item);

/* Frees the builder's memory. The result is for free(). */
struct layout *layout_finish(struct layout_builder *builder, ptrdiff_t extent);

struct layout *layout_of_basic(layout_basic basic);
