/* Ranges of addresses, reserved ahead of need within the process's limits. */
#pragma once

#include "base/error.h"

#include <unistd.h>

static inline size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The most that one range of shared memory should take, or SIZE_MAX: half of what `ulimit -v` has
 * left, so that the program keeps the other half, and no more than `ulimit -f` lets a file hold. */
size_t address_space_spare_bytes(void);

/* A range that cannot be accessed and takes no memory, or NULL. `alignment` is 0, or a power of two
 * of at least a page. */
char *address_space_reserve(size_t bytes, size_t alignment, struct error *error);
