/* Reads and writes the files that hold results. */
#include "cli/document.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_DOCUMENT_MIB = 256,
    SIGNIFICANT_DIGITS = 9,
};

json_t *document_create(const char *format, int version)
{
    return json_pack("{ss si}", "format", format, "version", version);
}

static json_t *parse(FILE *file, const char *path, const char *format, struct error *error)
{
    struct stat status = {0};
    fstat(fileno(file), &status);
    if (S_ISDIR(status.st_mode)) {
        error_set(error, "%.200s is a directory, not a %s file", path, format);
        return NULL;
    }
    if ((size_t)status.st_size > MAX_DOCUMENT_MIB * MIB) {
        error_set(error, "%.200s is not a %s file: it is larger than %d MiB", path, format,
                  MAX_DOCUMENT_MIB);
        return NULL;
    }
    json_error_t cause;
    json_t *document = json_loadf(file, 0, &cause);
    if (document)
        return document;
    if (cause.position == 0 && feof(file))
        error_set(error, "%.200s is empty", path);
    else if (feof(file) && cause.line > 0 && strncmp(cause.text, "'[' or '{'", 10) != 0)
        error_set(error, "%.200s is truncated: it ends in the middle of line %d", path, cause.line);
    else
        error_set(error, "%.200s is not a %s file: line %d is not JSON (%s)", path, format,
                  cause.line, cause.text);
    return NULL;
}

static bool check_heading(json_t *document, const char *path, const char *format, int newest,
                          struct error *error)
{
    const char *found = json_string_value(json_object_get(document, "format"));
    json_int_t version = json_integer_value(json_object_get(document, "version"));
    if (!found)
        return error_set(error, "%.200s is not a %s file: it names no format", path, format);
    if (strcmp(found, format) != 0)
        return error_set(error, "%.200s is not a %s file: its format is \"%.60s\"", path, format,
                         found);
    if (version < 1)
        return error_set(error, "%.200s is damaged: it has no version number", path);
    if (version > newest)
        return error_set(error,
                         "%.200s is from a newer Sinew: its format is version %lld, and this "
                         "release reads up to %d",
                         path, (long long)version, newest);
    return true;
}

json_t *document_load(const char *path, const char *format, int newest, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        error_set_errno(error, "cannot read %.300s", path);
        return NULL;
    }
    json_t *document = parse(file, path, format, error);
    fclose(file);
    if (document && !check_heading(document, path, format, newest, error)) {
        json_decref(document);
        return NULL;
    }
    return document;
}

json_t *document_string(const char *bytes)
{
    json_t *string = json_string(bytes);
    if (string)
        return string;
    char *ascii = allocate(strlen(bytes) + 1, 1);
    for (size_t i = 0; bytes[i]; i++)
        ascii[i] = (unsigned char)bytes[i] > SCHAR_MAX ? (char)'?' : bytes[i];
    string = json_string(ascii);
    free(ascii);
    return string;
}

static bool refuse_existing(const char *path, struct error *error)
{
    return error_set(error, "%.300s exists; --force replaces it", path);
}

bool document_may_write(const char *path, bool force, struct error *error)
{
    struct stat status;
    if (!*path)
        return error_set(error, "the name of the file to write is empty");
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "cannot write %.300s: it is not a regular file", path);
    if (lstat(path, &status) == 0 && !force)
        return refuse_existing(path, error);
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return access(dirname(copy), W_OK | X_OK) == 0 ||
           error_set_errno(error, "cannot write %.300s", path);
}

/* Closes the descriptor. */
static bool fill(int fd, const char *text)
{
    mode_t mask = umask(0);
    umask(mask);
    fchmod(fd, DEFFILEMODE & ~mask);
    size_t length = strlen(text);
    bool ends_line = length > 0 && text[length - 1] == '\n';
    bool is_filled = dprintf(fd, "%s%s", text, ends_line ? "" : "\n") >= 0 && fsync(fd) == 0;
    return close(fd) == 0 && is_filled;
}

static bool publish(const char *draft, const char *path, bool force)
{
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, force ? 0 : RENAME_NOREPLACE) == 0)
        return true;
    return errno == EINVAL && link(draft, path) == 0; /* NFS lacks that flag. */
}

bool document_write(const char *path, bool force, const char *text, struct error *error)
{
    if (!document_may_write(path, force, error))
        return false;
    char copy[PATH_MAX], draft[PATH_MAX + sizeof "/.sinew-XXXXXX"];
    snprintf(copy, sizeof copy, "%s", path);
    snprintf(draft, sizeof draft, "%s/.sinew-XXXXXX", dirname(copy));

    /* No signal may leave the draft behind. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool is_written = fd >= 0 && fill(fd, text) && publish(draft, path, force);
    if (!is_written && errno == EEXIST)
        refuse_existing(path, error);
    else if (!is_written)
        error_set_errno(error, "cannot write %.300s", path);
    if (fd >= 0)
        unlink(draft);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return is_written;
}

bool document_write_json(const char *path, bool force, const json_t *value, struct error *error)
{
    char *text = json_dumps(value, JSON_INDENT(1) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    bool is_written = text ? document_write(path, force, text, error)
                           : error_set(error, "cannot write %.300s: out of memory", path);
    free(text);
    return is_written;
}
