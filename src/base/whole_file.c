/* The text goes to a draft in the same directory, which then takes the file's name. */
#include "base/whole_file.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Closes the descriptor. */
static bool fill(int fd, const char *text)
{
    size_t length = strlen(text);
    bool ends_line = length > 0 && text[length - 1] == '\n';
    bool is_filled = dprintf(fd, "%s%s", text, ends_line ? "" : "\n") >= 0 && fsync(fd) == 0;
    return close(fd) == 0 && is_filled;
}

static bool publish(const char *draft, const char *path, bool may_replace)
{
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, may_replace ? 0 : RENAME_NOREPLACE) == 0)
        return true;
    return errno == EINVAL && link(draft, path) == 0; /* NFS lacks that flag. */
}

bool whole_file_write(const char *path, bool may_replace, const char *text)
{
    const char *slash = strrchr(path, '/');
    char draft[2 * PATH_MAX];
    snprintf(draft, sizeof draft, "%.*s.sinew-%d-%" PRIx64, slash ? (int)(slash - path) + 1 : 0,
             path, getpid(), clock_wall_ns());

    /* No signal may leave the draft behind. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    bool is_written = fd >= 0 && fill(fd, text) && publish(draft, path, may_replace);
    int cause = errno;
    if (fd >= 0)
        unlink(draft);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return is_written;
}
