/* Makes and ends blocks, and finds the places in them. */
#include "dsm/block.h"

#include "core/exposed.h"
#include "core/job.h"
#include "dsm/directory.h"
#include "dsm/userfault.h"

#include <sys/mman.h>

#define NO_ADDRESS UINT64_MAX

/* The masters and books of all blocks here. The same on every rank. */
static size_t home_bytes;

/* The rest of a rank's part of the memory is for its cache. */
static size_t most_home_bytes(void)
{
    return job.memory_per_rank / 4 * 3;
}

static size_t own_bytes(const struct block *block)
{
    return block->books_bytes + block->slice_bytes;
}

static bool plan(struct block *block, size_t bytes)
{
    size_t share = (bytes - 1) / (size_t)engine.size + 1;
    if (share > most_home_bytes())
        return false;
    block->bytes = bytes;
    block->slice_bytes = ROUND_UP(share, space.page_bytes);
    if (space.is_paged) {
        block->slice_groups = (block->slice_bytes - 1) / (GROUP_PAGES * space.page_bytes) + 1;
        block->books_bytes = ROUND_UP(directory_bytes(block->slice_groups), space.page_bytes);
    }
    if (own_bytes(block) > most_home_bytes() - home_bytes)
        return false;
    block->base = space_take(block->slice_bytes * (size_t)engine.size);
    return block->base != NULL;
}

/* Collective. Returns whether every rank has its part. */
static bool make_homes(struct block *block)
{
    struct error ignored;
    uint64_t mine = NO_ADDRESS;
    block->own = exposed_allocate(own_bytes(block), space.page_bytes, &ignored);
    if (block->own) {
        exposed_clear(block->own, own_bytes(block));
        exposed_find(block->own, own_bytes(block), &mine);
    }
    uint64_t *addresses = allocate((size_t)engine.size, sizeof *addresses);
    coll_exchange(space.ranks, COLL_ALLGATHER, addresses, &mine, sizeof mine);
    bool are_made = true;
    for (int rank = 0; rank < engine.size; rank++) {
        block->homes[rank] = (struct remote){.rank = rank, .address = addresses[rank]};
        are_made &= addresses[rank] != NO_ADDRESS;
    }
    block->homes[engine.rank].mapped = block->own;
    free(addresses);
    return are_made;
}

/* Collective among neighbours. */
static bool map_home(struct block *block, int index)
{
    struct error ignored;
    struct remote *home = &block->homes[engine.neighbours[index]];
    if (space.is_paged)
        return engine.neighbour_count == 1 ||
               exposed_share(&job.group, index, home->address, own_bytes(block), &home->mapped,
                             &ignored);
    home->mapped = block->base + (size_t)home->rank * block->slice_bytes;
    bool is_placed = engine.size == 1 || exposed_place(&job.group, index, home->address,
                                                       block->slice_bytes, home->mapped, &ignored);
    if (home->rank == engine.rank)
        is_placed &= exposed_alias(home->address, block->slice_bytes, home->mapped, &ignored);
    return is_placed && madvise(home->mapped, block->slice_bytes, MADV_DONTFORK) == 0;
}

struct block *block_open(size_t bytes, bool *is_whole)
{
    struct block planned = {0};
    if (!plan(&planned, bytes))
        return NULL;
    struct block *block = allocate(1, sizeof *block);
    *block = planned;
    block->homes = allocate((size_t)engine.size, sizeof *block->homes);
    home_bytes += own_bytes(block);
    if (!make_homes(block)) {
        block_close(block);
        return NULL;
    }
    *is_whole = true;
    for (int index = 0; index < engine.neighbour_count; index++)
        *is_whole &= map_home(block, index);
    size_t group_count = block->slice_groups * (size_t)engine.size;
    if (group_count > 0) {
        block->groups = calloc(group_count, sizeof *block->groups);
        *is_whole &=
            block->groups && userfault_cover(block->base, block->slice_bytes * (size_t)engine.size);
    }
    return block;
}

void block_close(struct block *block)
{
    space_give(block->base);
    for (int rank = 0; rank < engine.size && space.is_paged; rank++)
        if (block->homes[rank].mapped && rank != engine.rank)
            exposed_unmap(block->homes[rank].mapped, own_bytes(block));
    exposed_free(block->own);
    home_bytes -= own_bytes(block);
    free(block->groups);
    free(block->homes);
    free(block);
}

struct group *block_group(struct block *block, size_t index)
{
    struct group *group = &block->groups[index];
    if (group->block)
        return group;
    group->block = block;
    group->home = (int)(index / block->slice_groups);
    group->number = (unsigned)(index % block->slice_groups);
    size_t offset = (size_t)group->number * GROUP_PAGES * space.page_bytes;
    group->start = block->base + (size_t)group->home * block->slice_bytes + offset;
    group->page_count =
        (unsigned)MIN((block->slice_bytes - offset) / space.page_bytes, GROUP_PAGES);
    list_init(&group->link);
    return group;
}

struct group *block_locate(struct block *block, const void *address, unsigned *page)
{
    size_t offset = (size_t)((const char *)address - block->base);
    size_t in_slice = offset % block->slice_bytes / space.page_bytes;
    *page = in_slice % GROUP_PAGES;
    return block_group(block,
                       offset / block->slice_bytes * block->slice_groups + in_slice / GROUP_PAGES);
}

struct remote block_master(const struct block *block, const void *address)
{
    size_t offset = (size_t)((const char *)address - block->base);
    return remote_offset(block->homes[offset / block->slice_bytes],
                         (ptrdiff_t)(block->books_bytes + offset % block->slice_bytes));
}

size_t group_pages_behind(const struct group *group, unsigned page, bool writable, size_t enough)
{
    size_t count = 0;
    for (unsigned number = group->number;; number--, group--, page = GROUP_PAGES) {
        uint64_t held = group->is_direct ? ALL_PAGES : writable ? group->writable : group->present;
        uint64_t gaps = ~held & pages_between(0, page);
        if (gaps)
            return count + page - (GROUP_PAGES - (unsigned)__builtin_clzll(gaps));
        count += page;
        if (number == 0 || count >= enough)
            return count;
    }
}
