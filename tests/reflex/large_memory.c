/* Operations on each border between chunks, in a heap and in globals that are both larger than the
 * reflex serves. One of those borders is therefore the end of what it serves. */
#include "programs/check.h"

#define CHUNK_BYTES (2 * MIB)
#define GLOBALS_BYTES (70 * MIB)
#define HEAP_BYTES (16 * MIB)
#define PAGE_BYTES ((size_t)4096)

static _Alignas(long) unsigned char globals[GLOBALS_BYTES];
static unsigned char *buffer;

/* Writes and reads back pieces that tile the range, so that one crosses any border inside it. */
static void tile(unsigned char *range, size_t bytes, size_t piece_bytes)
{
    fill(buffer, bytes, piece_bytes + (size_t)me);
    for (size_t at = 0; at < bytes; at += piece_bytes)
        shmem_putmem(range + at, buffer + at, at + piece_bytes < bytes ? piece_bytes : bytes - at,
                     right);
    shmem_barrier_all();
    CHECK(is_filled(range, bytes, piece_bytes + (size_t)left));
    memset(buffer, 0, bytes);
    for (size_t at = 0; at < bytes; at += piece_bytes)
        shmem_getmem_nbi(buffer + at, range + at,
                         at + piece_bytes < bytes ? piece_bytes : bytes - at, right);
    shmem_barrier_all();
    CHECK(is_filled(buffer, bytes, piece_bytes + (size_t)me));
}

/* A border is on some page, so this adds to the words on both sides of each. */
static void add_beside_pages(unsigned char *region, size_t bytes)
{
    unsigned char *first = region + PAGE_BYTES - (size_t)region % PAGE_BYTES;
    memset(region, 0, bytes);
    shmem_barrier_all();
    for (unsigned char *page = first; page + sizeof(long) <= region + bytes; page += PAGE_BYTES) {
        shmem_long_atomic_add((long *)page - 1, page - first + 1, right);
        shmem_long_atomic_add((long *)page, page - first + 2, right);
    }
    shmem_barrier_all();
    for (unsigned char *page = first; page + sizeof(long) <= region + bytes; page += PAGE_BYTES)
        CHECK(((long *)page)[-1] == page - first + 1 && ((long *)page)[0] == page - first + 2);
    shmem_barrier_all();
    for (unsigned char *page = first; page + sizeof(long) <= region + bytes; page += CHUNK_BYTES)
        CHECK(shmem_long_atomic_fetch_inc((long *)page, right) == page - first + 2);
    shmem_barrier_all();
}

/* Rank 1 makes no call, and the reflex does not reach the word, so only its thread can serve it. */
static void add_to_computing_rank(long *word)
{
    const long additions = 100;
    *word = 0;
    shmem_barrier_all();
    for (long i = 0; me == 0 && i < additions; i++)
        CHECK(shmem_long_atomic_fetch_inc(word, 1) == i);
    while (me == 1 && *(volatile long *)word < additions)
        continue;
    shmem_barrier_all();
}

static void exercise(unsigned char *region, size_t bytes)
{
    const size_t odd_piece_bytes = 1201;
    tile(region + 1, bytes - 1, bytes);
    tile(region + 1, bytes - 1, odd_piece_bytes);
    add_beside_pages(region, bytes);
    add_to_computing_rank((long *)(region + bytes) - 1);
}

int main(void)
{
    start();
    CHECK((buffer = malloc(GLOBALS_BYTES)));
    exercise(symmetric_zeros(1, HEAP_BYTES), HEAP_BYTES);
    exercise(globals, GLOBALS_BYTES);
    return finish();
}
