/* The system calls of userfaultfd(2). */
#include "dsm/userfault.h"

#include "base/streams.h"
#include "dsm/space.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int descriptor = -1;

/* Only the privileged may make the kernel wait for a page. Others' system calls get EFAULT. */
bool userfault_open(struct error *error)
{
    streams_reserve_closed();
    descriptor = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    if (descriptor < 0 && errno == EPERM)
        descriptor = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    if (descriptor < 0)
        return error_set_errno(error, "cannot use userfaultfd, which a container must allow");
    /* Without its event, mremap would take a range out of the descriptor's care. */
    struct uffdio_api api = {.api = UFFD_API,
                             .features = UFFD_FEATURE_PAGEFAULT_FLAG_WP | UFFD_FEATURE_EVENT_REMAP};
    if (ioctl(descriptor, UFFDIO_API, &api) == 0 && api.features & UFFD_FEATURE_PAGEFAULT_FLAG_WP)
        return true;
    close(descriptor);
    return error_set(error, "this kernel's userfaultfd cannot protect pages from writes");
}

COLD _Noreturn static void refuse(const char *action, const void *start)
{
    fatal(NULL, "cannot %s distributed shared memory at %p: %m%s", action, start,
          errno == ENOMEM ? "; lower SINEW_DSM_CACHE, or raise vm.max_map_count" : "");
}

/* A forked child would read zeros from absent pages, so it gets no mapping at all. */
static char *map_absent(char *start, size_t bytes)
{
    start = mmap(start, bytes, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start ? MAP_FIXED : 0), -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, bytes, MADV_NOHUGEPAGE);
    madvise(start, bytes, MADV_DONTDUMP);
    struct uffdio_register care = {.range = {(uintptr_t)start, bytes},
                                   .mode = UFFDIO_REGISTER_MODE_MISSING | UFFDIO_REGISTER_MODE_WP};
    /* After mlockall the mapping comes filled. */
    bool is_ready = munlock(start, bytes) == 0 && madvise(start, bytes, MADV_DONTNEED) == 0 &&
                    madvise(start, bytes, MADV_DONTFORK) == 0;
    return is_ready && ioctl(descriptor, UFFDIO_REGISTER, &care) == 0 ? start : NULL;
}

bool userfault_cover(char *start, size_t bytes)
{
    return map_absent(start, bytes) != NULL;
}

void userfault_cover_at_once(char *start, size_t bytes)
{
    char *absent = map_absent(NULL, bytes);
    if (!absent || mremap(absent, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
        refuse("remap", start);
}

int userfault_read(struct fault faults[FAULTS_AT_ONCE])
{
    struct uffd_msg messages[FAULTS_AT_ONCE];
    ssize_t bytes = read(descriptor, messages, sizeof messages);
    if (bytes < 0 && errno != EINTR)
        fatal(NULL, "cannot read page faults: %m");
    int count = 0;
    for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *messages; i++)
        if (messages[i].event == UFFD_EVENT_PAGEFAULT)
            faults[count++] =
                (struct fault){(char *)messages[i].arg.pagefault.address,
                               messages[i].arg.pagefault.flags & UFFD_PAGEFAULT_FLAG_WRITE};
    return count;
}

void userfault_wake(char *page)
{
    if (ioctl(descriptor, UFFDIO_WAKE, &(struct uffdio_range){(uintptr_t)page, space.page_bytes}))
        refuse("resume a thread that waits for", page);
}

void userfault_install(char *start, const char *source, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        struct uffdio_copy copy = {.dst = (uintptr_t)start + done,
                                   .src = (uintptr_t)source + done,
                                   .len = bytes - done,
                                   .mode = UFFDIO_COPY_MODE_WP | UFFDIO_COPY_MODE_DONTWAKE};
        if (ioctl(descriptor, UFFDIO_COPY, &copy) != 0 && errno != EAGAIN)
            refuse("fill", start + done);
        done += (size_t)MAX(copy.copy, 0);
    }
}

void userfault_protect(char *start, size_t bytes, bool is_protected)
{
    struct uffdio_writeprotect change = {.range = {(uintptr_t)start, bytes},
                                         .mode = is_protected ? UFFDIO_WRITEPROTECT_MODE_WP
                                                              : UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
    if (ioctl(descriptor, UFFDIO_WRITEPROTECT, &change) != 0)
        refuse("protect", start);
}

void userfault_discard(char *start, size_t bytes)
{
    if (madvise(start, bytes, MADV_DONTNEED) != 0)
        refuse("discard", start);
}
