/* The copy blocks, so a slow reader holds the writer up as a pipe would. */
#include "cli/relay.h"

#include "base/compiler.h"

#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    COPY_BYTES = 65536,
    BACKGROUND_CHECK_MS = 200,
};

static bool write_all(int to, const char *bytes, ssize_t length)
{
    for (ssize_t written; length > 0; bytes += written, length -= written)
        if ((written = TEMP_FAILURE_RETRY(write(to, bytes, (size_t)length))) < 0)
            return false;
    return true;
}

/* With SIGTTIN blocked, a terminal refuses a job in the background, which may yet come forward. */
static bool may_read_later(int from)
{
    if (errno != EIO)
        return errno == EINTR || errno == EAGAIN;
    return isatty(from) && poll(NULL, 0, BACKGROUND_CHECK_MS) == 0;
}

void relay(int from, int to, int stop)
{
    char bytes[COPY_BYTES];
    struct pollfd waits[] = {{.fd = from, .events = POLLIN}, {.fd = stop, .events = POLLIN}};
    for (int left = -1; left != 0;) {
        if (left < 0 && poll(waits, COUNT_OF(waits), -1) > 0 && waits[1].revents &&
            (ioctl(from, FIONREAD, &left) != 0 || left == 0))
            return;
        ssize_t length =
            read(from, bytes, left > 0 ? MIN((size_t)left, sizeof bytes) : sizeof bytes);
        if (length < 0 ? !may_read_later(from) : length == 0 || !write_all(to, bytes, length))
            return;
        if (left > 0 && length > 0)
            left -= (int)length;
    }
}
