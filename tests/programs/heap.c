/* The symmetric heap: its special cases, reuse, alignment, realloc, and 1 GiB with no setting. */
#include "check.h"

/* Whether the ends of the block are the same block's on the next PE. */
static void check_symmetric(char *block, size_t bytes)
{
    CHECK(block);
    shmem_char_p(block, (char)(me + 1), right);
    shmem_char_p(block + bytes - 1, (char)(me + 1), right);
    shmem_barrier_all();
    CHECK(block[0] == left + 1 && block[bytes - 1] == left + 1);
}

static void nothing_needs_no_barrier(void)
{
    if (me != 0)
        return;
    CHECK(!shmem_malloc(0) && !shmem_calloc(0, 8) && !shmem_calloc(8, 0) && !shmem_align(64, 0));
    CHECK(!shmem_realloc(NULL, 0));
    shmem_free(NULL);
}

static void failure_is_null_everywhere(void)
{
    CHECK(!shmem_malloc(SIZE_MAX) && !shmem_malloc((size_t)1 << 50));
    CHECK(!shmem_calloc(SIZE_MAX / 2 + 2, 2) && !shmem_align(48, 64));
    char *block = shmem_malloc(100);
    fill(block, 100, 1);
    CHECK(!shmem_realloc(block, SIZE_MAX - 8) && is_filled(block, 100, 1));
    shmem_free(block);
}

static void calloc_clears_recycled_memory(void)
{
    char *dirty = shmem_malloc(MIB);
    fill(dirty, MIB, 2);
    shmem_free(dirty);
    char *clean = shmem_calloc(2, MIB);
    CHECK(clean == dirty && shmem_char_g(clean + MIB - 1, right) == 0 && is_zero(clean, 2 * MIB));
    shmem_free(clean);
}

static void blocks_are_aligned(void)
{
    char *spacer = shmem_malloc_with_hints(1, SHMEM_MALLOC_ATOMICS_REMOTE);
    check_symmetric(spacer, 1);
    for (size_t alignment = 8; alignment <= 2 * MIB; alignment *= 8) {
        char *block = shmem_align(alignment, 100);
        CHECK((uintptr_t)block % alignment == 0 && (uintptr_t)block % 64 == 0);
        check_symmetric(block, 100);
        shmem_free(block);
    }
    shmem_free(spacer);
}

static void realloc_keeps_the_contents(void)
{
    char *block = shmem_realloc(NULL, 1000);
    fill(block, 1000, (size_t)me);
    CHECK(shmem_realloc(block, 5000) == block);
    char *obstacle = shmem_malloc(1);
    char *moved = shmem_realloc(block, 3 * MIB);
    char theirs[1000];
    CHECK(moved && moved != block && is_filled(moved, 1000, (size_t)me));
    shmem_getmem(theirs, moved, sizeof theirs, right);
    CHECK(is_filled(theirs, sizeof theirs, (size_t)right));
    CHECK(shmem_realloc(moved, 10) == moved && is_filled(moved, 10, (size_t)me));
    CHECK(!shmem_realloc(moved, 0));
    shmem_free(obstacle);
}

static void a_gibibyte_needs_no_setting(void)
{
    char *block = shmem_calloc(1024, MIB);
    CHECK(block && block[512 * MIB] == 0);
    check_symmetric(block, 1024 * MIB);
    shmem_free(block);
}

int main(void)
{
    start();
    nothing_needs_no_barrier();
    failure_is_null_everywhere();
    calloc_clears_recycled_memory();
    blocks_are_aligned();
    realloc_keeps_the_contents();
    if (pes <= 2) /* The reflex commits its share of each heap, which takes time. */
        a_gibibyte_needs_no_setting();
    return finish();
}
