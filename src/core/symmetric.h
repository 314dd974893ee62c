/* Symmetric memory: the executable's globals and the heap, which every rank has at the same
 * offsets. Turns an address here into a place on another rank. */
#pragma once

#include "base/compiler.h"
#include "core/engine.h"
#include "wire/address.h"

#include <stdatomic.h>

struct symmetric_region {
    char *base;
    _Atomic size_t bytes; /* Of the heap, only what symmetric_grow has reached. */
    char **mapped;        /* By neighbour: its region in this process. At -1 there is NULL. */
};

struct symmetric {
    unsigned ranks;     /* The job's size while open, otherwise 0, which fails every look-up. */
    const int *view_of; /* By rank: its place in a region's `mapped`. */
    struct symmetric_region regions[SYMMETRIC_REGIONS];
    size_t heap_limit;     /* These two are the same on every rank. */
    size_t heap_alignment; /* Its base is a multiple of this. */
};

extern INTERNAL struct symmetric symmetric;

/* A place in some rank's memory. */
struct remote {
    int rank;
    char *mapped;     /* Where this process can load and store it, or NULL. */
    uint64_t address; /* Its name on the wire. */
};

/* Gives the executable's globals to memory that can be shared. Best called before the program has
 * threads, from a constructor; symmetric_open calls it otherwise. */
void symmetric_prepare(void);

/* Collective, after engine_start. A `heap_limit` of 0 picks one from the hosts' memory and the
 * ranks' limits. A later call, after symmetric_close, finds the heap as it was left, with its first
 * limit. No rank may be addressed until a barrier has followed. */
void symmetric_open(const char *call, size_t heap_limit);
void symmetric_close(void);

/* From now on no look-up gives a mapping. That leads every access out of line, where a profile
 * records it, and costs the inline path nothing. */
void symmetric_hide_views(void);

/* Collective, with the same size everywhere, at most heap_limit. Makes the first `bytes` of the
 * heap usable; new bytes are zero. No rank may address them until a barrier has followed. */
void symmetric_grow(const char *call, size_t bytes);

/* Whether the range lies in the executable's constants. They are not mapped from other ranks, but
 * every rank has the same, so reading them here is as good. */
bool symmetric_is_constant(const void *local, size_t length);

ALWAYS_INLINE bool symmetric_find_in(enum region_id id, const void *local, size_t length, int rank,
                                     struct remote *remote)
{
    struct symmetric_region *region = &symmetric.regions[id];
    size_t bytes = atomic_load_explicit(&region->bytes, memory_order_relaxed);
    size_t offset = (uintptr_t)local - (uintptr_t)region->base;
    if (offset >= bytes || length > bytes - offset)
        return false;
    char *base = region->mapped[symmetric.view_of[rank]];
    *remote = (struct remote){rank, base ? base + offset : NULL, address_make(id, offset)};
    return true;
}

/* Finds `rank`'s counterpart of a range here. Fails if symmetric memory is not open, if there is
 * no such rank, or if the range is not wholly symmetric. */
ALWAYS_INLINE bool symmetric_find(const void *local, size_t length, int rank, struct remote *remote)
{
    if (UNLIKELY((unsigned)rank >= symmetric.ranks))
        return false;
    return LIKELY(symmetric_find_in(REGION_HEAP, local, length, rank, remote)) ||
           LIKELY(symmetric_find_in(REGION_GLOBALS, local, length, rank, remote));
}

/* Where this process has a place in the globals or the heap mapped, or NULL. It is never hidden. */
static inline char *symmetric_map(int rank, uint64_t address)
{
    char *base = symmetric.regions[address_region(address)].mapped[engine.neighbour_index[rank]];
    return base ? base + address_offset(address) : NULL;
}

ALWAYS_INLINE struct remote remote_offset(struct remote remote, ptrdiff_t bytes)
{
    return (struct remote){remote.rank, remote.mapped ? remote.mapped + bytes : NULL,
                           remote.address + (uint64_t)bytes};
}
