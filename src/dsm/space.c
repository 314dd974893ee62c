/* Finds addresses that are free in every rank's process, and divides them. */
#include "dsm/space.h"

#include "base/address_space.h"
#include "core/engine.h"
#include "core/job.h"
#include "core/paged.h"

#include <sys/mman.h>
#include <unistd.h>

#define MOST_SPACE_BYTES ((size_t)1 << 44)
#define LEAST_SPACE_BYTES (16 * MIB)

enum {
    PLACES_TO_TRY = 16
};

struct space space;

void space_join(void)
{
    if (space.ranks)
        return;
    space.ranks = coll_group_strided(coll_named_context("sinew_dsm"), 0, 1, engine.size);
    space.page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    space.is_paged = engine.neighbour_count < engine.size;
}

bool all_ranks(bool mine)
{
    uint8_t all = mine;
    coll_combine(space.ranks, COLL_ALLREDUCE, &all, &all, 1, coll_reduction(COLL_MIN, COLL_UINT8));
    return all;
}

/* Without MAP_FIXED the address is a hint. Returns where the range is, or 0. */
static uintptr_t map_nothing(uintptr_t address, size_t bytes, int flags)
{
    void *room = mmap((void *)address, bytes, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
    return room == MAP_FAILED ? 0 : (uintptr_t)room;
}

/* Room for the job's memory and as much in holes, or what the limits or valgrind allow. */
static void propose(uint64_t *address, uint64_t *bytes)
{
    *bytes = MIN(2 * job.memory_per_rank * (size_t)engine.size, MOST_SPACE_BYTES);
    size_t spare = address_space_spare_bytes();
    *bytes = MIN(*bytes, MAX(spare, LEAST_SPACE_BYTES));
    for (; *bytes >= LEAST_SPACE_BYTES; *bytes /= 2) {
        *bytes = ROUND_UP(*bytes, space.page_bytes);
        if ((*address = map_nothing(0, *bytes, 0))) {
            munmap((void *)*address, *bytes);
            return;
        }
    }
}

/* Mappings grow downwards, so the lowest proposal is the likeliest to be free for all. */
bool space_reserve(void)
{
    if (space.base)
        return true;
    uint64_t proposal[2] = {0};
    propose(&proposal[0], &proposal[1]);
    coll_combine(space.ranks, COLL_ALLREDUCE, proposal, proposal, COUNT_OF(proposal),
                 coll_reduction(COLL_MIN, COLL_UINT64));
    uintptr_t address = proposal[0];
    size_t bytes = proposal[1];
    for (int i = 0; i < PLACES_TO_TRY && address > 0; i++, address -= MIN(address, bytes)) {
        uintptr_t found = map_nothing(address, bytes, 0);
        if (all_ranks(found == address)) {
            space.base = (char *)address;
            arena_init(&space.arena, bytes);
            if (space.is_paged) {
                paged.base = address;
                paged.bytes = bytes;
            }
            return true;
        }
        if (found)
            munmap((void *)found, bytes);
    }
    return false;
}

/* A page that stays unmapped follows each block, so that running off its end is a crash. */
char *space_take(size_t bytes)
{
    size_t offset = arena_allocate(&space.arena, bytes + space.page_bytes, space.page_bytes);
    return offset == ARENA_FULL ? NULL : space.base + offset;
}

void space_give(char *start)
{
    size_t offset = (size_t)(start - space.base);
    map_nothing((uintptr_t)start, arena_block_bytes(&space.arena, offset), MAP_FIXED);
    arena_free(&space.arena, offset);
}
