/* Collects each pipe's bytes until a line is whole, and writes it out in one piece. */
#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_BYTES = 65536,
    EVENTS_PER_WAIT = 64,
    PROMPT_AFTER_MS = 100, /* A terminal shows an unfinished line after this much silence. */
    LOST_AFTER_MS = 5000,  /* At the end, a socket that stays silent this long has lost its host. */
};

struct source {
    int pipe; /* -1 once closed. */
    struct sink *sink;
    char *label;
    char *held; /* The start of a line. */
    size_t held_bytes;
    size_t capacity;
    struct source *_Atomic next;
};

struct sink {
    int fd;
    int failure; /* The errno that ended it. */
    bool is_terminal;
    /* Who wrote the unfinished line that the file ends with. Sinks of one file share this. */
    const struct source **open_line;
};

struct output {
    struct sink sinks[2];
    const struct source *open_lines[2];
    struct source *_Atomic sources;
    struct source *_Atomic *end; /* Of that list. Only the thread that adds uses it. */
    bool may_hold_prompt;
    bool has_lost_host;

    int epoll;
    int finish_asked; /* An eventfd; writing it hands `last_words` to the thread. */
    int finished;     /* An eventfd. */
    _Atomic(const char *) last_words;
    pthread_t thread;
    bool is_started;
};

static void write_all(struct sink *sink, const char *bytes, size_t length)
{
    while (length > 0 && !sink->failure) {
        ssize_t written = write(sink->fd, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            sink->failure = errno;
        }
    }
}

static void write_labelled(const struct source *source, const char *bytes, size_t length)
{
    char *text;
    size_t text_bytes;
    FILE *out = open_memstream(&text, &text_bytes);
    if (!out)
        fatal(NULL, "out of memory for the job's output");
    for (const char *line = bytes, *end; line < bytes + length; line = end) {
        end = memchr(line, '\n', (size_t)(bytes + length - line));
        end = end ? end + 1 : bytes + length;
        if (line > bytes || *source->sink->open_line != source)
            fputs(source->label, out);
        fwrite(line, 1, (size_t)(end - line), out);
    }
    fclose(out);
    write_all(source->sink, text, text_bytes);
    free(text);
}

/* A newline is added only to keep two writers off one line, so a lone writer's bytes are exact. */
static void emit(const struct source *source, const char *bytes, size_t length)
{
    struct sink *sink = source->sink;
    if (length == 0)
        return;
    if (*sink->open_line && *sink->open_line != source)
        write_all(sink, "\n", 1);
    if (source->label)
        write_labelled(source, bytes, length);
    else
        write_all(sink, bytes, length);
    *sink->open_line = bytes[length - 1] == '\n' ? NULL : source;
}

static void release_held(struct source *source)
{
    emit(source, source->held, source->held_bytes);
    source->held_bytes = 0;
}

static void hold(struct source *source, const char *bytes, size_t length)
{
    if (length == 0)
        return;
    if (source->held_bytes + length > source->capacity) {
        source->capacity = 2 * (source->held_bytes + length);
        char *larger = allocate(source->capacity, 1);
        if (source->held)
            memcpy(larger, source->held, source->held_bytes);
        free(source->held);
        source->held = larger;
    }
    memcpy(source->held + source->held_bytes, bytes, length);
    source->held_bytes += length;
}

/* A rank that is being started may hold a copy of the pipe, which would keep it in the set. */
static void close_source(struct output *output, struct source *source)
{
    release_held(source);
    free(source->held);
    epoll_ctl(output->epoll, EPOLL_CTL_DEL, source->pipe, NULL);
    close(source->pipe);
    source->held = NULL;
    source->pipe = -1;
}

/* Reads once, and returns how many bytes came. When a sink fails its pipes are closed as they are
 * next written, so a rank meets a broken pipe just as it would without a launcher. */
static size_t forward(struct output *output, struct source *source)
{
    char bytes[READ_BYTES];
    ssize_t result = read(source->pipe, bytes, sizeof bytes);
    if (result < 0 && errno == EINTR)
        return 0;
    if (result <= 0 || source->sink->failure) {
        close_source(output, source);
        return 0;
    }
    size_t length = (size_t)result;
    const char *last_newline = memrchr(bytes, '\n', length);
    size_t whole = last_newline ? (size_t)(last_newline - bytes) + 1 : 0;
    if (whole > 0 && source->held_bytes > 0) {
        hold(source, bytes, whole);
        release_held(source);
    } else {
        emit(source, bytes, whole);
    }
    hold(source, bytes + whole, length - whole);
    if (source->held_bytes > OUTPUT_MAX_LINE_BYTES)
        release_held(source);
    return length;
}

static void show_prompts(struct output *output)
{
    for (struct source *source = output->sources; source; source = source->next)
        if (source->sink->is_terminal)
            release_held(source);
    output->may_hold_prompt = false;
}

static void forward_until_asked_to_finish(struct output *output)
{
    for (;;) {
        struct epoll_event events[EVENTS_PER_WAIT];
        int timeout_ms = output->may_hold_prompt ? PROMPT_AFTER_MS : -1;
        int count = epoll_wait(output->epoll, events, EVENTS_PER_WAIT, timeout_ms);
        if (count == 0)
            show_prompts(output);
        for (int i = 0; i < count; i++) {
            struct source *source = events[i].data.ptr;
            if (!source)
                return;
            forward(output, source);
            output->may_hold_prompt |= source->held_bytes > 0 && source->sink->is_terminal;
        }
    }
}

static void drain_socket(struct output *output, struct source *source)
{
    while (source->pipe >= 0) {
        struct pollfd wait = {.fd = source->pipe, .events = POLLIN};
        if (poll(&wait, 1, output->has_lost_host ? 0 : LOST_AFTER_MS) == 0) {
            output->has_lost_host = true;
            close_source(output, source);
        } else {
            forward(output, source);
        }
    }
}

/* Takes only what is there now: a pipe that was passed out of the job may never end. */
static void drain(struct output *output, struct source *source)
{
    struct stat status;
    if (fstat(source->pipe, &status) == 0 && S_ISSOCK(status.st_mode))
        drain_socket(output, source);
    int unread = 0;
    ioctl(source->pipe, FIONREAD, &unread);
    while (unread > 0 && source->pipe >= 0)
        unread -= (int)forward(output, source);
    if (source->pipe >= 0)
        close_source(output, source);
}

static void say(struct output *output, const char *text)
{
    char line[sizeof(struct error) + sizeof "sinew: \n"];
    snprintf(line, sizeof line, "sinew: %s\n", text);
    emit(&(struct source){.sink = &output->sinks[1]}, line, strlen(line));
}

static bool has_lost_output(const struct sink *sink)
{
    return sink->failure && sink->failure != EPIPE;
}

static void *run_thread(void *argument)
{
    struct output *output = argument;
    forward_until_asked_to_finish(output);
    for (struct source *source = output->sources; source; source = source->next)
        if (source->pipe >= 0)
            drain(output, source);

    if (has_lost_output(&output->sinks[0])) {
        struct error error;
        error_set(&error, "cannot write the job's output: %s", strerror(output->sinks[0].failure));
        say(output, error.text);
    }
    const char *last_words = output->last_words;
    if (*last_words)
        say(output, last_words);
    eventfd_write(output->finished, 1);
    return NULL;
}

static bool is_same_file(int one, int other)
{
    struct stat first;
    struct stat second;
    return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

struct output *output_create(struct error *error)
{
    struct output *output = allocate(1, sizeof *output);
    output->end = &output->sources;
    bool is_merged = is_same_file(STDOUT_FILENO, STDERR_FILENO);
    for (int i = 0; i < (int)COUNT_OF(output->sinks); i++)
        output->sinks[i] = (struct sink){
            .fd = STDOUT_FILENO + i,
            .is_terminal = isatty(STDOUT_FILENO + i),
            .open_line = &output->open_lines[is_merged ? 0 : i],
        };
    output->epoll = epoll_create1(EPOLL_CLOEXEC);
    output->finish_asked = eventfd(0, EFD_CLOEXEC);
    output->finished = eventfd(0, EFD_CLOEXEC);
    if (output->epoll >= 0 && output->finish_asked >= 0 && output->finished >= 0)
        return output;
    error_set_errno(error, "cannot prepare to forward output");
    output_destroy(output);
    return NULL;
}

static bool watch(struct output *output, int fd, struct source *source)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = source};
    return epoll_ctl(output->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

bool output_add(struct output *output, int stream, int pipe, char *label, struct error *error)
{
    struct source *source = allocate(1, sizeof *source);
    source->pipe = pipe;
    source->label = label;
    source->sink = &output->sinks[stream - STDOUT_FILENO];
    *output->end = source;
    output->end = &source->next;
    return watch(output, pipe, source) || error_set_errno(error, "cannot forward a rank's output");
}

bool output_start(struct output *output, struct error *error)
{
    bool good = watch(output, output->finish_asked, NULL);
    if (good)
        errno = pthread_create(&output->thread, NULL, run_thread, output);
    output->is_started = good && errno == 0;
    return output->is_started || error_set_errno(error, "cannot start forwarding output");
}

int output_finish(struct output *output, const char *last_words)
{
    output->last_words = last_words;
    eventfd_write(output->finish_asked, 1);
    return output->finished;
}

bool output_destroy(struct output *output)
{
    if (output->is_started)
        pthread_join(output->thread, NULL);
    bool is_complete = !has_lost_output(&output->sinks[0]) && !has_lost_output(&output->sinks[1]);
    close(output->epoll);
    close(output->finish_asked);
    close(output->finished);
    for (struct source *source = output->sources, *next; source; source = next) {
        next = source->next;
        free(source->label);
        free(source);
    }
    free(output);
    return is_complete;
}
