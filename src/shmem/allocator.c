/* shmem_malloc and its kin. Every PE runs the same arena on the same arguments, so all get the
 * same offset, or all fail, without exchanging results. The calls are collective over all PEs, so
 * one thread makes them at a time. */
#include "shmem/allocator.h"

#include "base/arena.h"
#include "core/engine.h"
#include "shmem/collective.h"

/* Growing costs a second barrier, so a run of small blocks shares one step. */
#define GROWTH_STEP_BYTES (256 * KIB)

static struct {
    struct arena arena;
    bool explain_failures;

    /* These outlast shmem_finalize, as the heap's contents do. */
    size_t used_bytes;  /* No block has ever reached past here, so the rest is still zero. */
    size_t grown_bytes; /* What symmetric_grow has been asked for. */
} allocator;

void allocator_open(bool explain_failures)
{
    arena_init(&allocator.arena, symmetric.heap_limit);
    allocator.explain_failures = explain_failures;
}

void allocator_close(void)
{
    arena_destroy(&allocator.arena);
}

static char *address_at(size_t offset)
{
    return symmetric.regions[REGION_HEAP].base + offset;
}

static size_t offset_of_block(const char *call, const void *block)
{
    require_initialized(call);
    size_t offset = (uintptr_t)block - (uintptr_t)address_at(0);
    if (arena_block_bytes(&allocator.arena, offset) == 0)
        fatal(call,
              "%p is not a block of the symmetric heap; it was freed already, or did not come from "
              "shmem_malloc",
              block);
    return offset;
}

/* The barrier that the standard asks for, as a reduction that also finds PEs whose arguments
 * differ. The greatest complement of a value gives its least. */
static void agree(const char *call, size_t bytes, size_t offset)
{
    uint64_t most[] = {bytes, ~bytes, offset, ~offset};
    rma_quiet(&rma_default_context, RMA_ALL_RANKS);
    coll_combine(&coll_world, COLL_ALLREDUCE, most, most, COUNT_OF(most),
                 coll_reduction(COLL_MAX, COLL_UINT64));
    if (most[0] != ~most[1])
        fatal(call,
              "the PEs ask for different sizes, from %zu to %zu bytes; all must pass the same",
              (size_t)~most[1], (size_t)most[0]);
    if (most[2] != ~most[3])
        fatal(call, "the PEs name different blocks or alignments; all must pass the same");
}

/* Makes every block usable. Returns whether a barrier must follow for that. */
static bool cover_blocks(const char *call)
{
    allocator.used_bytes = MAX(allocator.used_bytes, allocator.arena.top);
    if (allocator.used_bytes <= allocator.grown_bytes)
        return false;
    allocator.grown_bytes =
        MIN(ROUND_UP(allocator.used_bytes, GROWTH_STEP_BYTES), symmetric.heap_limit);
    symmetric_grow(call, allocator.grown_bytes);
    return true;
}

static void *fail(const char *call, size_t bytes)
{
    if (allocator.explain_failures && engine.rank == 0)
        notice("%s: no room for %zu bytes in a heap of %zu; SHMEM_SYMMETRIC_SIZE sets its size",
               call, bytes, symmetric.heap_limit);
    return NULL;
}

static void *obtain(const char *call, size_t bytes, size_t alignment, bool zeroed)
{
    require_initialized(call);
    if (bytes == 0)
        return NULL;
    bool can_align = alignment != 0 && (alignment & (alignment - 1)) == 0 &&
                     alignment <= symmetric.heap_alignment;
    size_t offset = can_align ? arena_allocate(&allocator.arena, bytes, alignment) : ARENA_FULL;
    if (zeroed && offset < allocator.used_bytes)
        memset(address_at(offset), 0, MIN(bytes, allocator.used_bytes - offset));
    agree(call, bytes, offset);
    if (offset == ARENA_FULL)
        return fail(call, bytes);
    if (cover_blocks(call))
        coll_barrier(&coll_world);
    return address_at(offset);
}

static void release(const char *call, void *block)
{
    if (!block)
        return;
    size_t offset = offset_of_block(call, block);
    agree(call, 0, offset);
    arena_free(&allocator.arena, offset);
}

static void *resize(const char *call, void *block, size_t bytes)
{
    if (!block)
        return obtain(call, bytes, ARENA_UNIT_BYTES, false);
    if (bytes == 0) {
        release(call, block);
        return NULL;
    }
    struct arena *arena = &allocator.arena;
    size_t from = offset_of_block(call, block);
    agree(call, bytes, from);
    size_t to =
        arena_resize(arena, from, bytes) ? from : arena_allocate(arena, bytes, ARENA_UNIT_BYTES);
    if (to == ARENA_FULL)
        return fail(call, bytes);
    bool grew = cover_blocks(call);
    if (to != from) {
        memcpy(address_at(to), block, arena_block_bytes(arena, from));
        arena_free(arena, from);
    }
    if (grew || to != from)
        quiet_and_barrier(&coll_world);
    return address_at(to);
}

/* Each of these has a deprecated name too. */
#define DEFINE_ALLOCATOR(malloc_name, align_name, realloc_name, free_name)                         \
    API(void *, malloc_name, (size_t size))                                                        \
    {                                                                                              \
        return obtain(CALL, size, ARENA_UNIT_BYTES, false);                                        \
    }                                                                                              \
    API(void *, align_name, (size_t alignment, size_t size))                                       \
    {                                                                                              \
        return obtain(CALL, size, alignment, false);                                               \
    }                                                                                              \
    API(void *, realloc_name, (void *ptr, size_t size))                                            \
    {                                                                                              \
        return resize(CALL, ptr, size);                                                            \
    }                                                                                              \
    API(void, free_name, (void *ptr))                                                              \
    {                                                                                              \
        release(CALL, ptr);                                                                        \
    }

DEFINE_ALLOCATOR(shmem_malloc, shmem_align, shmem_realloc, shmem_free)
DEFINE_ALLOCATOR(shmalloc, shmemalign, shrealloc, shfree)

API(void *, shmem_calloc, (size_t count, size_t size))
{
    return obtain(CALL, bytes_of(count, size), ARENA_UNIT_BYTES, true);
}

/* All of the heap suits atomics and signals alike. */
API(void *, shmem_malloc_with_hints, (size_t size, UNUSED long hints))
{
    return obtain(CALL, size, ARENA_UNIT_BYTES, false);
}
