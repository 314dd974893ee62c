/* `sinew escort`: runs one rank for a keeper on another host. cli/order.h describes its part. Like
 * the launcher it is two processes, so nothing outlives it even if the other launcher kills it. */
#include "boot/escort.h"

#include "base/clock.h"
#include "boot/hex.h"
#include "boot/launcher.h"
#include "cli/commands.h"
#include "cli/descendants.h"
#include "cli/handover.h"
#include "cli/job.h"
#include "cli/launch.h"
#include "cli/order.h"
#include "cli/relay.h"
#include "cli/spawn.h"
#include "udp/port.h"

#include <argz.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct patience endless = {NEVER_NS, NULL};

struct stream {
    int line;
    int pipe;
    int stop;
    pthread_t thread;
};

/* The threads that copy its streams may run until the process exits. */
static struct escort {
    int rank;
    char host[HOST_NAME_MAX + 1];
    int line;
    struct order order;
    char *text;
    char **strings;
    struct stream streams[STDERR_FILENO + 1];
    int idle; /* An eventfd, written once nothing is left below. */

    pid_t process; /* 0 unless the rank runs. */
    bool has_started;
    bool is_idle;
    int status;
} escort;

static bool call_keeper(struct error *error)
{
    escort.line = order_call_keeper(PURPOSE_CONTROL, escort.rank, NULL, error);
    if (escort.line < 0 ||
        !line_swap(escort.line, NULL, 0, &escort.order, sizeof escort.order, endless, error))
        return false;
    size_t bytes = escort.order.string_bytes;
    escort.text = allocate(bytes + 1, 1);
    if (!line_swap(escort.line, NULL, 0, escort.text, bytes, endless, error))
        return false;
    escort.strings = allocate(argz_count(escort.text, bytes) + 1, sizeof *escort.strings);
    argz_extract(escort.text, bytes, escort.strings);
    for (int fd = escort.order.has_input ? STDIN_FILENO : STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if ((escort.streams[fd].line = order_call_keeper(fd, escort.rank, NULL, error)) < 0)
            return false;
    return true;
}

/* So that the launcher ends the job, and the keeper does not wait for this rank. */
static int give_up(const struct error *cause)
{
    complain(EXIT_FAILURE,
             "rank %d on %s cannot reach `sinew run`: %.300s; behind a firewall, set SINEW_PORTS",
             escort.rank, escort.host, cause->text);
    struct launcher launcher;
    struct error ignored;
    if (launcher_open(&launcher, &ignored))
        launcher_abort(&launcher, EXIT_FAILURE);
    return EXIT_FAILURE;
}

static void *copy_input(void *argument)
{
    const struct stream *stream = argument;
    relay(stream->line, stream->pipe, -1);
    close(stream->pipe);
    close(stream->line);
    return NULL;
}

/* It ends once the keeper has read everything: the kernel soon drops what a closed socket holds. */
static void *copy_output(void *argument)
{
    const struct stream *stream = argument;
    relay(stream->pipe, stream->line, stream->stop);
    close(stream->pipe);
    shutdown(stream->line, SHUT_WR);
    recv(stream->line, &(char){0}, 1, 0);
    return NULL;
}

static void start_copy(int fd, int pipe)
{
    struct stream *stream = &escort.streams[fd];
    stream->pipe = pipe;
    stream->stop = escort.idle;
    if ((errno = pthread_create(&stream->thread, NULL,
                                fd == STDIN_FILENO ? copy_input : copy_output, stream)) != 0)
        fatal(NULL, "cannot start a thread: %s", strerror(errno));
}

/* Undoes what the other launcher's way of starting this process would do to the rank. */
static void prepare_inheritance(void)
{
    static const char *const names[] = {KEEPER_VARIABLE,
                                        LOGIN_VARIABLE,
                                        USERS_VARIABLE,
                                        PATH_VARIABLE,
                                        "HYDRA_LAUNCHER_EXTRA_ARGS",
                                        "PRTE_MCA_plm_ssh_agent",
                                        "OMPI_MCA_plm_rsh_agent",
                                        "SLURM_HOSTFILE",
                                        "SLURM_OVERLAP"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
    signal(SIGPIPE, SIG_DFL);
    int pmi;
    if (pmi_parse_integer(getenv("PMI_FD"), STDERR_FILENO + 1, FIRST_DESCRIPTOR_PAST_SCRIPTS - 1,
                          &pmi)) {
        spawn_set_number("PMI_FD", fcntl(pmi, F_DUPFD, FIRST_DESCRIPTOR_PAST_SCRIPTS));
        close(pmi);
    }
}

static bool pass_line(struct error *error)
{
    struct stat status;
    char value[80];
    int line = fcntl(escort.line, F_DUPFD, FIRST_DESCRIPTOR_PAST_SCRIPTS);
    if (line < 0 || fstat(line, &status) != 0)
        return error_set_errno(error, "cannot pass on the line to the keeper");
    snprintf(value, sizeof value, "%d %ju %d %d", line, (uintmax_t)status.st_ino,
             escort.order.program_number, escort.order.universe_size);
    return setenv(ESCORT_VARIABLE, value, true) == 0 ||
           error_set_errno(error, "cannot set the environment");
}

/* A host need not have the launcher's directory. */
static void enter_directory(void)
{
    const char *directory = escort.strings[ORDER_LAUNCH_DIRECTORY], *home = getenv("HOME");
    if ((chdir(directory) == 0 && setenv("PWD", directory, true) == 0) ||
        *escort.strings[ORDER_PROGRAM_DIRECTORY] == '/')
        return;
    const char *cause = strerror(errno);
    bool is_home = home && chdir(home) == 0;
    if (escort.order.place == 0)
        dprintf(escort.streams[STDERR_FILENO].line,
                "sinew: on %s: cannot enter %s: %s; the ranks there run in %s\n", escort.host,
                directory, cause, is_home ? home : "/");
}

static bool place_rank(struct plan *plan, struct error *error)
{
    const struct order *order = &escort.order;
    if (!placement_plan(&plan->placement, &order->rules, order->ranks_on_host, error) ||
        !placement_pin(&plan->placement, order->place, escort.strings[ORDER_CORES], error))
        return false;
    char name[sizeof escort.host + 32];
    snprintf(name, sizeof name, "rank %d on %s", escort.rank, escort.host);
    if (order->reports_bindings)
        placement_report(&plan->placement, order->place, name, escort.streams[STDERR_FILENO].line);
    return true;
}

/* Returns 0, or the job's status with the cause. */
static int start_rank(struct plan *plan, struct error *error)
{
    char **variables = escort.strings + ORDER_STRINGS, **arguments = variables;
    while (**arguments)
        arguments++;
    *arguments++ = NULL;
    const char *directory = escort.strings[ORDER_PROGRAM_DIRECTORY];
    struct role role = {
        .arguments = arguments,
        .variables = variables,
        .directory = *directory ? directory : NULL,
        .rank = escort.rank,
        .size = escort.order.size,
        .place = escort.order.place,
        .ranks_on_host = escort.order.ranks_on_host,
        .has_input = escort.order.has_input,
        .is_escorted = true,
    };
    int input[2];
    if (role.has_input && (pipe2(input, O_CLOEXEC) != 0 || dup2(input[0], STDIN_FILENO) < 0)) {
        error_set_errno(error, "cannot make a pipe");
        return EXIT_FAILURE;
    }
    prepare_inheritance();
    enter_directory();
    struct spawned spawned;
    int status = place_rank(plan, error) && pass_line(error)
                     ? spawn_rank(plan, &role, &spawned, error)
                     : EXIT_FAILURE;
    if (status != 0)
        return status;
    escort.process = spawned.process;
    escort.has_started = true;
    start_copy(STDOUT_FILENO, spawned.channels[CHANNEL_STDOUT]);
    start_copy(STDERR_FILENO, spawned.channels[CHANNEL_STDERR]);
    if (role.has_input)
        start_copy(STDIN_FILENO, input[1]);
    return 0;
}

static void obey_start(struct plan *plan)
{
    struct error error = {""};
    escort.status = start_rank(plan, &error);
    setpgid(0, 0); /* To outlive a SIGKILL for the rank's group. */
    if (escort.status == 0)
        return;
    char cause[2 * sizeof error.text] = "";
    hex_encode(cause, (const uint8_t *)error.text, strlen(error.text));
    dprintf(escort.line, "cmd=failed status=%d cause=%s\n", escort.status, cause);
    close(escort.streams[STDOUT_FILENO].line);
    close(escort.streams[STDERR_FILENO].line);
}

static void reap(void)
{
    int how;
    pid_t child;
    while ((child = waitpid(-1, &how, WNOHANG)) > 0) {
        if (child != escort.process)
            continue;
        escort.process = 0;
        escort.status = status_of_ending(how);
        dprintf(escort.line, "cmd=exited how=%d\n", how);
    }
    if (child < 0 && !escort.is_idle) {
        escort.is_idle = true;
        eventfd_write(escort.idle, 1);
        dprintf(escort.line, "cmd=idle\n");
    }
}

static void kill_all(void)
{
    if (escort.process) {
        kill(escort.process, SIGKILL);
        escort.status = STATUS_SIGNAL_BASE + SIGKILL;
    }
    descendants_kill();
    escort.process = 0;
    eventfd_write(escort.idle, 1);
}

static void obey(struct plan *plan, struct signal_order order)
{
    if (order.number == 0)
        obey_start(plan);
    else if (order.number == SIGKILL)
        kill_all();
    else if (order.is_for_all && !escort.is_idle)
        descendants_signal(order.number);
    else if (escort.process)
        kill(escort.process, order.number);
    reap();
}

/* Returns whether the keeper is still there to take the rest of the output. */
static bool attend(struct plan *plan, int control, int child_signals)
{
    struct pollfd waits[] = {{.fd = control, .events = POLLIN},
                             {.fd = escort.line, .events = POLLIN},
                             {.fd = child_signals, .events = POLLIN}};
    for (;;) {
        if (poll(waits, COUNT_OF(waits), -1) < 0)
            continue;
        /* Launchers signal the whole group, so the rank has had whatever comes this way. */
        if (waits[0].revents &&
            read(control, &(struct job_signal){0}, sizeof(struct job_signal)) <= 0)
            return true;
        if (waits[1].revents) {
            struct signal_order order;
            ssize_t received = recv(escort.line, &order, sizeof order, MSG_WAITALL);
            if (received != sizeof order)
                return received == 0;
            obey(plan, order);
        }
        if (waits[2].revents &&
            read(child_signals, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)) > 0)
            reap();
    }
}

static int keep_rank(struct plan *plan, int control)
{
    struct error error;
    descendants_adopt();
    int child_signals = descendants_watch();
    escort.idle = eventfd(0, EFD_CLOEXEC);
    if (child_signals < 0 || escort.idle < 0)
        return complain(EXIT_FAILURE, "cannot watch rank %d: %s", escort.rank, strerror(errno));
    if (!call_keeper(&error))
        return give_up(&error);
    bool is_heard = attend(plan, control, child_signals);
    kill_all();
    shutdown(escort.line, SHUT_RDWR);
    for (int fd = STDOUT_FILENO; is_heard && escort.has_started && fd <= STDERR_FILENO; fd++)
        pthread_join(escort.streams[fd].thread, NULL);
    return escort.status;
}

int command_escort(int count, char **arguments)
{
    (void)arguments;
    if (count > 1 || !getenv(KEEPER_VARIABLE))
        return complain(STATUS_USAGE, "escort is only for `sinew run` to start");
    escort.rank = launcher_hints().rank;
    gethostname(escort.host, sizeof escort.host - 1);
    struct plan plan = {.size = 1};
    int status = launch(&plan, keep_rank);
    plan_free(&plan);
    return status;
}
