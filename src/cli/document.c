/* Reads and writes the files that hold results. */
#include "cli/document.h"

#include "base/whole_file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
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

bool document_unpack(json_t *value, const char *what, struct error *error, const char *format, ...)
{
    json_error_t cause;
    va_list arguments;
    va_start(arguments, format);
    int status = json_vunpack_ex(value, &cause, 0, format, arguments);
    va_end(arguments);
    return status == 0 || error_set(error, "%s: %s", what, cause.text);
}

json_t *document_string(const char *bytes)
{
    json_t *string = json_string(bytes);
    if (string)
        return string;
    char *ascii = allocate(strlen(bytes) + 1, 1);
    for (size_t i = 0; bytes[i]; i++)
        ascii[i] = (char)((unsigned char)bytes[i] > SCHAR_MAX ? '?' : bytes[i]);
    string = json_string(ascii);
    free(ascii);
    return string;
}

bool document_is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return other && stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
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

bool document_write(const char *path, bool force, const char *text, struct error *error)
{
    if (!document_may_write(path, force, error))
        return false;
    if (whole_file_write(path, force, text))
        return true;
    return errno == EEXIST ? refuse_existing(path, error)
                           : error_set_errno(error, "cannot write %.300s", path);
}

bool document_write_json(const char *path, bool force, const json_t *value, struct error *error)
{
    char *text = json_dumps(value, JSON_INDENT(1) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    bool is_written = text ? document_write(path, force, text, error)
                           : error_set(error, "cannot write %.300s: out of memory", path);
    free(text);
    return is_written;
}
