/* Finds the executable's writable segments, swaps shared memory in under them, and gives a
 * forked child private memory again. */
#include "shm/globals.h"

#include "base/address_space.h"
#include "shm/mapping.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

struct executable {
    uintptr_t bias;
    const ElfW(Phdr) * headers;
    size_t count;
};

static int keep_first_object(struct dl_phdr_info *object, size_t size, void *executable)
{
    (void)size;
    *(struct executable *)executable =
        (struct executable){object->dlpi_addr, object->dlpi_phdr, object->dlpi_phnum};
    return 1;
}

static struct executable find_executable(void)
{
    struct executable executable = {0};
    dl_iterate_phdr(keep_first_object, &executable);
    return executable;
}

void globals_find(struct globals *globals)
{
    struct executable executable = find_executable();
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    uintptr_t file_end = 0;
    uintptr_t sealed_end = 0;
    for (size_t i = 0; i < executable.count; i++) {
        const ElfW(Phdr) *header = &executable.headers[i];
        uintptr_t address = executable.bias + header->p_vaddr;
        if (header->p_type == PT_GNU_RELRO)
            sealed_end = address + header->p_memsz;
        if (header->p_type == PT_LOAD && header->p_flags & PF_W) {
            start = MIN(start, address);
            end = MAX(end, address + header->p_memsz);
            file_end = MAX(file_end, address + header->p_filesz);
        }
    }
    size_t page = page_bytes();
    start = MAX(start, sealed_end) / page * page;
    *globals = (struct globals){.descriptor = -1};
    if (end <= start)
        return;
    globals->start = (char *)start; /* NOLINT(performance-no-int-to-ptr) */
    globals->bytes = ROUND_UP(end - start, page);
    globals->file_bytes = file_end > start ? ROUND_UP(file_end - start, page) : 0;
}

/* Whether a range, widened to `unit`, lies in one loaded segment. */
static bool is_loaded(const struct executable *executable, const void *address, size_t length,
                      size_t unit)
{
    for (size_t i = 0; i < executable->count; i++) {
        const ElfW(Phdr) *header = &executable->headers[i];
        uintptr_t start = executable->bias + header->p_vaddr;
        size_t bytes = ROUND_UP(start + header->p_memsz, unit) - start / unit * unit;
        size_t offset = (uintptr_t)address - start / unit * unit;
        if (header->p_type == PT_LOAD && offset < bytes && length <= bytes - offset)
            return true;
    }
    return false;
}

bool globals_is_constant(const struct globals *globals, const void *address, size_t length)
{
    struct executable executable = find_executable();
    return is_loaded(&executable, address, length, 1) &&
           ((uintptr_t)address + length <= (uintptr_t)globals->start ||
            (uintptr_t)address >= (uintptr_t)globals->start + globals->bytes);
}

/* Copies the globals as the loader left them. Reading a large .bss would fault in every page of
 * it, so the page map says which were ever touched; a page that it does not vouch for is read. */
static void copy_private_globals(const struct globals *globals, char *destination)
{
    enum {
        PAGES_AT_ONCE = 512
    };
    const uint64_t present_or_swapped = UINT64_C(3) << 62;
    struct executable executable = find_executable();
    size_t page = page_bytes();
    int page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t entries[PAGES_AT_ONCE];
    bool vouched = false;
    for (size_t offset = 0; offset < globals->bytes; offset += page) {
        const char *source = globals->start + offset;
        size_t entry = offset / page % PAGES_AT_ONCE;
        if (entry == 0)
            vouched = pread(page_map, entries, sizeof entries,
                            (off_t)((uintptr_t)source / page * sizeof *entries)) == sizeof entries;
        bool untouched =
            vouched && offset >= globals->file_bytes && !(entries[entry] & present_or_swapped);
        if (!untouched && is_loaded(&executable, source, page, page))
            mapping_copy_nonzero(destination + offset, source, page);
    }
    if (page_map >= 0)
        close(page_map);
}

/* The snapshot is taken before the fork, since the parent runs on while the child starts. */
static struct globals *shared_globals;
static THREAD_LOCAL char *fork_snapshot;

static void take_snapshot(void)
{
    const struct globals *globals = shared_globals;
    if (!globals)
        return;
    fork_snapshot = mmap(NULL, globals->bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (fork_snapshot == MAP_FAILED)
        fatal("fork", "no memory for the child's copy of %zu bytes of globals", globals->bytes);
    mapping_copy_nonzero(fork_snapshot, globals->start, globals->overlaid_bytes);

    /* Reading a hole through the mapping would commit it. */
    off_t end = (off_t)globals->overlaid_bytes;
    for (off_t start; (start = lseek(globals->descriptor, end, SEEK_DATA)) >= 0;) {
        end = lseek(globals->descriptor, start, SEEK_HOLE);
        mapping_copy_nonzero(fork_snapshot + start, globals->start + start, (size_t)(end - start));
    }
}

static void drop_snapshot(void)
{
    if (shared_globals)
        munmap(fork_snapshot, shared_globals->bytes);
}

static void adopt_snapshot(void)
{
    const struct globals *globals = shared_globals;
    shared_globals = NULL;
    if (globals && mremap(fork_snapshot, globals->bytes, globals->bytes,
                          MREMAP_MAYMOVE | MREMAP_FIXED, globals->start) == MAP_FAILED)
        fatal("fork", "cannot give the child its own globals");
}

static bool swap_in(struct globals *globals, char *staging, const int *pieces, int piece_count,
                    size_t piece_bytes, struct error *error)
{
    /* A signal handler's write between the copy and the swap would be lost. */
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    copy_private_globals(globals, staging);
    size_t overlaid = globals->overlaid_bytes;
    bool swapped =
        mapping_overlay(globals->start, overlaid, pieces, piece_count, piece_bytes, error) &&
        mapping_place(globals->start + overlaid, globals->bytes - overlaid, globals->descriptor,
                      overlaid, error);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return swapped;
}

bool globals_share(struct globals *globals, const int *pieces, int piece_count, size_t piece_bytes,
                   struct error *error)
{
    globals->descriptor = mapping_create("sinew-globals", globals->bytes, error);
    if (globals->descriptor < 0 || globals->bytes == 0)
        return globals->descriptor >= 0;
    globals->overlaid_bytes = MIN(globals->bytes, (size_t)piece_count * piece_bytes);
    char *staging = mapping_open(globals->descriptor, globals->bytes, error);
    if (!staging ||
        !mapping_overlay(staging, globals->bytes, pieces, piece_count, piece_bytes, error) ||
        !swap_in(globals, staging, pieces, piece_count, piece_bytes, error))
        return false;
    munmap(staging, globals->bytes);

    shared_globals = globals;
    pthread_atfork(take_snapshot, drop_snapshot, adopt_snapshot);
    return true;
}
