/* Reads the limits on address space, and reserves it. */
#include "base/address_space.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

static size_t limit_bytes(int resource)
{
    struct rlimit limit;
    bool is_limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return is_limited ? limit.rlim_cur : SIZE_MAX;
}

/* The first field of statm is the size of the address space, in pages. */
static size_t used_bytes(void)
{
    char text[32];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    size_t pages = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return pages * page_bytes();
}

size_t address_space_spare_bytes(void)
{
    size_t file_bytes = limit_bytes(RLIMIT_FSIZE);
    size_t all = limit_bytes(RLIMIT_AS);
    if (all == SIZE_MAX)
        return file_bytes;
    size_t used = used_bytes();
    return all > used ? MIN((all - used) / 2, file_bytes) : 0;
}

char *address_space_reserve(size_t bytes, size_t alignment, struct error *error)
{
    bytes = ROUND_UP(bytes, page_bytes());
    char *room = mmap(NULL, bytes + alignment, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) {
        error_set_errno(error, "cannot reserve %zu bytes of address space", bytes + alignment);
        return NULL;
    }
    if (alignment == 0)
        return room;
    size_t before = -(uintptr_t)room % alignment;
    if (before > 0)
        munmap(room, before);
    munmap(room + before + bytes, alignment - before);
    return room + before;
}
