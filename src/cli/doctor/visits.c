/* Starts agents, and talks to all of them at once. */
#include "cli/doctor/visits.h"

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/doctor/agent.h"
#include "cli/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_ANSWER_BYTES = 256 << 10, /* With whatever a login prints. */
    QUOTED_BYTES = 400,
};

static const uint64_t parting_ns = SECOND_NS;
static const uint64_t parting_step_ns = 2 * MILLISECOND_NS;

void visit_start(struct visit *visit, char **command)
{
    int ends[2] = {-1, -1};
    struct error error;
    *visit = (struct visit){.line = -1, .complaints = memfd_create("stderr", MFD_CLOEXEC)};
    bool has_files =
        (visit->complaints >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) ||
        error_set_errno(&error, "cannot start %.300s", command[0]);
    struct process_order order = {command, .streams = {ends[1], ends[1], visit->complaints}};
    pid_t process = has_files ? process_start(&order, &error) : -1;
    if (process < 0) {
        visit->complaint = phrase("%s", error.text);
        visit->how = W_EXITCODE(STATUS_NOT_RUNNABLE, 0);
        close(ends[0]);
    } else {
        visit->process = process;
        visit->line = ends[0];
        visit->received = allocate(MOST_ANSWER_BYTES + 1, 1);
    }
    close(ends[1]);
}

void visit_hang_up(struct visit *visit)
{
    if (visit_is_open(visit))
        close(visit->line);
    visit->line = -1;
}

/* Returns false at the deadline. */
static bool reap_by(struct visit *visit, uint64_t deadline_ns)
{
    struct timespec step = clock_timespec(parting_step_ns);
    while (visit->process && waitpid(visit->process, &visit->how, WNOHANG) == 0) {
        if (clock_now_ns() >= deadline_ns)
            return false;
        nanosleep(&step, NULL);
    }
    visit->process = 0;
    return true;
}

static void quote_complaints(struct visit *visit)
{
    char text[QUOTED_BYTES + 1] = "";
    off_t bytes = lseek(visit->complaints, 0, SEEK_END);
    if (pread(visit->complaints, text, QUOTED_BYTES, MAX(bytes - QUOTED_BYTES, 0)) < 0)
        return;
    for (char *rest = text, *word; (word = strtok_r(rest, " \t\r\n", &rest));)
        phrase_join(&visit->complaint, " ", word);
}

static void fail(struct visit *visit, bool is_silent)
{
    visit_hang_up(visit);
    visit->is_silent = is_silent || !reap_by(visit, clock_now_ns() + parting_ns);
    quote_complaints(visit);
}

static void receive(struct visit *visit)
{
    char *end = visit->received + visit->received_bytes;
    ssize_t bytes = recv(visit->line, end, MOST_ANSWER_BYTES - visit->received_bytes, MSG_DONTWAIT);
    if (bytes < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (bytes <= 0) {
        fail(visit, false);
        return;
    }
    visit->received_bytes += (size_t)bytes;
    end += bytes;
    char *answer = memmem(visit->received, visit->received_bytes, AGENT_MARK, strlen(AGENT_MARK));
    char *newline = answer ? memchr(answer, '\n', (size_t)(end - answer)) : NULL;
    if (newline) {
        *newline = '\0';
        visit->answer = answer + strlen(AGENT_MARK);
    }
}

/* A line that has closed shows when it is read. */
static void send_more(struct visit *visit, const char *question, size_t length)
{
    bool is_ending = visit->sent == length;
    ssize_t bytes = send(visit->line, is_ending ? "\n" : question + visit->sent,
                         is_ending ? 1 : length - visit->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    visit->sent += (size_t)MAX(bytes, 0);
}

static bool is_awaited(const struct visit *visit)
{
    return visit_is_open(visit) && !visit->answer;
}

/* Returns whether any answer is still awaited. */
static bool prepare_poll(const struct visit *visits, int count, size_t bytes, struct pollfd *states)
{
    bool is_any = false;
    for (int i = 0; i < count; i++) {
        is_any |= is_awaited(&visits[i]);
        states[i] = (struct pollfd){is_awaited(&visits[i]) ? visits[i].line : -1,
                                    visits[i].sent < bytes ? POLLIN | POLLOUT : POLLIN, 0};
    }
    return is_any;
}

void visits_ask(struct visit *visits, int count, const char *question, uint64_t patience_ns)
{
    size_t length = question ? strlen(question) : 0;
    uint64_t deadline_ns = clock_now_ns() + patience_ns;
    struct pollfd *states = allocate((size_t)count, sizeof *states);
    for (int i = 0; i < count; i++) {
        visits[i].answer = NULL;
        visits[i].sent = visits[i].received_bytes = 0;
    }
    while (prepare_poll(visits, count, question ? length + 1 : 0, states) &&
           poll(states, (nfds_t)count, milliseconds_until(deadline_ns)) != 0) {
        for (int i = 0; i < count; i++) {
            if (question && states[i].revents & POLLOUT)
                send_more(&visits[i], question, length);
            if (states[i].revents & ~POLLOUT)
                receive(&visits[i]);
        }
    }
    for (int i = 0; i < count; i++)
        if (is_awaited(&visits[i]))
            fail(&visits[i], true);
    free(states);
}

static void signal_those_left(struct visit *visits, int count, int number)
{
    uint64_t deadline_ns = clock_now_ns() + parting_ns;
    for (int i = 0; i < count; i++)
        if (!reap_by(&visits[i], deadline_ns))
            kill(visits[i].process, number);
}

void visits_end(struct visit *visits, int count)
{
    for (int i = 0; i < count; i++) {
        visit_hang_up(&visits[i]);
        if (visits[i].is_silent && visits[i].process)
            kill(visits[i].process, SIGTERM);
    }
    signal_those_left(visits, count, SIGTERM);
    signal_those_left(visits, count, SIGKILL);
    for (int i = 0; i < count; i++) {
        reap_by(&visits[i], clock_now_ns() + parting_ns);
        close(visits[i].complaints);
        free(visits[i].received);
    }
}
