/* Formats errors and ends the job on a fatal one. */
#include "base/error.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PREFIX_BYTES = HOST_NAME_MAX + 32
};

static struct {
    int rank;
    void (*abort_job)(int status);
} identity;

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

bool error_set_errno(struct error *error, const char *format, ...)
{
    const char *cause = strerror(errno);
    struct error action;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action.text, sizeof action.text, format, arguments);
    va_end(arguments);
    return error_set(error, "%s: %s", action.text, cause);
}

void error_identify(int rank, void (*abort_job)(int status))
{
    identity.rank = rank;
    identity.abort_job = abort_job;
}

size_t notice_prefix(char *text, size_t bytes, int rank)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    snprintf(text, bytes, "sinew: rank %d on %s: ", rank, host);
    return strlen(text);
}

/* One write to the descriptor: lines of different ranks do not mix, and no stream is locked. */
static void report(const char *call, const char *format, va_list arguments)
{
    char prefix[PREFIX_BYTES];
    char text[1024];
    notice_prefix(prefix, sizeof prefix, identity.rank);
    vsnprintf(text, sizeof text, format, arguments);
    dprintf(STDERR_FILENO, "%s%s%s%s\n", prefix, call ? call : "", call ? ": " : "", text);
}

void flush_streams(void)
{
    FILE *streams[] = {stdout, stderr};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        if (ftrylockfile(streams[i]) == 0) {
            fflush(streams[i]);
            funlockfile(streams[i]);
        }
    }
}

void fatal(const char *call, const char *format, ...)
{
    static atomic_flag ending = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&ending))
        pause(); /* Another thread is already ending the process. */

    flush_streams();
    va_list arguments;
    va_start(arguments, format);
    report(call, format, arguments);
    va_end(arguments);
    if (identity.abort_job)
        identity.abort_job(EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}

void notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(NULL, format, arguments);
    va_end(arguments);
}

void notice_lines(const char *text)
{
    char prefix[PREFIX_BYTES];
    size_t prefix_bytes = notice_prefix(prefix, sizeof prefix, identity.rank);
    size_t bytes = 1;
    for (const char *next = text; *next; next++)
        bytes += *next == '\n' ? prefix_bytes + 1 : 1;
    char *lines = allocate(bytes + prefix_bytes, 1);
    char *end = lines;
    for (const char *next = text; *next; next++) {
        if (next == text || next[-1] == '\n')
            end = mempcpy(end, prefix, prefix_bytes);
        *end++ = *next;
    }
    dprintf(STDERR_FILENO, "%s", lines);
    free(lines);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(MAX(count, 1), MAX(size, 1));
    if (!memory)
        fatal(NULL, "out of memory: cannot allocate %zu times %zu bytes", count, size);
    return memory;
}

char *allocate_text(const char *text, size_t length)
{
    return memcpy(allocate(length + 1, 1), text, length);
}

void *allocate_sparse(size_t count, size_t size)
{
    void *memory = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        fatal(NULL, "out of memory: cannot reserve %zu times %zu bytes", count, size);
    madvise(memory, count * size, MADV_NOHUGEPAGE);
    return memory;
}
