/* A tree may belong to a user, move, or lie on a mount that ignores capabilities. So they are never
 * given to the tree's helper, but to a copy that only root can change. */
#include "cli/enabling.h"

#include "reflex/helper/capabilities.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

static const mode_t everybodys_mode = 0755;
static const mode_t groups_mode = 0750;

/* The helper that is about to go. */
struct predecessor {
    int file; /* Or -1 if there is none. */
    struct helper_limits limits;
    gid_t group;
};

/* Debian gives /usr/local to the group staff, and counts its members as root. With an access list,
 * the group's bits also stand for the users that it names. */
static bool is_roots_alone(const char *path, const struct stat *status)
{
    const struct group *staff = getgrnam("staff");
    bool group_is_root = (status->st_gid == 0 || (staff && status->st_gid == staff->gr_gid)) &&
                         getxattr(path, "system.posix_acl_access", NULL, 0) < 0;
    return status->st_uid == 0 && !(status->st_mode & (S_IWOTH | (group_is_root ? 0 : S_IWGRP)));
}

/* Resolves a path, and checks it and each directory above it. Those may be sticky, as /tmp is. */
static bool resolve_trusted(const char *path, char resolved[PATH_MAX], struct error *error)
{
    char walk[PATH_MAX];
    if (!realpath(path, resolved))
        return error_set_errno(error, "cannot find %.300s", path);
    snprintf(walk, sizeof walk, "%s", resolved);
    for (char *each = walk;; each = dirname(each)) {
        struct stat status;
        if (stat(each, &status) != 0)
            return error_set_errno(error, "cannot examine %.300s", each);
        if (status.st_mode & S_ISVTX && strcmp(each, resolved) != 0)
            status.st_mode &= ~(mode_t)(S_IWGRP | S_IWOTH);
        if (!is_roots_alone(each, &status))
            return error_set(error, "others than root can change %.300s", each);
        if (strcmp(each, "/") == 0)
            return true;
    }
}

static bool check_segment(const struct helper_image *image, const ElfW(Phdr) * segment,
                          struct error *error)
{
    const char *start = image->bytes + segment->p_offset;
    char linker[PATH_MAX];
    if (segment->p_type == PT_INTERP)
        return memchr(start, '\0', segment->p_filesz)
                   ? resolve_trusted(start, linker, error)
                   : error_set(error, "the helper's file is damaged");
    for (size_t offset = 0;
         segment->p_type == PT_DYNAMIC && offset + sizeof(ElfW(Dyn)) <= segment->p_filesz;
         offset += sizeof(ElfW(Dyn))) {
        ElfW(Dyn) entry;
        memcpy(&entry, start + offset, sizeof entry);
        if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH)
            return error_set(error, "the helper would take libraries from directories of its own; "
                                    "build it without -rpath");
    }
    return true;
}

/* Whoever can change the dynamic linker or a library would get the capabilities too. */
static bool check_linking(const struct helper_image *image, struct error *error)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)image->bytes;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phoff > image->length ||
        header->e_phnum > (image->length - header->e_phoff) / sizeof(ElfW(Phdr)))
        return error_set(error, "the helper's file is damaged");
    for (size_t i = 0; i < header->e_phnum; i++) {
        ElfW(Phdr) segment;
        memcpy(&segment, image->bytes + header->e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_offset > image->length || segment.p_filesz > image->length - segment.p_offset)
            return error_set(error, "the helper's file is damaged");
        if (!check_segment(image, &segment, error))
            return false;
    }
    return true;
}

/* Gives the path by which no user can lead the copy elsewhere. */
static bool prepare_place(const char *target, char place[PATH_MAX], struct error *error)
{
    char text[PATH_MAX];
    if (snprintf(text, sizeof text, "%s", target) >= PATH_MAX)
        return error_set(error, "the helper's path is too long");
    const char *parent = dirname(text);
    mode_t mask = umask(0);
    bool exists = mkdir(parent, everybodys_mode) == 0 || errno == EEXIST;
    umask(mask);
    if (!exists)
        return error_set_errno(error, "cannot make %.300s", parent);
    char directory[PATH_MAX];
    struct statvfs mount;
    if (!resolve_trusted(parent, directory, error))
        return false;
    if (statvfs(directory, &mount) == 0 && mount.f_flag & (ST_NOSUID | ST_NOEXEC))
        return error_set(error, "%.300s is mounted nosuid or noexec; choose another with --helper",
                         directory);
    const char *slash = strrchr(target, '/');
    return snprintf(place, PATH_MAX, "%s/%s", directory, slash ? slash + 1 : target) < PATH_MAX ||
           error_set(error, "the helper's path is too long");
}

static bool find_predecessor(const char *path, struct predecessor *old, struct error *error)
{
    *old = (struct predecessor){-1, {.programs = STAMP_DEFAULT_PROGRAMS}, 0};
    struct helper_image image;
    if (!helper_image_open(&image, path)) {
        if (errno == ENOEXEC)
            return error_set(error, "%.300s is not Sinew's helper, and is left alone", path);
        return errno == ENOENT || error_set_errno(error, "cannot read %.300s", path);
    }
    old->limits = image.stamp->limits;
    helper_image_close(&image);
    struct stat status;
    old->file = open(path, O_RDONLY | O_CLOEXEC);
    if (old->file < 0 || fstat(old->file, &status) != 0)
        return error_set_errno(error, "cannot read %.300s", path);
    old->group = status.st_mode & S_IXOTH ? 0 : status.st_gid;
    return true;
}

/* A user may have kept the file open, and could still run it once it has no name. */
static bool disarm(const struct predecessor *old, struct error *error)
{
    bool disarmed = old->file < 0 || fremovexattr(old->file, CAPABILITIES_ATTRIBUTE) == 0 ||
                    errno == ENODATA || errno == EOPNOTSUPP;
    return disarmed || error_set_errno(error, "cannot take the old helper's capabilities away");
}

/* The capabilities come last, since a write or a change of owner clears them. */
static bool write_copy(int file, const struct helper_image *image, gid_t group, struct error *error)
{
    const struct vfs_cap_data capabilities = {
        VFS_CAP_REVISION_2,
        {{.permitted = (uint32_t)CAPABILITIES_OF_HELPER},
         {.permitted = (uint32_t)(CAPABILITIES_OF_HELPER >> 32)}},
    };
    errno = ENOSPC;
    if (write(file, image->bytes, image->length) != (ssize_t)image->length ||
        fchown(file, 0, group) != 0 || fchmod(file, group ? groups_mode : everybodys_mode) != 0)
        return error_set_errno(error, "cannot write the helper's copy");
    if (fsetxattr(file, CAPABILITIES_ATTRIBUTE, &capabilities, sizeof capabilities, 0) != 0)
        return error_set_errno(error,
                               "cannot give the helper capabilities there, as on NFS; choose "
                               "a local place with --helper");
    return fsync(file) == 0 || error_set_errno(error, "cannot write the helper's copy");
}

static bool put_copy(const struct helper_image *image, const char *place, gid_t group,
                     struct error *error)
{
    char draft[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(draft, sizeof draft, "%s.XXXXXX", place);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return error_set_errno(error, "cannot write beside %.300s", place);
    bool written = write_copy(file, image, group, error);
    close(file);
    if (written &&
        (rename(draft, place) == 0 || error_set_errno(error, "cannot make %.300s", place)))
        return true;
    unlink(draft);
    return false;
}

static void apply_limits(struct helper_image *image, const struct predecessor *old,
                         struct enabling *enabling)
{
    if (enabling->memory_bytes < 0)
        enabling->memory_bytes = (int64_t)old->limits.memory_bytes;
    if (enabling->programs < 0)
        enabling->programs = (int64_t)old->limits.programs;
    if (enabling->group == (gid_t)-1)
        enabling->group = old->group;
    image->stamp->limits =
        (struct helper_limits){(uint64_t)enabling->memory_bytes, (uint64_t)enabling->programs};
}

bool helper_enable(const char *source, const char *target, struct enabling *enabling,
                   struct error *error)
{
    struct helper_image image;
    if (!helper_image_open(&image, source))
        return errno == ENOENT
                   ? error_set(error, "there is no %.300s; Sinew was built without the reflex",
                               source)
                   : error_set_errno(error, "cannot read the helper %.300s", source);
    char place[PATH_MAX];
    struct predecessor old = {.file = -1};
    bool enabled = check_linking(&image, error) && prepare_place(target, place, error) &&
                   find_predecessor(place, &old, error);
    if (enabled) {
        apply_limits(&image, &old, enabling);
        enabled = put_copy(&image, place, enabling->group, error) && disarm(&old, error);
    }
    if (old.file >= 0)
        close(old.file);
    helper_image_close(&image);
    return enabled;
}

bool helper_disable(const char *target, struct error *error)
{
    struct predecessor old;
    bool disabled = find_predecessor(target, &old, error) && disarm(&old, error) &&
                    (old.file < 0 || unlink(target) == 0 ||
                     error_set_errno(error, "cannot remove %.300s", target));
    if (old.file >= 0)
        close(old.file);
    return disabled;
}
