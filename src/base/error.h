/* Errors. A function that can fail explains why in a struct error; what cannot go on ends the
 * job with a message that names the rank, host, call and cause. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

struct error {
    char text[512];
};

/* Records a cause. Returns false, so that a caller can write `return error_set(...)`. */
PRINTF_LIKE(2) bool error_set(struct error *error, const char *format, ...);

/* The same, followed by the text of errno. */
PRINTF_LIKE(2) bool error_set_errno(struct error *error, const char *format, ...);

/* Sets the rank that messages name, and how fatal() ends the other ranks. */
void error_identify(int rank, void (*abort_job)(int status));

/* Prints "sinew: rank R on HOST: CALL: CAUSE" and ends the job with status 1. */
PRINTF_LIKE(2) COLD _Noreturn void fatal(const char *call, const char *format, ...);

/* Prints "sinew: rank R on HOST: TEXT" and goes on. */
PRINTF_LIKE(1) COLD void notice(const char *format, ...);

/* The same for each line of a text, all in one write. */
COLD void notice_lines(const char *text);

/* Writes how such a line begins, and returns its length. */
size_t notice_prefix(char *text, size_t bytes, int rank);

/* Flushes the program's C streams, without waiting on one that another thread holds. */
void flush_streams(void);

/* Zeroed memory for the library's own state. Running out of it ends the job. */
void *allocate(size_t count, size_t size);

/* A terminated copy of the first `length` bytes, in such memory. */
char *allocate_text(const char *text, size_t length);

/* The same for a table that is never freed, and that takes memory only where it is written. */
void *allocate_sparse(size_t count, size_t size);
