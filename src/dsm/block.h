/* A block is one allocation. It is cut into an equal slice for each rank, the home of those pages,
 * and a slice into groups of 64 pages, so that a set of a group's pages is one word.
 *
 * A home keeps its slice's master copy in exposed memory, after its books (see directory.h). In a
 * job on one host the block's addresses map the masters, and there are no books or groups. */
#pragma once

#include "base/list.h"
#include "core/symmetric.h"
#include "dsm/space.h"

enum {
    GROUP_PAGES = 64
};

#define ALL_PAGES UINT64_MAX

/* What this rank knows of a group. Guarded by the lock of coherence.c. */
struct group {
    struct block *block; /* NULL until block_group has been asked for it. */
    char *start;
    int home;
    unsigned number; /* In its slice. */
    unsigned page_count;

    uint64_t joined_ahead; /* Of directory.c. */

    /* Of cache.c. */
    uint64_t present;
    uint64_t coming;
    struct list link; /* In the order of eviction, or among the direct groups. */
    bool was_evicted;

    /* Of writes.c. */
    unsigned private_writes; /* Pages written back that no other rank had. */
    uint64_t writable;       /* These are present, and have twins. */
    struct draft *draft;

    /* Of direct.c. */
    bool is_direct;
    bool is_due;
    uint8_t promotions;
    uint8_t grace;
};

struct block {
    struct list link;
    char *base;
    size_t bytes; /* As asked for. */
    size_t slice_bytes;
    size_t slice_groups;
    size_t books_bytes;
    char *own;            /* This rank's books and master. */
    struct remote *homes; /* Every rank's. */
    struct group *groups; /* Slice after slice. */
};

/* Collective. Returns NULL everywhere, or a block for which `*is_whole` may be false on some ranks,
 * and which all must then close. */
struct block *block_open(size_t bytes, bool *is_whole);

/* No rank may be using this one's part any longer. */
void block_close(struct block *block);

struct group *block_group(struct block *block, size_t index);

/* The group that holds an address, and the page in it. */
struct group *block_locate(struct block *block, const void *address, unsigned *page);

/* The master copy of the byte at an address. */
struct remote block_master(const struct block *block, const void *address);

static inline char *group_page(const struct group *group, unsigned page)
{
    return group->start + page * space.page_bytes;
}

static inline uint64_t pages_between(unsigned first, unsigned end)
{
    return first >= end ? 0 : ALL_PAGES >> (GROUP_PAGES - (end - first)) << first;
}

static inline unsigned pages_count(uint64_t pages)
{
    return (unsigned)__builtin_popcountll(pages);
}

static inline unsigned pages_first(uint64_t pages)
{
    return (unsigned)__builtin_ctzll(pages);
}

/* The first pages of a set that follow one another. */
static inline uint64_t pages_first_run(uint64_t pages)
{
    return pages & ~(pages + (pages & -pages));
}

/* Visits each run of consecutive pages in a set. */
#define EACH_RUN(run, pages)                                                                       \
    for (uint64_t run##_left = (pages), run; (run = pages_first_run(run##_left)); run##_left ^= run)

/* How many pages in a row, just before this one in its slice, are present, or else writable. It
 * may stop counting at `enough`. */
size_t group_pages_behind(const struct group *group, unsigned page, bool writable, size_t enough);
