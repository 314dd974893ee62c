/* The keeper's loop: serves PMI, reaps ranks, decides the job's status and ends what remains. */
#include "cli/job.h"

#include "base/clock.h"
#include "base/hang_signals.h"
#include "cli/commands.h"
#include "cli/descendants.h"
#include "cli/job_parts.h"
#include "cli/output.h"
#include "cli/process.h"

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
    EVENTS_PER_WAIT = 64
};

void job_advance(struct job *job, enum phase phase, uint64_t duration_ns)
{
    if (phase > job->phase) {
        job->phase = phase;
        job->deadline_ns = clock_now_ns() + duration_ns;
    }
}

/* Begins the end of everything; or only of `world`, if that is watched. It may be NULL. */
static void grant_grace(struct job *job, struct world *world, uint64_t duration_ns)
{
    if (!world || !world->is_watched)
        job_advance(job, PHASE_GRACE, duration_ns);
    else if (world->deadline_ns == NEVER_NS)
        world->deadline_ns = clock_now_ns() + duration_ns;
}

void job_conclude(struct job *job, struct world *world, enum certainty certainty, int status,
                  const char *format, ...)
{
    if (world && world->is_killed)
        return;
    grant_grace(job, world, GRACE_NS);
    if (certainty <= job->certainty || (world && world->is_watched && status == EXIT_SUCCESS))
        return;
    job->certainty = certainty;
    job->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(job->explanation.text, sizeof job->explanation.text, format, arguments);
    va_end(arguments);
}

static void conclude_quietly(struct job *job, struct world *world, int status)
{
    job_conclude(job, world, CAUSE, status, "%s", "");
}

void job_abort(struct job *job, const struct rank *rank, int code)
{
    /* A status has eight bits, and a failure must not read as success. */
    int status = (uint8_t)code ? (uint8_t)code : EXIT_FAILURE;
    if (code == 0)
        conclude_quietly(job, rank->world, EXIT_SUCCESS);
    else
        job_conclude(job, rank->world, CAUSE, status, "%s ended the job with status %d", rank->name,
                     code);
}

static void spawn_for(struct job *job, const struct rank *rank)
{
    struct pmi_server *server = &rank->world->server;
    struct error error = {"the job is ending"};
    bool has_started = job->phase == PHASE_RUNNING &&
                       world_spawn(&job->universe, &server->clients[rank->number].spawn, &error);
    pmi_server_answer_spawn(server, rank->number, has_started ? NULL : &error);
}

/* Reads once and serves the requests that are whole. Returns whether more may be waiting. */
static bool serve_rank(struct job *job, struct rank *rank)
{
    struct pmi_server *server = &rank->world->server;
    size_t room;
    char *space = pmi_reader_space(&rank->requests, &room);
    ssize_t received = recv(rank->socket, space, room, MSG_DONTWAIT);
    if (received <= 0) {
        if (received == 0 || errno != EAGAIN)
            rank_disconnect(rank);
        return false;
    }
    rank->requests.end += (size_t)received;

    struct pmi_message request;
    struct error error;
    for (enum pmi_status status;
         (status = pmi_reader_next(&rank->requests, &request, &error)) != PMI_INCOMPLETE;) {
        enum pmi_outcome outcome = status == PMI_MESSAGE
                                       ? pmi_server_handle(server, rank->number, &request, &error)
                                       : PMI_REFUSED;
        if (outcome == PMI_SPAWNS)
            spawn_for(job, rank);
        if (outcome == PMI_ABORTED)
            job_abort(job, rank, server->abort_code);
        if (outcome == PMI_REFUSED) {
            job_conclude(job, rank->world, CAUSE, EXIT_FAILURE, "%s: %s", rank->name, error.text);
            rank_disconnect(rank);
            return false;
        }
    }
    return true;
}

void job_judge_exit(struct job *job, const struct rank *rank, int how)
{
    struct world *world = rank->world;
    const struct pmi_client *client = &world->server.clients[rank->number];
    if (world->is_watched && !client->is_active && !client->has_finalized)
        return; /* The spawn fails, and the parents decide what follows. */
    if (WIFSIGNALED(how)) {
        int number = WTERMSIG(how);
        /* A shell is silent too about a broken pipe, and about the user's own interrupt. */
        if (number == SIGPIPE || number == SIGINT || number == job->ending_signal)
            conclude_quietly(job, world, STATUS_SIGNAL_BASE + number);
        else
            job_conclude(job, world, CAUSE, STATUS_SIGNAL_BASE + number,
                         "%s was killed by signal %d (%s)", rank->name, number, strsignal(number));
    } else if (WEXITSTATUS(how) != 0) {
        /* After shmem_global_exit, the others may still be writing their files. */
        if (client->has_finalized)
            grant_grace(job, world, ORDERLY_GRACE_NS);
        job_conclude(job, world, CAUSE, WEXITSTATUS(how), "%s exited with status %d", rank->name,
                     WEXITSTATUS(how));
    } else if (client->is_active && !job->ending_signal) {
        job_conclude(job, world, LIKELY_CAUSE, EXIT_FAILURE, "%s exited without finalizing",
                     rank->name);
    }
}

void job_retire(struct job *job, struct rank *rank)
{
    rank_retire(rank);
    if (job->universe.running == 0)
        job_advance(job, PHASE_GRACE, GRACE_NS);
}

static void end_rank(struct job *job, struct rank *rank, int how)
{
    /* Its last request may be an abort. The shutdown keeps an heir of the socket from adding more.
     */
    shutdown(rank->socket, SHUT_RD);
    while (serve_rank(job, rank))
        continue;
    rank_disconnect(rank);
    job_judge_exit(job, rank, how);
    job_retire(job, rank);
}

static void reap(struct job *job)
{
    struct signalfd_siginfo ignored;
    while (read(job->child_signals, &ignored, sizeof ignored) > 0)
        continue;
    int how;
    pid_t child;
    while ((child = waitpid(-1, &how, WNOHANG)) > 0) {
        struct rank *rank = universe_find(&job->universe, child);
        if (rank)
            end_rank(job, rank, how);
        else if (job->remote)
            remote_reap(job, child, how);
    }
    if (child < 0 && job->universe.running == 0 && !job->remote)
        job_advance(job, PHASE_OVER, 0);
}

/* The keeper is not that process's parent, and it explains its own failure. */
static void release_adopted(struct job *job, struct rank *rank)
{
    const struct pmi_client *client = rank->world->server.clients;
    if (rank->socket >= 0 && !client->has_finalized)
        return;
    if (!client->has_finalized)
        conclude_quietly(job, NULL, EXIT_FAILURE);
    end_rank(job, rank, 0);
    reap(job);
}

static void signal_all(struct job *job, int number)
{
    if (job->remote)
        remote_signal(job, number, true);
    else
        descendants_signal(number);
}

static void signal_ranks(struct job *job, int number)
{
    if (job->remote)
        remote_signal(job, number, false);
    LIST_EACH (struct world, world, &job->universe.worlds, link)
        world_signal(world, number);
}

static void obey_launcher(struct job *job)
{
    struct job_signal received;
    if (read(job->control, &received, sizeof received) != sizeof received) {
        job->is_abandoned = true;
        job_advance(job, PHASE_OVER, 0);
        return;
    }
    if (received.number == SIGUSR1 || received.number == SIGUSR2) {
        signal_ranks(job, received.number);
    } else if (received.number == HANG_SIGNAL_HARMLESS) {
        signal_all(job, received.number);
    } else if (!job->ending_signal) {
        /* Like the terminal's, this one also reaches the programs behind wrapper scripts. */
        if (!received.has_reached_ranks || job->remote)
            signal_all(job, received.number);
        job->ending_signal = received.number;
        job_advance(job, PHASE_SIGNALLED, SIGNAL_GRACE_NS);
    }
}

static void pass_deadline(struct job *job)
{
    if (job->phase == PHASE_RUNNING) {
        signal_all(job, HANG_SIGNAL_HARMLESS);
        grant_grace(job, NULL, HANG_ANSWER_NS + GRACE_NS);
        job_conclude(job, NULL, CAUSE, STATUS_TIMED_OUT, "the job has run for as long as %s allows",
                     job->universe.plan->time_limit_name);
        return;
    }
    if (job->phase == PHASE_GRACE) {
        job->certainty = CAUSE; /* What ranks die of from here on is the keeper's doing. */
        signal_all(job, SIGTERM);
        job_advance(job, PHASE_SIGNALLED, TERMINATE_NS);
        return;
    }
    if (job->ending_signal && job->universe.running > 0)
        job_conclude(job, NULL, CAUSE, STATUS_SIGNAL_BASE + job->ending_signal,
                     "killed the ranks that had not ended after signal %d (%s)", job->ending_signal,
                     strsignal(job->ending_signal));
    job_advance(job, PHASE_OVER, 0);
}

/* Between batches of events, so that none names a rank that has been freed. Returns the world's
 * deadline. */
static uint64_t review(struct job *job, struct world *world)
{
    if (job->remote)
        return remote_review(job);
    if (world->ranks->is_adopted)
        release_adopted(job, world->ranks);
    if (world->unresponsive)
        job_conclude(job, world, CAUSE, EXIT_FAILURE, "%s does not read its PMI replies",
                     world->unresponsive->name);
    int deserter = pmi_server_find_deserter(&world->server);
    if (deserter >= 0)
        job_conclude(job, world, SYMPTOM, EXIT_FAILURE, "%s left while other ranks waited for it",
                     world->ranks[deserter].name);
    if (milliseconds_until(world->deadline_ns) == 0)
        world_kill(world);
    if (world->running > 0)
        return world->deadline_ns;
    world_destroy(world);
    return NEVER_NS;
}

static void supervise(struct job *job)
{
    for (uint64_t review_ns = 0; job->phase != PHASE_OVER;) {
        struct epoll_event events[EVENTS_PER_WAIT];
        int count = epoll_wait(job->universe.epoll, events, EVENTS_PER_WAIT,
                               milliseconds_until(MIN(job->deadline_ns, review_ns)));
        for (int i = 0; i < count; i++) {
            if (events[i].data.ptr == &job->control)
                obey_launcher(job);
            else if (events[i].data.ptr == &job->child_signals)
                reap(job);
            else if (events[i].data.ptr == &job->arrivals)
                remote_admit(job);
            else if (job->remote)
                remote_hear(job, events[i].data.ptr);
            else
                serve_rank(job, events[i].data.ptr);
        }
        review_ns = NEVER_NS;
        LIST_EACH (struct world, world, &job->universe.worlds, link) {
            uint64_t deadline_ns = review(job, world);
            review_ns = MIN(review_ns, deadline_ns);
        }
        if (job->phase != PHASE_OVER && milliseconds_until(job->deadline_ns) == 0)
            pass_deadline(job);
    }
}

bool job_pause(struct job *job, uint64_t deadline_ns)
{
    struct pollfd waits[] = {
        {.fd = job->child_signals, .events = POLLIN},
        {.fd = job->is_abandoned ? -1 : job->control, .events = POLLIN},
    };
    if (poll(waits, COUNT_OF(waits), milliseconds_until(deadline_ns)) == 0)
        return false;
    if (waits[0].revents)
        reap(job);
    if (waits[1].revents)
        obey_launcher(job);
    return true;
}

static bool watch(const struct job *job, int *fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = fd};
    return epoll_ctl(job->universe.epoll, EPOLL_CTL_ADD, *fd, &event) == 0;
}

static bool prepare(struct job *job, struct error *error)
{
    job->child_signals = descendants_watch();
    job->universe.epoll = epoll_create1(EPOLL_CLOEXEC);
    if (!watch(job, &job->control) || !watch(job, &job->child_signals))
        return error_set_errno(error, "cannot prepare to watch the job");
    job->universe.output = output_create(error);
    return job->universe.output;
}

static int start_ranks(struct job *job, struct error *error)
{
    if (!job->universe.plan->handover)
        return world_start_first(&job->universe, error);
    bool is_good = remote_start(job, error) &&
                   (watch(job, &job->arrivals) || error_set_errno(error, "cannot watch the hosts"));
    return is_good ? 0 : EXIT_FAILURE;
}

/* Returns 0, or the job's status with the cause. */
static int start(struct job *job, struct error *error)
{
    int status = prepare(job, error) ? start_ranks(job, error) : EXIT_FAILURE;
    /* The ranks stay in the launcher's process group, and so keep its terminal. The keeper leaves,
     * to outlive a SIGKILL that is sent to that whole group. */
    setpgid(0, 0);
    return status == 0 && !output_start(job->universe.output, error) ? EXIT_FAILURE : status;
}

/* A reader may take its time, unless someone has asked for the job to end. */
static bool wait_for_output(struct job *job)
{
    struct pollfd waits[] = {
        {.fd = output_finish(job->universe.output, job->explanation.text), .events = POLLIN},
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

static void end_processes(struct job *job)
{
    if (job->remote) {
        remote_stop(job);
    } else {
        signal_ranks(job, SIGKILL);
        descendants_kill();
    }
}

int job_run(struct plan *plan, int control)
{
    struct job job = {.universe = {.plan = plan}, .control = control, .time_limit_ns = NEVER_NS};
    list_init(&job.universe.worlds);
    if (plan->time_limit_seconds > 0)
        job.time_limit_ns = clock_now_ns() + (uint64_t)plan->time_limit_seconds * SECOND_NS;
    job.deadline_ns = job.time_limit_ns;
    struct error error;
    descendants_adopt();
    int refusal = start(&job, &error);
    if (refusal == 0)
        supervise(&job);
    else
        job.status = complain(refusal, "%s", error.text);
    end_processes(&job);
    bool is_output_done = refusal != 0 || wait_for_output(&job);
    if (job.remote)
        remote_finish(&job);
    LIST_EACH (struct world, world, &job.universe.worlds, link)
        world_destroy(world);

    if (!is_output_done)
        _exit(job.status ? job.status : STATUS_SIGNAL_BASE + job.ending_signal);
    if (job.universe.output && !output_destroy(job.universe.output) && job.status == 0)
        job.status = EXIT_FAILURE;
    pmi_names_destroy(&job.universe.names);
    return job.status;
}
