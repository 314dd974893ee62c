/* One reserved range of addresses, which is the wire's REGION_WINDOWS. As its blocks reach further
 * it is filled with the reflex's chunks while their budget lasts, and then with a memory file. */
#include "core/exposed.h"

#include "base/address_space.h"
#include "base/arena.h"
#include "core/fabric.h"
#include "core/offload.h"
#include "shm/dump.h"
#include "shm/mapping.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The pages of a smaller block are kept for the next, when it is freed. */
#define LEAST_RETURNED_BYTES (4 * MIB)

static struct {
    pthread_mutex_t lock; /* Guards the rest. */
    char *base;
    int file;
    struct arena arena;
    size_t filled_bytes; /* A multiple of the size of a chunk. */
    int *chunks;
    size_t chunk_count;
    struct dumped_range chunked;
} exposed = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Returns whether the range now reads as zeros and takes no memory. A device that has registered
 * the old pages would go on using them. */
static bool give_pages_back(size_t offset, size_t bytes)
{
    return !fabric.pins_memory &&
           fallocate(exposed.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                     (off_t)bytes) == 0;
}

/* Takes room for all of the host's memory, or what the limits or valgrind allow. */
static bool reserve(struct error *error)
{
    size_t spare = address_space_spare_bytes();
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * page_bytes();
    size_t most = MIN(MIN(memory, spare), (size_t)1 << (ADDRESS_OFFSET_BITS - 1));
    for (size_t chunks = MAX(most / REFLEX_CHUNK_BYTES, 1); chunks > 0; chunks /= 2) {
        size_t limit = chunks * REFLEX_CHUNK_BYTES;
        char *room = address_space_reserve(limit, REFLEX_CHUNK_BYTES, error);
        if (!room)
            continue;
        exposed.file = mapping_create("sinew-windows", limit, error);
        if (exposed.file < 0) {
            munmap(room, limit);
            return false;
        }
        exposed.base = room;
        exposed.chunks = allocate(offload_heap_chunk_budget() + 1, sizeof *exposed.chunks);
        arena_init(&exposed.arena, limit);
        return true;
    }
    return false;
}

/* Lays chunks towards `bytes`, unless the file has begun. Returns whether it laid any. */
static bool lay_chunks(size_t bytes)
{
    size_t first = exposed.chunk_count;
    if (exposed.filled_bytes != first * REFLEX_CHUNK_BYTES)
        return false;
    size_t left = MIN(offload_chunks_left(), offload_heap_chunk_budget() - first);
    size_t wanted = MIN((bytes - exposed.filled_bytes) / REFLEX_CHUNK_BYTES, left);
    struct parcel laid = {0};
    offload_create_chunks(&laid, wanted);
    int placed = 0;
    struct error ignored;
    while (placed < laid.descriptor_count &&
           mapping_place(exposed.base + exposed.filled_bytes, REFLEX_CHUNK_BYTES,
                         laid.descriptors[placed], 0, &ignored)) {
        exposed.chunks[exposed.chunk_count++] = laid.descriptors[placed++];
        exposed.filled_bytes += REFLEX_CHUNK_BYTES;
    }
    while (laid.descriptor_count > placed)
        close(laid.descriptors[--laid.descriptor_count]);
    offload_add_chunks(REGION_WINDOWS, first, &laid);
    dump_include(&exposed.chunked, exposed.base, exposed.filled_bytes);
    return laid.descriptor_count > 0;
}

static bool fill(struct error *error)
{
    size_t bytes = ROUND_UP(exposed.arena.top, REFLEX_CHUNK_BYTES);
    if (bytes <= exposed.filled_bytes)
        return true;
    while (lay_chunks(bytes))
        continue;
    size_t start = exposed.filled_bytes;
    if (!mapping_place(exposed.base + start, bytes - start, exposed.file, start, error))
        return false;
    madvise(exposed.base + start, bytes - start, MADV_HUGEPAGE);
    exposed.filled_bytes = bytes;
    network_expose(REGION_WINDOWS, exposed.base, bytes);
    return true;
}

static void *take_block(size_t bytes, size_t alignment, struct error *error)
{
    if (!exposed.base && !reserve(error))
        return NULL;
    size_t offset = alignment <= REFLEX_CHUNK_BYTES && bytes <= exposed.arena.limit
                        ? arena_allocate(&exposed.arena, MAX(bytes, 1), MAX(alignment, 1))
                        : ARENA_FULL;
    if (offset == ARENA_FULL) {
        error_set(error, "no room for %zu bytes; windows may take %zu in all", bytes,
                  exposed.arena.limit);
        return NULL;
    }
    if (fill(error))
        return exposed.base + offset;
    arena_free(&exposed.arena, offset);
    return NULL;
}

void *exposed_allocate(size_t bytes, size_t alignment, struct error *error)
{
    pthread_mutex_lock(&exposed.lock);
    void *block = take_block(bytes, alignment, error);
    pthread_mutex_unlock(&exposed.lock);
    return block;
}

bool exposed_free(void *block)
{
    pthread_mutex_lock(&exposed.lock);
    size_t offset = (uintptr_t)block - (uintptr_t)exposed.base;
    size_t bytes = exposed.base ? arena_block_bytes(&exposed.arena, offset) : 0;
    if (bytes >= LEAST_RETURNED_BYTES)
        give_pages_back(offset, bytes);
    if (bytes > 0)
        arena_free(&exposed.arena, offset);
    pthread_mutex_unlock(&exposed.lock);
    return bytes > 0;
}

void exposed_clear(void *block, size_t bytes)
{
    pthread_mutex_lock(&exposed.lock);
    size_t offset = (uintptr_t)block - (uintptr_t)exposed.base;
    size_t chunked = CLAMP(exposed.chunk_count * REFLEX_CHUNK_BYTES, offset, offset + bytes);
    pthread_mutex_unlock(&exposed.lock);
    bool is_punched = give_pages_back(chunked, offset + bytes - chunked);
    memset(block, 0, is_punched ? chunked - offset : bytes);
}

bool exposed_find(const void *memory, size_t bytes, uint64_t *address)
{
    pthread_mutex_lock(&exposed.lock);
    size_t offset = (uintptr_t)memory - (uintptr_t)exposed.base;
    bool is_found = offset < exposed.filled_bytes && bytes <= exposed.filled_bytes - offset;
    pthread_mutex_unlock(&exposed.lock);
    *address = address_make(REGION_WINDOWS, offset);
    return is_found;
}

/* What lies from `offset` on: some chunks, or with the first word set, the file. */
static struct parcel describe(size_t offset, size_t end)
{
    struct parcel parcel = {0};
    pthread_mutex_lock(&exposed.lock);
    size_t last = MIN(exposed.chunk_count, ROUND_UP(end, REFLEX_CHUNK_BYTES) / REFLEX_CHUNK_BYTES);
    for (size_t chunk = offset / REFLEX_CHUNK_BYTES;
         chunk < last && parcel.descriptor_count < PARCEL_MAX_DESCRIPTORS; chunk++)
        parcel.descriptors[parcel.descriptor_count++] = exposed.chunks[chunk];
    pthread_mutex_unlock(&exposed.lock);
    if (parcel.descriptor_count == 0)
        parcel = (struct parcel){{true}, 1, {exposed.file}};
    return parcel;
}

/* Maps what a parcel describes, from `offset` up to at most `end`. Returns how many bytes that is,
 * and after a failure sets `*view` to NULL and maps no more. */
static size_t place(const struct parcel *parcel, size_t offset, size_t end, char **view,
                    struct error *error)
{
    size_t start = offset;
    for (int i = 0; i < parcel->descriptor_count; i++) {
        bool is_file = parcel->words[0];
        size_t inner = is_file ? offset : offset % REFLEX_CHUNK_BYTES;
        size_t step = is_file ? end - offset : MIN(end - offset, REFLEX_CHUNK_BYTES - inner);
        bool is_placed = *view && mapping_place(*view, step, parcel->descriptors[i], inner, error);
        *view = is_placed ? *view + step : NULL;
        offset += step;
    }
    return offset - start;
}

bool exposed_alias(uint64_t address, size_t bytes, char *view, struct error *error)
{
    for (size_t offset = address_offset(address), end = offset + bytes; offset < end;) {
        struct parcel parcel = describe(offset, end);
        offset += place(&parcel, offset, end, &view, error);
    }
    return view != NULL;
}

bool exposed_place(struct host_group *group, int root, uint64_t address, size_t bytes, char *view,
                   struct error *error)
{
    bool is_root = group->index == root;
    char *next = is_root ? NULL : view;
    for (size_t offset = address_offset(address), end = offset + bytes; offset < end;) {
        struct parcel parcel = is_root ? describe(offset, end) : (struct parcel){0};
        if (!host_group_broadcast(group, root, &parcel, error))
            return false;
        offset += place(&parcel, offset, end, &next, error);
        if (!is_root)
            parcel_close(&parcel);
    }
    if (next)
        madvise(view, bytes, MADV_DONTDUMP);
    return is_root || next;
}

bool exposed_share(struct host_group *group, int root, uint64_t address, size_t bytes,
                   char **mapped, struct error *error)
{
    size_t lead = address_offset(address) % page_bytes();
    size_t span = ROUND_UP(lead + bytes, page_bytes());
    char *view = group->index != root ? address_space_reserve(span, 0, error) : NULL;
    if (view)
        *mapped = view + lead;
    return exposed_place(group, root, address - lead, span, view, error);
}

void exposed_unmap(char *mapped, size_t bytes)
{
    size_t lead = (uintptr_t)mapped % page_bytes();
    munmap(mapped - lead, lead + bytes);
}
