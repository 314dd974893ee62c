/* Creates memory files and maps them. */
#include "shm/mapping.h"

#include "base/streams.h"

#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

int mapping_create(const char *name, size_t bytes, struct error *error)
{
    /* The limit on a file's size holds for memory files too, and exceeding it kills. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
        error_set(error, "cannot create %zu bytes of shared memory, since `ulimit -f` allows %zu",
                  bytes, (size_t)limit.rlim_cur);
        return -1;
    }
    streams_reserve_closed();
    int descriptor = memfd_create(name, MFD_CLOEXEC);
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)bytes) == 0)
        return descriptor;
    error_set_errno(error, "cannot create %zu bytes of shared memory", bytes);
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

char *mapping_open(int descriptor, size_t bytes, struct error *error)
{
    char *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (address != MAP_FAILED)
        return address;
    error_set_errno(error, "cannot map %zu bytes of shared memory", bytes);
    return NULL;
}

bool mapping_place(char *address, size_t bytes, int descriptor, size_t offset, struct error *error)
{
    /* The system call itself: a sanitizer's mmap would forget the red zones of globals. */
    if (bytes > 0 && syscall(SYS_mmap, address, bytes, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_FIXED, descriptor, offset) == -1)
        return error_set_errno(error, "cannot map %zu bytes of shared memory", bytes);
    return true;
}

bool mapping_overlay(char *address, size_t bytes, const int *descriptors, int count,
                     size_t piece_bytes, struct error *error)
{
    for (size_t offset = 0; offset < bytes && count > 0; offset += piece_bytes, count--)
        if (!mapping_place(address + offset, MIN(piece_bytes, bytes - offset), *descriptors++, 0,
                           error))
            return false;
    return true;
}

/* It may read between variables,
 * so it is hidden from the sanitizers, and volatile keeps it from becoming their memcpy. */
__attribute__((no_sanitize("address", "thread"))) void
mapping_copy_nonzero(char *destination, const char *source, size_t bytes)
{
    const volatile uint64_t *words = (const volatile uint64_t *)source;
    for (size_t i = 0; i < bytes / sizeof *words; i++) {
        uint64_t word = words[i];
        if (word)
            ((uint64_t *)destination)[i] = word;
    }
}
