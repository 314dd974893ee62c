/* Allocating, meeting and asking. */
#include "dsm/api.h"

#include "base/hash.h"
#include "dsm/coherence.h"
#include "dsm/lock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static bool is_open;

static void require_running(const char *call)
{
    if (!engine_is_running())
        fatal(call, "call this after shmem_init or MPI_Init, and before the matching finalize");
}

static void require_pointer(const char *call, const char *name, const void *pointer)
{
    if (!pointer)
        fatal(call, "%s is a null pointer", name);
}

struct block *require_shared(const char *call, const char *name, const void *address, size_t bytes)
{
    require_running(call);
    struct block *block = coherence_find(address);
    if (!block)
        fatal(call,
              "%s at %p is not in distributed shared memory; allocate it with sinew_dsm_alloc",
              name, address);
    size_t offset = (size_t)((const char *)address - block->base);
    if (offset > block->bytes || bytes > block->bytes - offset)
        fatal(call, "%s, %zu bytes at offset %zu, runs past the end of its block of %zu bytes",
              name, bytes, offset, block->bytes);
    return block;
}

static struct block *require_block(const char *call, const void *start)
{
    struct block *block = require_shared(call, "the block", start, 0);
    if (start != block->base)
        fatal(call, "%p is not an address that sinew_dsm_alloc returned", start);
    return block;
}

struct meeting meeting_begin(const char *call, uint64_t first, uint64_t second, uint64_t third)
{
    static uint64_t written_before;
    require_running(call);
    space_join();
    uint64_t written = coherence_release();
    uint64_t words[] = {hash_text(call), first, second, third};
    struct meeting meeting = {hash_bytes(words, sizeof words), written != written_before};
    written_before = written;
    return meeting;
}

void meeting_end(const char *call, bool do_agree)
{
    if (!do_agree)
        fatal(call, "another rank made a different collective call, or gave different arguments");
    coherence_acquire();
}

/* The greatest of the digests and of their complements are complements only if all are the same. */
static void meet(const char *call, uint64_t argument)
{
    uint64_t digest = meeting_begin(call, argument, 0, 0).digest;
    uint64_t greatest[] = {digest, ~digest};
    coll_combine(space.ranks, COLL_ALLREDUCE, greatest, greatest, COUNT_OF(greatest),
                 coll_reduction(COLL_MAX, COLL_UINT64));
    meeting_end(call, greatest[0] == ~greatest[1]);
}

void sinew_dsm_barrier(void)
{
    meet(__func__, 0);
}

/* It is attached before any rank can use it, and so hand its address to a thread here. */
static struct block *make_block(size_t bytes)
{
    bool is_whole;
    struct block *block = block_open(bytes, &is_whole);
    if (!block)
        return NULL;
    coherence_attach(block);
    if (all_ranks(is_whole))
        return block;
    coherence_detach(block);
    block_close(block);
    return NULL;
}

static bool open_once(const char *call)
{
    if (is_open)
        return true;
    struct error error;
    bool can_page = coherence_open(call, &error);
    if (!can_page)
        notice("%s: %s", call, error.text);
    struct block *nodes = all_ranks(can_page) && space_reserve() ? make_block(locks_bytes()) : NULL;
    if (!nodes)
        return false;
    coherence_detach(nodes); /* It is not the program's. */
    locks_open(nodes);
    is_open = true;
    return true;
}

void *sinew_dsm_alloc(size_t bytes)
{
    meet(__func__, bytes);
    if (bytes == 0)
        return NULL;
    struct block *block = open_once(__func__) ? make_block(bytes) : NULL;
    if (!block)
        errno = ENOMEM;
    return block ? block->base : NULL;
}

void sinew_dsm_free(void *block)
{
    struct block *freed = block ? require_block(__func__, block) : NULL;
    if (freed)
        coherence_detach(freed);
    meet(__func__, (uintptr_t)block);
    if (freed)
        block_close(freed);
}

void sinew_dsm_prefetch(const void *address, size_t bytes)
{
    if (bytes > 0)
        coherence_prefetch(require_shared(__func__, "the range", address, bytes), address, bytes);
}

void *sinew_dsm_slice(const void *block, int rank, size_t *bytes)
{
    const struct block *whole = require_block(__func__, block);
    require_pointer(__func__, "bytes", bytes);
    if (rank < 0 || rank >= engine.size)
        fatal(__func__, "there is no rank %d among the job's %d", rank, engine.size);
    size_t start = MIN((size_t)rank * whole->slice_bytes, whole->bytes);
    *bytes = MIN(whole->slice_bytes, whole->bytes - start);
    return whole->base + start;
}

/* The results may lie in shared memory, so they are stored without the lock. */
void sinew_dsm_describe(const void *address, struct sinew_dsm_page *page)
{
    struct sinew_dsm_page found;
    require_pointer(__func__, "page", page);
    coherence_describe(require_shared(__func__, "the byte", address, 1), address, &found);
    *page = found;
}

void sinew_dsm_count(struct sinew_dsm_counters *counters)
{
    require_pointer(__func__, "counters", counters);
    *counters = coherence_counters();
}

/* Without the lock: the process may be exiting under a thread that has it. */
ENGINE_DESTRUCTOR static void report_at_exit(void)
{
    if (is_open && engine.settings.stats && engine_is_intact())
        dprintf(STDERR_FILENO,
                "sinew: rank %d counters: dsm_faults=%" PRIu64 " dsm_pages_fetched=%" PRIu64
                " dsm_pages_written_back=%" PRIu64 " dsm_pages_invalidated=%" PRIu64
                " dsm_pages_evicted=%" PRIu64 "\n",
                engine.rank, dsm_counters.faults, dsm_counters.pages_fetched,
                dsm_counters.pages_written_back, dsm_counters.pages_invalidated,
                dsm_counters.pages_evicted);
}
