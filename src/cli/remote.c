/* The keeper's side of a job that another launcher starts. Each rank's socket is the line of
 * control to its escort. The other launcher learns of a failure only when the job is over and its
 * output has been taken, so it neither kills ranks early nor adds its own account. */
#include "base/clock.h"
#include "boot/hex.h"
#include "cli/commands.h"
#include "cli/descendants.h"
#include "cli/handover.h"
#include "cli/job_parts.h"
#include "cli/output.h"
#include "cli/reception.h"
#include "cli/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define IMPATIENCE_NS (15 * SECOND_NS) /* With no arrival, before a word to the user. */
#define WIND_DOWN_NS (3 * SECOND_NS)   /* For the other launcher to end by itself, */
#define TERMINATE_NS SECOND_NS         /* and then after SIGTERM. */

enum {
    LISTED_HOSTS_BYTES = 200
};

struct escort {
    unsigned lines; /* A bit for each purpose that has arrived. */
    bool has_started;
    bool has_joined; /* Its rank has used PMI. */
    bool has_retired;
    bool is_idle;
};

struct remote {
    struct world *world;
    struct reception *reception;
    struct escort *escorts;
    int awaited;                 /* Escorts that have not started their ranks. */
    int busy;                    /* Those that are not idle. */
    int active;                  /* Ranks between init and finalize. */
    const struct rank *outsider; /* One that has exited without joining. */
    uint64_t last_arrival_ns;
    bool has_shown_impatience;

    pid_t launcher; /* 0 once it has ended. */
    int launcher_how;
    int launcher_pipes[2]; /* Open to the end, so that it never meets a broken pipe. */
    bool is_launcher_heard;
};

static bool start_launcher(struct job *job, struct error *error)
{
    struct remote *remote = job->remote;
    int out[2], err[2];
    if (pipe2(out, O_CLOEXEC) != 0 || pipe2(err, O_CLOEXEC) != 0)
        return error_set_errno(error, "cannot make a pipe");
    remote->launcher_pipes[0] = out[0];
    remote->launcher_pipes[1] = err[0];
    pid_t process = handover_start(job->universe.plan, reception_port_name(remote->reception),
                                   (int[]){out[1], err[1]}, error);
    close(out[1]);
    close(err[1]);
    remote->launcher = MAX(process, 0);
    return process > 0;
}

/* What the other launcher says while it starts the ranks matters only if it fails to. Later its
 * pipes carry the output of spawned jobs. */
static void listen_to_launcher(struct job *job, bool skips_past)
{
    struct remote *remote = job->remote;
    for (int i = 0; !remote->is_launcher_heard && i < 2; i++) {
        int pipe = fcntl(remote->launcher_pipes[i], F_DUPFD_CLOEXEC, 0);
        char past[PIPE_BUF];
        while (skips_past && poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, 0) > 0 &&
               read(pipe, past, sizeof past) > 0)
            continue;
        struct error error;
        if (!output_add(job->universe.output, STDOUT_FILENO + i, pipe, NULL, &error))
            job_conclude(job, NULL, CAUSE, EXIT_FAILURE, "%s", error.text);
    }
    remote->is_launcher_heard = true;
}

bool remote_start(struct job *job, struct error *error)
{
    const struct plan *plan = job->universe.plan;
    struct reception *reception = reception_open(plan, error);
    if (!reception)
        return false;
    job->arrivals = reception_descriptor(reception);
    job->remote = allocate(1, sizeof *job->remote);
    *job->remote = (struct remote){
        .world = world_await(&job->universe),
        .reception = reception,
        .escorts = allocate((size_t)plan->size, sizeof(struct escort)),
        .awaited = plan->size,
        .busy = plan->size,
        .last_arrival_ns = clock_now_ns(),
        .launcher_pipes = {-1, -1},
    };
    return start_launcher(job, error);
}

/* Only a process in the launcher's group may read its terminal. */
static void start_input(const struct job *job, int line)
{
    if (fork() == 0) {
        sigset_t stop;
        sigemptyset(&stop);
        sigaddset(&stop, SIGTTIN);
        sigprocmask(SIG_BLOCK, &stop, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setpgid(0, job->universe.plan->process_group);
        dup2(line, STDOUT_FILENO);
        closefrom(STDERR_FILENO);
        relay(STDIN_FILENO, STDOUT_FILENO, -1);
        _exit(EXIT_SUCCESS);
    }
    close(line);
}

static void send_order(const struct rank *rank, int number, bool is_for_all)
{
    struct signal_order order = {number, is_for_all};
    send(rank->socket, &order, sizeof order, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static bool take_line(struct job *job, struct rank *rank, enum purpose purpose, int line,
                      struct error *error)
{
    if (purpose == PURPOSE_STDIN) {
        start_input(job, line);
        return true;
    }
    if (purpose == PURPOSE_CONTROL)
        return rank_connect(rank, line, error);
    return output_add(job->universe.output, (int)purpose, line,
                      plan_label(job->universe.plan, rank->number, (int)purpose), error);
}

static void admit(struct job *job, const struct arrival *arrival)
{
    struct remote *remote = job->remote;
    const struct greeting *greeting = &arrival->greeting;
    struct rank *rank = &remote->world->ranks[greeting->rank];
    struct escort *escort = &remote->escorts[greeting->rank];
    if (greeting->purpose == PURPOSE_COMPLAINT) {
        job_conclude(job, NULL, CAUSE, EXIT_FAILURE, "%s", greeting->complaint.text);
        close(arrival->line);
        return;
    }
    struct error error;
    if (escort->lines & 1U << greeting->purpose) {
        job_conclude(job, NULL, CAUSE, EXIT_FAILURE, "the launcher started %s twice", rank->name);
        close(arrival->line);
    } else if (!take_line(job, rank, greeting->purpose, arrival->line, &error)) {
        job_conclude(job, NULL, CAUSE, EXIT_FAILURE, "%s", error.text);
    }
    escort->lines |= 1U << greeting->purpose;
    remote->last_arrival_ns = clock_now_ns();
    bool has_input = rank->number == 0 && job->universe.plan->has_input;
    if (job->phase == PHASE_RUNNING &&
        __builtin_popcount(escort->lines) == PURPOSE_CONTROL + has_input) {
        if (--remote->awaited == 0)
            listen_to_launcher(job, true);
        send_order(rank, 0, false);
        escort->has_started = true;
    }
}

void remote_admit(struct job *job)
{
    for (struct arrival arrival; reception_next(job->remote->reception, &arrival);)
        admit(job, &arrival);
}

static void retire(struct job *job, struct rank *rank)
{
    struct escort *escort = &job->remote->escorts[rank->number];
    if (!escort->has_retired)
        job_retire(job, rank);
    escort->has_retired = true;
}

static void set_idle(struct job *job, struct rank *rank)
{
    struct escort *escort = &job->remote->escorts[rank->number];
    retire(job, rank);
    job->remote->busy -= !escort->is_idle;
    escort->is_idle = true;
}

static void set_active(struct remote *remote, const struct rank *rank, bool is_active)
{
    struct pmi_client *client = &remote->world->server.clients[rank->number];
    remote->active += is_active - client->is_active;
    remote->escorts[rank->number].has_joined = true;
    client->is_active = is_active;
    client->has_finalized |= !is_active;
}

static int number_in(const struct pmi_message *message, const char *key)
{
    int number = EXIT_FAILURE;
    pmi_parse_integer(pmi_field(message, key), INT_MIN, INT_MAX, &number);
    return number;
}

static void hear_failure(struct job *job, const struct rank *rank,
                         const struct pmi_message *message)
{
    const char *hex = pmi_field(message, "cause");
    struct error cause = {""};
    if (hex)
        hex_decode((uint8_t *)cause.text, hex, MIN(strlen(hex) / 2, sizeof cause.text - 1));
    job_conclude(job, NULL, CAUSE, number_in(message, "status"), "on %.100s: %.400s",
                 plan_host_of(job->universe.plan, rank->number)->name, cause.text);
}

static void hear(struct job *job, struct rank *rank, const struct pmi_message *message)
{
    struct remote *remote = job->remote;
    const char *command = message->command;
    if (strcmp(command, "init") == 0 || strcmp(command, "finalize") == 0) {
        set_active(remote, rank, strcmp(command, "init") == 0);
    } else if (strcmp(command, "abort") == 0) {
        job_abort(job, rank, number_in(message, "exitcode"));
    } else if (strcmp(command, "failed") == 0) {
        hear_failure(job, rank, message);
    } else if (strcmp(command, "exited") == 0) {
        job_judge_exit(job, rank, number_in(message, "how"));
        retire(job, rank);
        if (!remote->escorts[rank->number].has_joined && !remote->outsider)
            remote->outsider = rank;
    } else if (strcmp(command, "idle") == 0) {
        set_idle(job, rank);
    }
}

void remote_hear(struct job *job, struct rank *rank)
{
    size_t room;
    char *space = pmi_reader_space(&rank->requests, &room);
    ssize_t received = recv(rank->socket, space, room, MSG_DONTWAIT);
    if (received < 0 && errno == EAGAIN)
        return;
    struct error cause = {"its escort has ended"};
    enum pmi_status status = PMI_MALFORMED;
    if (received < 0)
        error_set(&cause, "%s", strerror(errno));
    if (received > 0) {
        rank->requests.end += (size_t)received;
        for (struct pmi_message message;
             (status = pmi_reader_next(&rank->requests, &message, &cause)) == PMI_MESSAGE;)
            hear(job, rank, &message);
    }
    if (status != PMI_MALFORMED)
        return;
    if (!job->remote->escorts[rank->number].has_retired)
        job_conclude(job, NULL, SYMPTOM, EXIT_FAILURE, "lost %s: %.300s", rank->name, cause.text);
    rank_disconnect(rank);
    set_idle(job, rank);
}

/* Names as many of the hosts that have yet to start a rank as fit. */
static const char *list_awaited(const struct job *job, char text[LISTED_HOSTS_BYTES])
{
    const struct plan *plan = job->universe.plan;
    bool *is_listed = allocate((size_t)plan->hosts.count, sizeof *is_listed);
    size_t length = 0;
    for (int rank = 0; rank < plan->size && length < LISTED_HOSTS_BYTES; rank++) {
        if (job->remote->escorts[rank].has_started || is_listed[plan->seats[rank].host])
            continue;
        is_listed[plan->seats[rank].host] = true;
        length += (size_t)snprintf(text + length, LISTED_HOSTS_BYTES - length, "%s%s",
                                   length ? ", " : "", plan_host_of(plan, rank)->name);
    }
    if (length >= LISTED_HOSTS_BYTES)
        stpcpy(text + LISTED_HOSTS_BYTES - sizeof "...", "...");
    free(is_listed);
    return text;
}

void remote_reap(struct job *job, pid_t child, int how)
{
    struct remote *remote = job->remote;
    if (child != remote->launcher)
        return;
    remote->launcher = 0;
    remote->launcher_how = how;
    if (job->phase == PHASE_OVER || job->certainty == CAUSE)
        return;
    listen_to_launcher(job, false);
    const char *name = handover_name(job->universe.plan->handover);
    int status = status_of_ending(how) ? status_of_ending(how) : EXIT_FAILURE;
    char hosts[LISTED_HOSTS_BYTES];
    if (remote->awaited > 0)
        job_conclude(job, NULL, LIKELY_CAUSE, status, "%s ended before it started the ranks on %s",
                     name, list_awaited(job, hosts));
    else
        job_conclude(job, NULL, LIKELY_CAUSE, status, "%s ended the job with status %d", name,
                     status_of_ending(how));
}

void remote_signal(struct job *job, int number, bool is_for_all)
{
    const struct remote *remote = job->remote;
    for (int i = 0; i < remote->world->server.size; i++)
        if (remote->escorts[i].has_started && !remote->escorts[i].is_idle)
            send_order(&remote->world->ranks[i], number, is_for_all);
}

/* Returns when to look again. */
static uint64_t review_start(struct job *job)
{
    struct remote *remote = job->remote;
    const struct handover *handover = job->universe.plan->handover;
    uint64_t give_up_ns = remote->last_arrival_ns + handover->settings.connect_timeout_ns;
    uint64_t speak_ns =
        remote->has_shown_impatience ? NEVER_NS : remote->last_arrival_ns + IMPATIENCE_NS;
    char hosts[LISTED_HOSTS_BYTES];
    if (clock_now_ns() >= MIN(give_up_ns, speak_ns))
        listen_to_launcher(job, false);
    if (clock_now_ns() >= give_up_ns) {
        job_conclude(job, NULL, CAUSE, EXIT_FAILURE,
                     "%s did not start the ranks on %s within SINEW_CONNECT_TIMEOUT; `sinew doctor "
                     "-H HOST,...` looks for a firewall or a wrong MTU",
                     handover_name(handover), list_awaited(job, hosts));
    } else if (clock_now_ns() >= speak_ns) {
        remote->has_shown_impatience = true;
        complain(0, "still waiting for %s to start the ranks on %s", handover_name(handover),
                 list_awaited(job, hosts));
    }
    return MIN(give_up_ns, speak_ns);
}

static void forget_awaited(struct job *job)
{
    struct remote *remote = job->remote;
    if (job->ending_signal)
        job_conclude(job, NULL, CAUSE, STATUS_SIGNAL_BASE + job->ending_signal, "%s", "");
    for (int i = 0; i < remote->world->server.size; i++)
        if (!remote->escorts[i].has_started)
            set_idle(job, &remote->world->ranks[i]);
}

uint64_t remote_review(struct job *job)
{
    struct remote *remote = job->remote;
    if (remote->outsider && remote->active > 0)
        job_conclude(job, NULL, SYMPTOM, EXIT_FAILURE, "%s left while other ranks waited for it",
                     remote->outsider->name);
    uint64_t due_ns = NEVER_NS;
    if (remote->awaited > 0 && job->phase == PHASE_RUNNING)
        due_ns = review_start(job);
    if (remote->awaited > 0 && job->phase != PHASE_RUNNING)
        forget_awaited(job);
    /* If escorts were lost, the launcher's own end may yet say why. */
    if (remote->busy == 0 && (job->certainty != SYMPTOM || remote->outsider || !remote->launcher))
        job_advance(job, PHASE_OVER, 0);
    return due_ns;
}

static void dismiss_escorts(struct remote *remote)
{
    for (int i = 0; i < remote->world->server.size; i++)
        rank_disconnect(&remote->world->ranks[i]);
}

static bool is_interrupted(const struct job *job)
{
    return job->ending_signal || job->is_abandoned;
}

/* After a success the launcher may still be running jobs that this one spawned. */
static void await_success(struct job *job)
{
    struct remote *remote = job->remote;
    dismiss_escorts(remote);
    while (remote->launcher && !is_interrupted(job) && job_pause(job, job->time_limit_ns))
        continue;
    job->certainty = UNDECIDED;
    if (remote->launcher && !is_interrupted(job))
        job_conclude(job, NULL, CAUSE, STATUS_TIMED_OUT,
                     "spawned jobs have outlasted the time limit");
    else if (remote->launcher)
        job->status = STATUS_SIGNAL_BASE + job->ending_signal;
    else if (remote->launcher_how != 0)
        job_conclude(job, NULL, CAUSE, status_of_ending(remote->launcher_how),
                     "%s ended with status %d", handover_name(job->universe.plan->handover),
                     status_of_ending(remote->launcher_how));
}

void remote_stop(struct job *job)
{
    struct remote *remote = job->remote;
    reception_close(remote->reception);
    remote_signal(job, SIGKILL, true);
    for (int i = 0; i < remote->world->server.size; i++)
        if (!remote->escorts[i].has_started)
            rank_disconnect(&remote->world->ranks[i]);
    if (job->status == 0 && !is_interrupted(job) && job->universe.running == 0 &&
        remote->awaited == 0 && remote->active == 0)
        await_success(job);
    job->certainty = CAUSE;
}

static void await_launcher(struct job *job, uint64_t duration_ns)
{
    uint64_t deadline_ns = clock_now_ns() + duration_ns;
    while (job->remote->launcher && job_pause(job, deadline_ns))
        continue;
}

void remote_finish(struct job *job)
{
    struct remote *remote = job->remote;
    job->phase = PHASE_OVER;
    dismiss_escorts(remote);
    if (remote->awaited == 0 || handover_ends_by_itself(job->universe.plan->handover))
        await_launcher(job, remote->awaited == 0 ? WIND_DOWN_NS : TERMINATE_NS);
    if (remote->launcher)
        kill(remote->launcher, SIGTERM);
    await_launcher(job, TERMINATE_NS);
    descendants_kill();
    close(remote->launcher_pipes[0]);
    close(remote->launcher_pipes[1]);
    free(remote->escorts);
    free(remote);
    job->remote = NULL;
}
