/* Arrays that grow by doubling. */
#pragma once

#include "base/error.h"

#include <stdlib.h>

/* Returns `items`, or where they have moved to, with room for `needed` of them. New room is not
 * zeroed. An empty array is NULL with a capacity of 0. Running out of memory ends the job. */
static inline void *array_make_room(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
    const size_t least_capacity = 8;
    if (LIKELY(needed <= *capacity))
        return items;
    needed = MAX(needed, least_capacity);
    *capacity = MAX(2 * *capacity, needed);
    items = reallocarray(items, *capacity, item_bytes);
    if (!items)
        fatal(NULL, "out of memory: cannot allocate %zu times %zu bytes", *capacity, item_bytes);
    return items;
}
