/* Output goes to files in memory, so that a child never waits for a reader. */
#include "cli/bench/child.h"

#include "base/clock.h"
#include "cli/descendants.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define TERMINATE_NS (2 * SECOND_NS)
#define RUN_LIMIT_NS (120 * SECOND_NS)

enum {
    OUT,
    ERR,
    MAX_OUTPUT_BYTES = 16 * MIB,
    QUOTED_END_BYTES = 170,
};

static void close_files(struct child *child)
{
    close(child->endings);
    close(child->files[OUT]);
    close(child->files[ERR]);
}

bool child_start(struct child *child, char **arguments, void (*prepare)(const void *argument),
                 const void *argument, struct error *error)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGCHLD);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    descendants_adopt();
    *child = (struct child){
        .endings = signalfd(-1, &endings, SFD_NONBLOCK | SFD_CLOEXEC),
        .files = {memfd_create("stdout", MFD_CLOEXEC), memfd_create("stderr", MFD_CLOEXEC)},
    };
    struct process_order order = {
        arguments, {PROCESS_NO_INPUT, child->files[OUT], child->files[ERR]}, prepare, argument};
    bool has_files = (child->endings >= 0 && fcntl(child->files[OUT], F_SETFL, O_APPEND) == 0 &&
                      fcntl(child->files[ERR], F_SETFL, O_APPEND) == 0) ||
                     error_set_errno(error, "cannot start %.300s", arguments[0]);
    pid_t process = has_files ? process_start(&order, error) : -1;
    if (process < 0)
        close_files(child);
    child->process = MAX(process, 0);
    return process > 0;
}

/* Returns whether this process still has any child, adopted ones included. */
static bool reap(struct child *child)
{
    struct signalfd_siginfo ignored;
    while (read(child->endings, &ignored, sizeof ignored) > 0)
        continue;
    int how;
    pid_t ended;
    while ((ended = waitpid(-1, &how, WNOHANG)) > 0) {
        if (ended == child->process) {
            child->process = 0;
            child->how = how;
        }
    }
    return ended == 0;
}

bool child_is_running(struct child *child)
{
    reap(child);
    return child->process != 0;
}

/* Returns false at the deadline. */
static bool await_ending(const struct child *child, uint64_t deadline_ns)
{
    struct pollfd wait = {.fd = child->endings, .events = POLLIN};
    return poll(&wait, 1, milliseconds_until(deadline_ns)) != 0;
}

static char *read_file(int fd)
{
    size_t bytes = (size_t)lseek(fd, 0, SEEK_END);
    bytes = MIN(bytes, MAX_OUTPUT_BYTES);
    char *text = allocate(bytes + 1, 1);
    if (pread(fd, text, bytes, 0) < 0)
        *text = '\0';
    return text;
}

bool child_has_printed(const struct child *child, const char *text)
{
    char *printed = read_file(child->files[OUT]);
    bool is_found = strstr(printed, text);
    free(printed);
    return is_found;
}

/* Makes one line of it, less the rules that some libraries draw around a message. Of a long one it
 * keeps both ends, since an error stack has the cause last. */
static void quote(int fd, struct error *quotation)
{
    char *text = read_file(fd), *line = allocate(strlen(text) + sizeof ": ", 1), *end = line;
    for (char *rest = text, *word; (word = strtok_r(rest, " \t\r\n", &rest));)
        if (strncmp(word, "---", 3) != 0)
            end = stpcpy(stpcpy(end, end == line ? ": " : " "), word);
    if (end - line > 2 * QUOTED_END_BYTES)
        error_set(quotation, "%.*s ... %s", QUOTED_END_BYTES, line, end - QUOTED_END_BYTES);
    else
        error_set(quotation, "%s", line);
    free(line);
    free(text);
}

bool child_succeeded(const struct child *child, struct error *error)
{
    if (child->how == 0)
        return true;
    struct error said;
    quote(child->files[ERR], &said);
    if (WIFSIGNALED(child->how))
        return error_set(error, "killed by signal %d (%s)%.350s", WTERMSIG(child->how),
                         strsignal(WTERMSIG(child->how)), said.text);
    return error_set(error, "status %d%.350s", WEXITSTATUS(child->how), said.text);
}

struct child_output child_finish(struct child *child)
{
    if (reap(child)) {
        descendants_signal(SIGTERM);
        uint64_t deadline_ns = clock_now_ns() + TERMINATE_NS;
        while (await_ending(child, deadline_ns) && reap(child))
            continue;
        if (child->process)
            kill(child->process, SIGKILL);
        descendants_kill();
    }
    struct child_output output = {read_file(child->files[OUT]), read_file(child->files[ERR])};
    close_files(child);
    return output;
}

bool child_run(char **arguments, void (*prepare)(const void *argument), const void *argument,
               struct child_output *output, struct error *error)
{
    struct child child;
    *output = (struct child_output){0};
    if (!child_start(&child, arguments, prepare, argument, error))
        return false;
    uint64_t deadline_ns = clock_now_ns() + RUN_LIMIT_NS;
    while (child_is_running(&child) && await_ending(&child, deadline_ns))
        continue;
    bool has_succeeded = child.process ? error_set(error, "%.300s did not end", arguments[0])
                                       : child_succeeded(&child, error);
    *output = child_finish(&child);
    return has_succeeded;
}

void child_output_free(struct child_output *output)
{
    free(output->out);
    free(output->err);
    *output = (struct child_output){0};
}
