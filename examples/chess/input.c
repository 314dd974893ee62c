/* Buffers standard input itself, since stdio cannot say whether a whole line is there. */
#include "input.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct deferred {
    char *line;
    struct deferred *next;
};

static struct deferred *first_deferred, **end_of_deferred = &first_deferred;

static char chunk[4096];
static size_t chunk_bytes, chunk_used;
static bool has_ended;

/* The line so far. Its length goes on counting past what fits. */
static char *line;
static size_t line_bytes;

static void *checked(void *allocation)
{
    if (!allocation) {
        fputs("chess: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return allocation;
}

/* False if nothing came in time. */
static bool read_chunk(int timeout_ms)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (has_ended || poll(&input, 1, timeout_ms) <= 0)
        return false;
    ssize_t bytes = read(STDIN_FILENO, chunk, sizeof chunk);
    if (bytes < 0 && (errno == EINTR || errno == EAGAIN))
        return false;
    if (bytes <= 0) {
        has_ended = true;
        chunk[0] = '\n'; /* The last line may lack one. */
        bytes = 1;
    }
    chunk_bytes = (size_t)bytes;
    chunk_used = 0;
    return true;
}

static char *finish_line(void)
{
    if (line_bytes > MAX_LINE_BYTES) {
        printf("info string error: ignored a line of more than %d bytes\n", MAX_LINE_BYTES);
        line_bytes = 0;
    }
    line[line_bytes] = '\0';
    line_bytes = 0;
    return checked(strdup(line));
}

char *input_new_line(int timeout_ms)
{
    if (!line)
        line = checked(malloc(MAX_LINE_BYTES + 1));
    while (chunk_used < chunk_bytes || read_chunk(timeout_ms)) {
        char byte = chunk[chunk_used++];
        if (byte == '\n')
            return finish_line();
        if (line_bytes++ < MAX_LINE_BYTES)
            line[line_bytes - 1] = (char)(byte ? byte : ' ');
    }
    return NULL;
}

char *input_next_line(void)
{
    char *next = NULL;
    struct deferred *deferred = first_deferred;
    if (deferred) {
        next = deferred->line;
        first_deferred = deferred->next;
        if (!first_deferred)
            end_of_deferred = &first_deferred;
        free(deferred);
    }
    while (!next && !input_has_ended())
        next = input_new_line(-1);
    return next;
}

void input_defer(char *text)
{
    *end_of_deferred = checked(malloc(sizeof **end_of_deferred));
    **end_of_deferred = (struct deferred){text, NULL};
    end_of_deferred = &(*end_of_deferred)->next;
}

bool input_has_ended(void)
{
    return has_ended && chunk_used == chunk_bytes;
}
