/* Buffers that a transfer uses over and over, and the program's data as they hold it. */
#pragma once

#include "mpi/transit.h"

#include <stdlib.h>

/* Starts zeroed. Free `data` last. */
struct scratch {
    char *data;
    size_t capacity;
};

/* What it held is lost. */
static inline char *scratch_take(struct scratch *scratch, size_t bytes)
{
    if (bytes > scratch->capacity || !scratch->data) {
        free(scratch->data);
        scratch->capacity = bytes + bytes / 8 + 1;
        scratch->data = allocate(scratch->capacity, 1);
    }
    return scratch->data;
}

/* Where a range of the items' packed stream is, or is to arrive: in place if they need no copy, and
 * otherwise in the scratch, which is filled if `packs`. */
static inline char *scratch_stage(struct scratch *scratch, struct items items, size_t first,
                                  size_t bytes, bool packs)
{
    if (!datatype_needs_copy(items.type, items.count, items.buffer))
        return datatype_run_start(items.type, items.buffer) + first;
    char *packed = scratch_take(scratch, bytes);
    if (packs)
        datatype_pack(items.type, items.buffer, first, bytes, packed);
    return packed;
}

/* For what has arrived there. */
static inline void scratch_deliver(const struct scratch *scratch, struct items items, size_t first,
                                   size_t bytes)
{
    if (datatype_needs_copy(items.type, items.count, items.buffer))
        datatype_unpack(items.type, items.buffer, first, bytes, scratch->data);
}
