/* Builds symmetric memory and maps the neighbours'. Each region is a memory file; where the reflex
 * is to serve it, BPF arrays are laid over its start, chunk by chunk. */
#include "core/symmetric.h"

#include "core/engine.h"
#include "core/network.h"
#include "core/offload.h"
#include "shm/dump.h"
#include "shm/globals.h"
#include "shm/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

/* The default limit is a rank's share of its host's memory, but at least this. */
static const size_t least_default_heap_bytes = 2 * GIB;
static const size_t most_heap_bytes = (size_t)1 << ADDRESS_OFFSET_BITS;
static const size_t most_heap_alignment = GIB;

/* Adding chunks has a fixed cost, so a heap that keeps growing takes a few ahead of need. */
enum {
    MAX_CHUNKS_AHEAD = 3
};

_Static_assert((int)REFLEX_GLOBALS_CHUNKS <= (int)PARCEL_MAX_DESCRIPTORS, "one parcel holds them");

struct symmetric symmetric;

static struct {
    bool prepared;
    bool failed;
    struct error error;
    struct globals globals;
    struct parcel globals_chunks;

    size_t heap_chunks;  /* How far every rank on this host has tried to lay chunks. */
    bool chunks_ran_out; /* This rank could not create one, and has stopped. */
    struct dumped_range chunked[SYMMETRIC_REGIONS];
} state;

static size_t chunks_for(size_t bytes)
{
    return ROUND_UP(bytes, REFLEX_CHUNK_BYTES) / REFLEX_CHUNK_BYTES;
}

/* Creates as many of `count` chunks as it can. */
static void create_chunks(struct parcel *chunks, size_t count)
{
    if (!state.chunks_ran_out)
        offload_create_chunks(chunks, count);
    state.chunks_ran_out |= (size_t)chunks->descriptor_count < count;
}

void symmetric_prepare(void)
{
    if (state.prepared)
        return;
    state.prepared = true;
    struct parcel *chunks = &state.globals_chunks;
    globals_find(&state.globals);
    if (offload_is_expected())
        create_chunks(chunks, MIN(chunks_for(state.globals.bytes), (size_t)REFLEX_GLOBALS_CHUNKS));
    state.failed = !globals_share(&state.globals, chunks->descriptors, chunks->descriptor_count,
                                  REFLEX_CHUNK_BYTES, &state.error);
}

/* Collective among neighbours: each lays every other's chunks over its view of that rank. */
static void exchange_chunks(const char *call, enum region_id id, size_t offset, size_t bytes,
                            const struct parcel *mine)
{
    for (int i = 0; i < engine.neighbour_count; i++) {
        struct parcel chunks = *mine;
        chunks.words[0] = bytes;
        job_tell_neighbours(call, i, &chunks);
        if (engine.neighbours[i] == engine.rank)
            continue;
        struct error error;
        if (!mapping_overlay(symmetric.regions[id].mapped[i] + offset, MIN(bytes, chunks.words[0]),
                             chunks.descriptors, chunks.descriptor_count, REFLEX_CHUNK_BYTES,
                             &error))
            fatal(call, "%s", error.text);
        parcel_close(&chunks);
    }
}

static char **allocate_views(void)
{
    return (char **)allocate((size_t)engine.neighbour_count + 1, sizeof(char *)) + 1;
}

static void open_globals(const char *call)
{
    struct symmetric_region *region = &symmetric.regions[REGION_GLOBALS];
    region->base = state.globals.start;
    region->bytes = state.globals.bytes;
    region->mapped = allocate_views();
    region->mapped[engine.neighbour_index[engine.rank]] = region->base;
    for (int i = 0; i < engine.neighbour_count; i++) {
        struct parcel file = {.descriptor_count = 1, .descriptors = {state.globals.descriptor}};
        job_tell_neighbours(call, i, &file);
        if (engine.neighbours[i] == engine.rank)
            continue;
        struct error error;
        char *view = mapping_open(file.descriptors[0], MAX(region->bytes, 1), &error);
        if (!view)
            fatal(call, "%s", error.text);
        madvise(view, region->bytes, MADV_DONTDUMP);
        region->mapped[i] = view;
        parcel_close(&file);
    }
    exchange_chunks(call, REGION_GLOBALS, 0, region->bytes, &state.globals_chunks);
    dump_include(&state.chunked[REGION_GLOBALS], region->base, state.globals.overlaid_bytes);
    offload_add_chunks(REGION_GLOBALS, 0, &state.globals_chunks);
    network_expose(REGION_GLOBALS, region->base, region->bytes);
    parcel_close(&state.globals_chunks);
}

/* A small heap needs no more than its own size, and so takes little address space. */
static size_t alignment_for(size_t heap_bytes)
{
    size_t alignment = REFLEX_CHUNK_BYTES;
    while (alignment < MIN(heap_bytes, most_heap_alignment))
        alignment *= 2;
    return alignment;
}

/* Each rank maps the heaps of all on its host, and must be able to. */
static size_t default_heap_bytes(void)
{
    size_t share = job.memory_per_rank / MIB * MIB;
    size_t wanted = CLAMP(share, least_default_heap_bytes, most_heap_bytes);
    size_t unit = alignment_for(job.addresses_per_rank / 2 + 1);
    return MIN(wanted, MAX(job.addresses_per_rank / unit, 1) * unit);
}

static void open_heap(const char *call, size_t limit)
{
    if (limit > most_heap_bytes)
        fatal(call, "a symmetric heap of %zu bytes is past the limit of %zu", limit,
              most_heap_bytes);
    symmetric.heap_limit = limit > 0 ? limit : default_heap_bytes();
    symmetric.heap_alignment = alignment_for(symmetric.heap_limit);

    struct error error;
    size_t stride = ROUND_UP(symmetric.heap_limit, symmetric.heap_alignment);
    char *heaps = job_map_together(call, stride, symmetric.heap_alignment, &error);
    if (!heaps)
        fatal(call, "symmetric heap: %s; check `ulimit -v` and SHMEM_SYMMETRIC_SIZE", error.text);
    /* Writing a core file, mlockall and valgrind's search for leaks would commit every page. */
    mprotect(heaps, stride * (size_t)engine.neighbour_count, PROT_NONE);
    madvise(heaps, stride * (size_t)engine.neighbour_count, MADV_DONTDUMP);
    madvise(heaps, stride * (size_t)engine.neighbour_count, MADV_HUGEPAGE);

    struct symmetric_region *region = &symmetric.regions[REGION_HEAP];
    region->mapped = allocate_views();
    for (int i = 0; i < engine.neighbour_count; i++)
        region->mapped[i] = heaps + (size_t)i * stride;
    region->base = region->mapped[engine.neighbour_index[engine.rank]];
}

void symmetric_open(const char *call, size_t heap_limit)
{
    symmetric_prepare();
    if (state.failed)
        fatal(call, "cannot share the program's globals: %s", state.error.text);
    if (!symmetric.regions[REGION_HEAP].base) {
        open_globals(call);
        open_heap(call, heap_limit);
    }
    if (!symmetric.view_of)
        symmetric.view_of = engine.neighbour_index;
    symmetric.ranks = (unsigned)engine.size;
}

void symmetric_hide_views(void)
{
    int *view_of = allocate((size_t)engine.size, sizeof *view_of);
    for (int rank = 0; rank < engine.size; rank++)
        view_of[rank] = -1;
    symmetric.view_of = view_of;
}

void symmetric_close(void)
{
    symmetric.ranks = 0;
}

static void lay_heap_chunks(const char *call, size_t count)
{
    size_t offset = state.heap_chunks * REFLEX_CHUNK_BYTES;
    size_t bytes = count * REFLEX_CHUNK_BYTES;
    struct parcel chunks = {0};
    struct error error;
    create_chunks(&chunks, count);
    if (!mapping_overlay(symmetric.regions[REGION_HEAP].base + offset, bytes, chunks.descriptors,
                         chunks.descriptor_count, REFLEX_CHUNK_BYTES, &error))
        fatal(call, "%s", error.text);
    exchange_chunks(call, REGION_HEAP, offset, bytes, &chunks);
    if (chunks.descriptor_count > 0)
        dump_include(&state.chunked[REGION_HEAP], symmetric.regions[REGION_HEAP].base,
                     offset + (size_t)chunks.descriptor_count * REFLEX_CHUNK_BYTES);
    offload_add_chunks(REGION_HEAP, state.heap_chunks, &chunks);
    parcel_close(&chunks);
    state.heap_chunks += count;
}

/* Goes by whole chunks, which are also huge pages. */
static void permit_access(const char *call, size_t from, size_t to)
{
    from = ROUND_UP(from, REFLEX_CHUNK_BYTES);
    to = ROUND_UP(to, REFLEX_CHUNK_BYTES);
    for (int i = 0; i < engine.neighbour_count && from < to; i++) {
        char *heap = symmetric.regions[REGION_HEAP].mapped[i];
        if (mprotect(heap + from, to - from, PROT_READ | PROT_WRITE) != 0)
            fatal(call, "cannot grow the symmetric heap to %zu bytes: %m", to);
    }
}

void symmetric_grow(const char *call, size_t bytes)
{
    struct symmetric_region *heap = &symmetric.regions[REGION_HEAP];
    if (bytes <= heap->bytes)
        return;
    permit_access(call, heap->bytes, bytes);
    if (chunks_for(bytes) > state.heap_chunks) {
        size_t most = MIN(offload_heap_chunk_budget(), chunks_for(symmetric.heap_limit));
        size_t wanted = MIN(chunks_for(bytes) + MIN(state.heap_chunks, MAX_CHUNKS_AHEAD), most);
        while (state.heap_chunks < wanted)
            lay_heap_chunks(call, MIN(wanted - state.heap_chunks, PARCEL_MAX_DESCRIPTORS));
    }
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t start = MAX(heap->bytes / page * page, state.heap_chunks * REFLEX_CHUNK_BYTES);
    if (bytes > start)
        madvise(heap->base + start, bytes - start, MADV_DODUMP);
    heap->bytes = bytes;
    network_expose(REGION_HEAP, heap->base, bytes);
}

bool symmetric_is_constant(const void *local, size_t length)
{
    return globals_is_constant(&state.globals, local, length);
}
