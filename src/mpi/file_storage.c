/* Every system call that MPI makes on a file. */
#include "mpi/file_storage.h"

#include "core/hang.h"
#include "mpi/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ZFS_MAGIC 0x2fc12fc1
#define NFS_PREFIX "nfs:"

static int class_of_errno(int number)
{
    switch (number) {
    case ENOENT:
        return MPI_ERR_NO_SUCH_FILE;
    case EEXIST:
        return MPI_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return MPI_ERR_ACCESS;
    case EROFS:
        return MPI_ERR_READ_ONLY;
    case ENOSPC:
        return MPI_ERR_NO_SPACE;
    case EDQUOT:
        return MPI_ERR_QUOTA;
    case EBUSY:
    case ETXTBSY:
        return MPI_ERR_FILE_IN_USE;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
        return MPI_ERR_BAD_FILE;
    default:
        return MPI_ERR_IO;
    }
}

static int fail_to(const char *verb, const char *path)
{
    int number = errno;
    return fail(class_of_errno(number), "cannot %s \"%.200s\": %s", verb, path, strerror(number));
}

/* Programs for ROMIO may name its driver first. */
static const char *without_prefix(const char *name)
{
    static const char *const prefixes[] = {
        "ufs:", NFS_PREFIX, "lustre:", "gpfs:", "panfs:", "xfs:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return name + strlen(prefixes[i]);
    return name;
}

static int check_path(const char *path)
{
    return path[0] ? MPI_SUCCESS : fail(MPI_ERR_BAD_FILE, "the file's name is empty");
}

static enum storage_kind find_kind(int descriptor)
{
    struct statfs system;
    switch (fstatfs(descriptor, &system) == 0 ? (uint32_t)system.f_type : 0) {
    case BTRFS_SUPER_MAGIC:
    case EXT4_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case XFS_SUPER_MAGIC:
    case ZFS_MAGIC:
        return STORAGE_LOCAL;
    case NFS_SUPER_MAGIC:
        return STORAGE_CACHING;
    default:
        return STORAGE_COHERENT;
    }
}

/* An NFS client remembers that a name was missing until it looks at the directory afresh. */
static void revisit_directory(const char *path)
{
    char *copy = allocate_text(path, strlen(path));
    int directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0)
        close(directory);
    free(copy);
}

/* Filling holes needs reading, so that is asked for even in MPI_MODE_WRONLY. */
static bool open_descriptor(struct storage *storage, int amode, int flags, unsigned permissions)
{
    int access = amode & MPI_MODE_RDONLY ? O_RDONLY : O_RDWR;
    flags |= O_CLOEXEC | O_NOCTTY;
    storage->descriptor = open(storage->path, flags | access, permissions);
    storage->can_read = storage->descriptor >= 0;
    if (!storage->can_read && errno == EACCES && amode & MPI_MODE_WRONLY)
        storage->descriptor = open(storage->path, flags | O_WRONLY, permissions);
    return storage->descriptor >= 0;
}

int storage_open(struct storage *storage, const char *name, int amode, bool is_first,
                 unsigned permissions)
{
    const char *unprefixed = without_prefix(name);
    storage->path = allocate_text(unprefixed, strlen(unprefixed));
    TRY(check_path(storage->path));
    struct stat status;
    bool is_found = stat(storage->path, &status) == 0;
    if (is_found && (S_ISDIR(status.st_mode) || S_ISFIFO(status.st_mode)))
        return fail(MPI_ERR_BAD_FILE, "\"%.200s\" is a %s", storage->path,
                    S_ISDIR(status.st_mode) ? "directory" : "pipe");
    if (!is_found && !is_first)
        revisit_directory(storage->path);

    int flags = 0;
    if (is_first && amode & MPI_MODE_CREATE)
        flags = O_CREAT | (amode & MPI_MODE_EXCL ? O_EXCL : 0);
    if (!open_descriptor(storage, amode, flags, permissions))
        return fail_to("open", storage->path);
    bool is_named_nfs = strncasecmp(name, NFS_PREFIX, strlen(NFS_PREFIX)) == 0;
    storage->kind = is_named_nfs ? STORAGE_CACHING : find_kind(storage->descriptor);

    /* The program may change its directory before the file is deleted. */
    char *directory = storage->path[0] != '/' ? getcwd(NULL, 0) : NULL;
    if (directory && amode & MPI_MODE_DELETE_ON_CLOSE) {
        char *absolute = allocate(strlen(directory) + strlen(storage->path) + 2, 1);
        stpcpy(stpcpy(stpcpy(absolute, directory), "/"), storage->path);
        free(storage->path);
        storage->path = absolute;
    }
    free(directory);
    return MPI_SUCCESS;
}

int storage_close(struct storage *storage)
{
    bool is_closed = storage->descriptor < 0 || close(storage->descriptor) == 0 || errno == EINTR;
    storage->descriptor = -1;
    return is_closed ? MPI_SUCCESS : fail_to("close", storage->path);
}

int storage_delete(const char *name, bool may_be_gone)
{
    const char *path = without_prefix(name);
    TRY(check_path(path));
    bool is_gone = unlink(path) == 0 || (may_be_gone && errno == ENOENT);
    return is_gone ? MPI_SUCCESS : fail_to("delete", path);
}

size_t storage_call_bytes(const struct storage *storage)
{
    return storage->kind == STORAGE_LOCAL ? 4 * KIB : 128 * KIB;
}

static bool set_lock(struct storage *storage, struct region region, short type)
{
    struct flock lock = {.l_type = type,
                         .l_whence = SEEK_SET,
                         .l_start = region.low,
                         .l_len = region.high - region.low};
    struct hang_note note;
    hang_leave_note(&note, NULL, hang_say_text, "the file system to lock a part of a file");
    bool is_set = TEMP_FAILURE_RETRY(fcntl(storage->descriptor, F_OFD_SETLKW, &lock)) == 0;
    hang_withdraw_note(&note);
    return is_set;
}

int storage_lock(struct storage *storage, struct region region, bool writes)
{
    pthread_mutex_lock(&storage->mutex);
    if (set_lock(storage, region, writes ? F_WRLCK : F_RDLCK))
        return MPI_SUCCESS;
    int code = fail(MPI_ERR_IO,
                    "cannot lock \"%.100s\": %s; without fcntl's locks, give the hint "
                    "sinew_locking=nothing and leave atomic mode off",
                    storage->path, strerror(errno));
    pthread_mutex_unlock(&storage->mutex);
    return code;
}

int storage_unlock(struct storage *storage, struct region region, int code)
{
    if (!set_lock(storage, region, F_UNLCK) && code == MPI_SUCCESS)
        code = fail_to("unlock", storage->path);
    pthread_mutex_unlock(&storage->mutex);
    return code;
}

int storage_read(struct storage *storage, struct region region, char *buffer, size_t *done)
{
    while (region.low < region.high) {
        ssize_t bytes = TEMP_FAILURE_RETRY(
            pread(storage->descriptor, buffer, region_bytes(region), region.low));
        if (bytes <= 0)
            return bytes == 0 ? MPI_SUCCESS : fail_to("read", storage->path);
        region.low += bytes;
        buffer += bytes;
        *done += (size_t)bytes;
    }
    return MPI_SUCCESS;
}

int storage_read_padded(struct storage *storage, struct region region, char *buffer)
{
    size_t done = 0;
    TRY(storage_read(storage, region, buffer, &done));
    memset(buffer + done, 0, region_bytes(region) - done);
    return MPI_SUCCESS;
}

int storage_write(struct storage *storage, struct region region, const char *buffer, size_t *done)
{
    storage->is_dirty = true;
    while (region.low < region.high) {
        errno = ENOSPC; /* If nothing is written, and no cause given. */
        ssize_t bytes = TEMP_FAILURE_RETRY(
            pwrite(storage->descriptor, buffer, region_bytes(region), region.low));
        if (bytes <= 0)
            return fail_to("write", storage->path);
        region.low += bytes;
        buffer += bytes;
        *done += (size_t)bytes;
    }
    return MPI_SUCCESS;
}

int storage_size(struct storage *storage, MPI_Offset *size)
{
    int flags = storage->kind == STORAGE_CACHING ? AT_STATX_FORCE_SYNC : 0;
    struct statx status;
    if (statx(storage->descriptor, "", AT_EMPTY_PATH | flags, STATX_SIZE, &status) != 0)
        return fail_to("measure", storage->path);
    *size = (MPI_Offset)status.stx_size;
    return MPI_SUCCESS;
}

int storage_resize(struct storage *storage, MPI_Offset size)
{
    storage->is_dirty = true;
    bool is_done = TEMP_FAILURE_RETRY(ftruncate(storage->descriptor, size)) == 0;
    return is_done ? MPI_SUCCESS : fail_to("resize", storage->path);
}

int storage_reserve(struct storage *storage, MPI_Offset size)
{
    storage->is_dirty = true;
    do
        errno = size > 0 ? posix_fallocate(storage->descriptor, 0, size) : 0;
    while (errno == EINTR);
    return errno == 0 ? MPI_SUCCESS : fail_to("make room for", storage->path);
}

/* A device such as /dev/null cannot be synced, and says so with EINVAL. */
int storage_sync(struct storage *storage)
{
    if (!atomic_exchange(&storage->is_dirty, false) ||
        TEMP_FAILURE_RETRY(fdatasync(storage->descriptor)) == 0 || errno == EINVAL)
        return MPI_SUCCESS;
    storage->is_dirty = true;
    return fail_to("sync", storage->path);
}
