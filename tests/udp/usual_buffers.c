/* Linked into a program, gives it the socket buffers that an ordinary user gets on a stock kernel.
 * The real limits belong to the whole machine, so a test may not lower them. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static const int usual_limit_bytes = 208 << 10;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int setsockopt(int descriptor, int level, int name,
                                                      const void *value, socklen_t length)
{
    if (level == SOL_SOCKET && (name == SO_RCVBUFFORCE || name == SO_SNDBUFFORCE)) {
        errno = EPERM;
        return -1;
    }
    if (level == SOL_SOCKET && (name == SO_RCVBUF || name == SO_SNDBUF) &&
        *(const int *)value > usual_limit_bytes)
        value = &usual_limit_bytes;
    return (int)syscall(SYS_setsockopt, descriptor, level, name, value, length);
}
