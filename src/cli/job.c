/* The keeper's loop: serves PMI, reaps ranks, decides the job's status and ends what remains. */
#include "cli/job.h"

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/descendants.h"
#include "cli/output.h"
#include "cli/pmi_server.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE_NS (200 * MILLISECOND_NS)  /* To end unasked, once the job is over. */
#define ORDERLY_GRACE_NS (2 * SECOND_NS) /* The same, if a rank finalized and then failed. */
#define TERMINATE_NS SECOND_NS           /* To end after the keeper's own SIGTERM. */
#define SIGNAL_GRACE_NS (3 * SECOND_NS)  /* To end after a signal that was passed on. */

enum {
    EVENTS_PER_WAIT = 64,
    /* An event carries a rank, or one of these. */
    EVENT_CONTROL = -1,
    EVENT_CHILD = -2,
};

/* A job only moves down this list, by an event or when its deadline passes. */
enum phase {
    PHASE_RUNNING,
    PHASE_GRACE,
    PHASE_SIGNALLED,
    PHASE_OVER,
};

/* A rank's absence is often noticed before the reason for it, which then takes its place. */
enum certainty {
    UNDECIDED,
    SYMPTOM,
    LIKELY_CAUSE,
    CAUSE,
};

struct rank {
    pid_t process; /* 0 unless it is running. */
    int socket;    /* -1 once closed. */
    struct pmi_reader requests;
};

struct job {
    int size;
    struct rank *ranks;
    int running;
    struct pmi_server server;
    struct output *output;
    int control;
    int child_signals;
    int epoll;

    enum phase phase;
    uint64_t deadline_ns;
    int ending_signal; /* The one that the launcher received, or 0. */
    bool is_abandoned; /* The launcher has gone. */

    enum certainty certainty;
    int status;
    struct error explanation;
};

static void advance(struct job *job, enum phase phase, uint64_t duration_ns)
{
    if (phase > job->phase) {
        job->phase = phase;
        job->deadline_ns = clock_now_ns() + duration_ns;
    }
}

/* Ends the job. The first cause sets its status; an empty format ends it without a word. */
PRINTF_LIKE(4)
static void conclude(struct job *job, enum certainty certainty, int status, const char *format, ...)
{
    advance(job, PHASE_GRACE, GRACE_NS);
    if (certainty <= job->certainty)
        return;
    job->certainty = certainty;
    job->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(job->explanation.text, sizeof job->explanation.text, format, arguments);
    va_end(arguments);
}

static void conclude_quietly(struct job *job, int status)
{
    conclude(job, CAUSE, status, "%s", "");
}

static void send_to_rank(void *argument, int rank, const char *line)
{
    struct job *job = argument;
    ssize_t sent = send(job->ranks[rank].socket, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);
    /* Any other failure means that the rank has gone, which reaping it will explain. */
    if (sent < 0 ? errno == EAGAIN : (size_t)sent < strlen(line))
        conclude(job, CAUSE, EXIT_FAILURE, "rank %d does not read its PMI replies", rank);
}

static void disconnect(struct job *job, int rank)
{
    if (job->ranks[rank].socket >= 0)
        close(job->ranks[rank].socket);
    job->ranks[rank].socket = -1;
    pmi_server_leave(&job->server, rank);
}

static void abort_job(struct job *job, int rank, int code)
{
    /* A status has eight bits, and a failure must not read as success. */
    int status = (uint8_t)code ? (uint8_t)code : EXIT_FAILURE;
    if (code == 0)
        conclude_quietly(job, EXIT_SUCCESS);
    else
        conclude(job, CAUSE, status, "rank %d ended the job with status %d", rank, code);
}

/* Reads once and serves the requests that are whole. Returns whether more may be waiting. */
static bool serve_rank(struct job *job, int rank)
{
    struct pmi_reader *requests = &job->ranks[rank].requests;
    size_t room;
    char *space = pmi_reader_space(requests, &room);
    ssize_t received = recv(job->ranks[rank].socket, space, room, MSG_DONTWAIT);
    if (received <= 0) {
        if (received == 0 || errno != EAGAIN)
            disconnect(job, rank);
        return false;
    }
    requests->end += (size_t)received;

    struct pmi_message request;
    struct error error;
    for (enum pmi_status status;
         (status = pmi_reader_next(requests, &request, &error)) != PMI_INCOMPLETE;) {
        enum pmi_outcome outcome = status == PMI_MESSAGE
                                       ? pmi_server_handle(&job->server, rank, &request, &error)
                                       : PMI_REFUSED;
        if (outcome == PMI_ABORTED)
            abort_job(job, rank, job->server.abort_code);
        if (outcome == PMI_REFUSED) {
            conclude(job, CAUSE, EXIT_FAILURE, "rank %d: %s", rank, error.text);
            disconnect(job, rank);
            return false;
        }
    }
    return true;
}

static void judge_exit(struct job *job, int rank, int how)
{
    if (WIFSIGNALED(how)) {
        int number = WTERMSIG(how);
        /* A shell is silent too about a broken pipe, and about the user's own interrupt. */
        if (number == SIGPIPE || number == SIGINT || number == job->ending_signal)
            conclude_quietly(job, STATUS_SIGNAL_BASE + number);
        else
            conclude(job, CAUSE, STATUS_SIGNAL_BASE + number,
                     "rank %d was killed by signal %d (%s)", rank, number, strsignal(number));
    } else if (WEXITSTATUS(how) != 0) {
        /* After shmem_global_exit, the others may still be writing their files. */
        if (job->server.clients[rank].has_finalized)
            advance(job, PHASE_GRACE, ORDERLY_GRACE_NS);
        conclude(job, CAUSE, WEXITSTATUS(how), "rank %d exited with status %d", rank,
                 WEXITSTATUS(how));
    } else if (job->server.clients[rank].is_active && !job->ending_signal) {
        conclude(job, LIKELY_CAUSE, EXIT_FAILURE, "rank %d exited without finalizing", rank);
    }
}

static void end_rank(struct job *job, int rank, int how)
{
    /* Its last request may be an abort. The shutdown keeps an heir of the socket from adding more.
     */
    shutdown(job->ranks[rank].socket, SHUT_RD);
    while (serve_rank(job, rank))
        continue;
    disconnect(job, rank);
    judge_exit(job, rank, how);
    job->ranks[rank].process = 0;
    if (--job->running == 0)
        advance(job, PHASE_GRACE, GRACE_NS);
}

static void reap(struct job *job)
{
    struct signalfd_siginfo ignored;
    while (read(job->child_signals, &ignored, sizeof ignored) > 0)
        continue;
    int how;
    pid_t child;
    while ((child = waitpid(-1, &how, WNOHANG)) > 0)
        for (int rank = 0; rank < job->size; rank++)
            if (job->ranks[rank].process == child)
                end_rank(job, rank, how);
    if (child < 0)
        advance(job, PHASE_OVER, 0);
}

static void signal_ranks(const struct job *job, int number)
{
    for (int rank = 0; rank < job->size; rank++)
        if (job->ranks[rank].process)
            kill(job->ranks[rank].process, number);
}

static void obey_launcher(struct job *job)
{
    struct job_signal received;
    if (read(job->control, &received, sizeof received) != sizeof received) {
        job->is_abandoned = true;
        advance(job, PHASE_OVER, 0);
        return;
    }
    if (received.number == SIGUSR1 || received.number == SIGUSR2) {
        signal_ranks(job, received.number);
    } else if (!job->ending_signal) {
        /* Like the terminal's, this one also reaches the programs behind wrapper scripts. */
        if (!received.has_reached_ranks)
            descendants_signal(received.number);
        job->ending_signal = received.number;
        advance(job, PHASE_SIGNALLED, SIGNAL_GRACE_NS);
    }
}

static void pass_deadline(struct job *job)
{
    if (job->phase == PHASE_RUNNING) {
        conclude(job, CAUSE, STATUS_TIMED_OUT,
                 "the job has run for as long as MPIEXEC_TIMEOUT allows");
        return;
    }
    if (job->phase == PHASE_GRACE) {
        job->certainty = CAUSE; /* What ranks die of from here on is the keeper's doing. */
        descendants_signal(SIGTERM);
        advance(job, PHASE_SIGNALLED, TERMINATE_NS);
        return;
    }
    if (job->ending_signal && job->running > 0)
        conclude(job, CAUSE, STATUS_SIGNAL_BASE + job->ending_signal,
                 "killed the ranks that had not ended after signal %d (%s)", job->ending_signal,
                 strsignal(job->ending_signal));
    advance(job, PHASE_OVER, 0);
}

static int time_left_ms(const struct job *job)
{
    if (job->deadline_ns == NEVER_NS)
        return -1;
    uint64_t now_ns = clock_now_ns();
    uint64_t left_ns = job->deadline_ns - MIN(now_ns, job->deadline_ns);
    return (int)MIN((left_ns + MILLISECOND_NS - 1) / MILLISECOND_NS, INT32_MAX);
}

static void supervise(struct job *job)
{
    while (job->phase != PHASE_OVER) {
        struct epoll_event events[EVENTS_PER_WAIT];
        int count = epoll_wait(job->epoll, events, EVENTS_PER_WAIT, time_left_ms(job));
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == EVENT_CONTROL)
                obey_launcher(job);
            else if (events[i].data.fd == EVENT_CHILD)
                reap(job);
            else
                serve_rank(job, events[i].data.fd);
        }
        int deserter = pmi_server_find_deserter(&job->server);
        if (deserter >= 0)
            conclude(job, SYMPTOM, EXIT_FAILURE, "rank %d left while other ranks waited for it",
                     deserter);
        if (job->phase != PHASE_OVER && time_left_ms(job) == 0)
            pass_deadline(job);
    }
}

static bool watch(const struct job *job, int fd, int tag)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = tag};
    return epoll_ctl(job->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

static bool prepare(struct job *job, struct error *error)
{
    char name[32];
    snprintf(name, sizeof name, "sinew_%d", getpid());
    pmi_server_init(&job->server, job->size, name, send_to_rank, job);
    job->ranks = allocate((size_t)job->size, sizeof *job->ranks);
    for (int rank = 0; rank < job->size; rank++)
        job->ranks[rank].socket = -1;

    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    job->child_signals = signalfd(-1, &child_signal, SFD_NONBLOCK | SFD_CLOEXEC);
    job->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (!watch(job, job->control, EVENT_CONTROL) || !watch(job, job->child_signals, EVENT_CHILD))
        return error_set_errno(error, "cannot prepare to watch the job");
    job->output = output_create(job->size, error);
    return job->output;
}

static int start_rank(struct job *job, const struct program *program, int rank, struct error *error)
{
    struct spawned spawned;
    int status = spawn_rank(program, rank, &spawned, error);
    if (status != 0)
        return status;
    job->ranks[rank].process = spawned.process;
    job->ranks[rank].socket = spawned.channels[CHANNEL_PMI];
    job->running++;
    output_add(job->output, STDOUT_FILENO, spawned.channels[CHANNEL_STDOUT]);
    output_add(job->output, STDERR_FILENO, spawned.channels[CHANNEL_STDERR]);
    if (watch(job, job->ranks[rank].socket, rank))
        return 0;
    error_set_errno(error, "cannot watch rank %d", rank);
    return EXIT_FAILURE;
}

/* Returns 0, or the job's status with the cause. */
static int start(struct job *job, const struct program *program, struct error *error)
{
    int status = prepare(job, error) ? 0 : EXIT_FAILURE;
    for (int rank = 0; status == 0 && rank < job->size; rank++)
        status = start_rank(job, program, rank, error);
    /* The ranks stay in the launcher's process group, and so keep its terminal. The keeper leaves,
     * to outlive a SIGKILL that is sent to that whole group. */
    setpgid(0, 0);
    return status == 0 && !output_start(job->output, error) ? EXIT_FAILURE : status;
}

/* A reader may take its time, unless someone has asked for the job to end. */
static bool wait_for_output(struct job *job)
{
    struct pollfd waits[] = {
        {.fd = output_finish(job->output, job->explanation.text), .events = POLLIN},
        {.fd = job->control, .events = POLLIN},
    };
    while (!job->is_abandoned) {
        int timeout_ms = job->ending_signal ? (int)(TERMINATE_NS / MILLISECOND_NS) : -1;
        if (poll(waits, COUNT_OF(waits), timeout_ms) == 0)
            break;
        if (waits[0].revents)
            return true;
        if (waits[1].revents)
            obey_launcher(job);
    }
    return false;
}

int job_run(const struct program *program, int control)
{
    struct job job = {.size = program->size, .control = control, .deadline_ns = NEVER_NS};
    if (program->time_limit_seconds > 0)
        job.deadline_ns = clock_now_ns() + (uint64_t)program->time_limit_seconds * SECOND_NS;
    struct error error;
    descendants_adopt();
    int refusal = start(&job, program, &error);
    if (refusal == 0)
        supervise(&job);
    signal_ranks(&job, SIGKILL);
    descendants_kill();
    for (int rank = 0; rank < job.size; rank++)
        job.ranks[rank].process = 0;

    if (refusal != 0)
        job.status = complain(refusal, "%s", error.text);
    else if (!wait_for_output(&job))
        _exit(job.status ? job.status : STATUS_SIGNAL_BASE + job.ending_signal);
    if (job.output && !output_destroy(job.output) && job.status == 0)
        job.status = EXIT_FAILURE;
    pmi_server_destroy(&job.server);
    free(job.ranks);
    return job.status;
}
