/* Files that hold results: JSON with a "format" and a "version" at the top, read with care and
 * written whole or not at all. Every error names the file. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* An object that holds only the format and its version. */
json_t *document_create(const char *format, int version);

/* Returns NULL for a file that is unreadable, cut short, of another format, or past `newest`. */
json_t *document_load(const char *path, const char *format, int newest, struct error *error);

/* As json_unpack. The error begins with `what`. */
bool document_unpack(json_t *value, const char *what, struct error *error, const char *format, ...);

/* A JSON string from any bytes, such as a file's name. If they are not UTF-8, each byte outside
 * ASCII becomes a question mark. */
json_t *document_string(const char *bytes);

/* Tells before long work whether document_write would be refused. */
bool document_may_write(const char *path, bool force, struct error *error);

/* An existing file is replaced only with `force`, which the error calls --force. */
bool document_write(const char *path, bool force, const char *text, struct error *error);
bool document_write_json(const char *path, bool force, const json_t *value, struct error *error);

/* Whether both exist, and are one file. `other` may be NULL. */
bool document_is_same_file(const char *path, const char *other);
