/* Finds the launcher in the environment, and exchanges bytes through its protocol's client. */
#include "boot/launcher_parts.h"

#include "base/clock.h"
#include "base/streams.h"
#include "boot/escort.h"
#include "boot/release.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define OUTPUT_WAIT_NS (100 * MILLISECOND_NS)
#define OUTPUT_CHECK_NS (200 * MICROSECOND_NS)

/* How long a rank leaves it to rank 0 to report a mismatch and end the job. */
#define DEFERENCE_NS (2 * SECOND_NS)

/* What a rank leaves in PMI_FD for the programs that it starts. MPICH too reads it as "none". */
static const char taken_fd[] = "-1";

/* It also names the PMIx job that they are no part of. One may yet be a launcher, with another. */
static const char taken_namespace_variable[] = "PMIX_NAMESPACE_TAKEN_BY_SINEW";

/* Whether this process has taken the connection, and so changed its own environment. */
static bool taken_here;

/* Keeps an abort from writing to a descriptor that another thread has closed. */
static pthread_mutex_t closing = PTHREAD_MUTEX_INITIALIZER;

static int variable_or(const char *name, int fallback)
{
    int value = fallback;
    pmi_parse_integer(getenv(name), 0, INT_MAX, &value);
    return value;
}

static bool variable_is(const char *name, const char *text)
{
    const char *value = getenv(name);
    return value && strcmp(value, text) == 0;
}

static const char *pmix_namespace(void)
{
    const char *name = getenv("PMIX_NAMESPACE");
    return name ? name : "";
}

static bool is_pmix_on_offer(void)
{
    return getenv("PMIX_RANK") && !variable_is(taken_namespace_variable, pmix_namespace());
}

/* Launchers nest, and each leaves the other's variables. PMI-1's socket shows which is the inner:
 * PMIx launchers close it. */
static bool is_pmix_chosen(void)
{
    const char *fd = getenv("PMI_FD");
    return is_pmix_on_offer() && (fd ? !pmi_is_socket(fd) : !getenv("PMI_PORT"));
}

static struct launcher_hints pmix_hints(void)
{
    struct launcher_hints hints = {.rank = variable_or("PMIX_RANK", 0)};
    if (strncmp(pmix_namespace(), "slurm.", strlen("slurm.")) == 0) {
        hints.size = variable_or("SLURM_STEP_NUM_TASKS", 0);
        hints.ranks_on_host = variable_or("SLURM_STEP_NUM_NODES", 0) == 1 ? hints.size : 0;
    } else {
        hints.size = variable_or("OMPI_COMM_WORLD_SIZE", 0);
        hints.ranks_on_host = variable_or("OMPI_COMM_WORLD_LOCAL_SIZE", 0);
    }
    hints.may_be_several = hints.size != 1;
    return hints;
}

struct launcher_hints launcher_hints(void)
{
    if (is_pmix_chosen())
        return pmix_hints();
    if (variable_is("PMI_FD", taken_fd))
        return (struct launcher_hints){0};
    int size = variable_or("PMI_SIZE", 0);
    return (struct launcher_hints){
        .rank = variable_or("PMI_RANK", variable_or("PMI_ID", variable_or("SLURM_PROCID", 0))),
        .size = size,
        .ranks_on_host = variable_or("MPI_LOCALNRANKS", 0),
        .may_be_several = size > 1 || getenv("PMI_PORT"),
    };
}

/* So that a call before the library has started is blamed on the right rank. */
__attribute__((constructor)) static void identify_rank_early(void)
{
    error_identify(launcher_hints().rank, NULL);
}

/* Running alone under a launcher that started several would give that many separate rank 0s. */
static bool check_alone(struct error *error)
{
    if (variable_or("SLURM_STEP_NUM_TASKS", 1) > 1)
        return error_set(error, "this Slurm step has several tasks but no PMI; start it with "
                                "`srun --mpi=pmi2` or `srun --mpi=pmix`");
    if (variable_or("PMI_SIZE", 1) > 1)
        return error_set(error, "PMI_SIZE is set, but neither PMI_FD nor PMI_PORT is");
    return true;
}

static bool is_pipe(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* Launchers collect output through pipes, for which the C library would hold lines back until a
 * block is full, and lose them in a crash. A buffer of one byte is an unbuffered stream's.
 * Once a stream has been used, puts and putchar heed a new mode only with a new buffer. */
static void print_by_lines(void)
{
    static char buffer[BUFSIZ];
    if (is_pipe(STDOUT_FILENO) && __fbufsize(stdout) != 1) {
        fflush(stdout);
        setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
    }
}

static void take_connection(void)
{
    if (getenv("PMIX_RANK"))
        setenv(taken_namespace_variable, pmix_namespace(), true);
    setenv("PMI_FD", taken_fd, true);
    taken_here = true;
}

bool launcher_open(struct launcher *launcher, struct error *error)
{
    *launcher = (struct launcher){.size = 1, .fd = -1};
    streams_reserve_closed();
    const char *fd = getenv("PMI_FD");
    const char *port = getenv("PMI_PORT");
    bool is_open;
    if (is_pmix_chosen())
        is_open = pmix_open(launcher, error);
    else if (variable_is("PMI_FD", taken_fd))
        return !taken_here ||
               error_set(error, "this process has already used its connection to the launcher");
    else if (fd)
        is_open = pmi_open_socket(launcher, fd, error);
    else if (port)
        is_open = pmi_open_port(launcher, port, error);
    else
        return check_alone(error);
    if (!is_open)
        return false;
    take_connection();
    escort_meet();
    print_by_lines();
    return true;
}

bool launcher_barrier(struct launcher *launcher, struct error *error)
{
    return launcher->size == 1 || launcher->client->barrier(launcher, error);
}

/* In a job's first exchange each contribution opens with a greeting: the rank's release and its
 * host's name, each ended by a zero. Every release must keep that, and the keys and encodings in
 * which the clients pass that exchange, so that any two releases can name each other. */
static size_t write_greeting(char greeting[GREETING_BYTES])
{
    char *host = stpcpy(greeting, release_name) + 1;
    memset(host, 0, HOST_NAME_MAX + 1);
    gethostname(host, HOST_NAME_MAX);
    return (size_t)(host - greeting) + strlen(host) + 1;
}

/* Checks a contribution's greeting, and removes it. */
static bool read_greeting(const struct launcher *launcher, int rank, char *bytes, size_t *length,
                          struct error *error)
{
    char *release_end = memchr(bytes, 0, *length);
    char *host = release_end ? release_end + 1 : bytes;
    char *host_end = memchr(host, 0, *length - (size_t)(host - bytes));
    if (!host_end)
        return error_set(error, "rank %d is not a Sinew program", rank);
    if (strcmp(bytes, release_name) != 0) {
        if (launcher->rank > 0)
            nanosleep(&(struct timespec){DEFERENCE_NS / SECOND_NS, 0}, NULL);
        return error_set(error,
                         "this rank runs Sinew %s, but rank %d on %.64s runs Sinew %.64s; install "
                         "the same release on every host",
                         release_name, rank, host, bytes);
    }
    *length -= (size_t)(host_end + 1 - bytes);
    memmove(bytes, host_end + 1, *length);
    return true;
}

bool launcher_exchange_among(struct launcher *launcher, bool (*speaks)(void *argument, int rank),
                             const void *bytes, size_t length,
                             void (*receive)(void *argument, int rank, const void *bytes,
                                             size_t length),
                             void *argument, struct error *error)
{
    if (length > LAUNCHER_MAX_EXCHANGE_BYTES)
        return error_set(error, "cannot pass %zu bytes through the launcher; the limit is %zu",
                         length, LAUNCHER_MAX_EXCHANGE_BYTES);

    const struct launcher_client *client = launcher->client;
    bool is_alone = launcher->size == 1;
    bool greets = launcher->exchanges == 0;
    char *buffer = allocate(CONTRIBUTION_BYTES, 1);
    size_t start = greets ? write_greeting(buffer) : 0;
    if (length > 0)
        memcpy(buffer + start, bytes, length);
    length += start;

    bool good = is_alone || client->contribute(launcher, buffer, length, error);
    for (int rank = 0; good && rank < launcher->size; rank++) {
        if (speaks && !speaks(argument, rank))
            continue;
        good = (is_alone || client->fetch(launcher, rank, buffer, &length, error)) &&
               (!greets || read_greeting(launcher, rank, buffer, &length, error)) &&
               (length <= LAUNCHER_MAX_EXCHANGE_BYTES ||
                error_set(error, "the launcher garbled what rank %d sent", rank));
        if (good)
            receive(argument, rank, buffer, length);
    }
    launcher->exchanges++;
    free(buffer);
    return good;
}

bool launcher_exchange(struct launcher *launcher, const void *bytes, size_t length,
                       void (*receive)(void *argument, int rank, const void *bytes, size_t length),
                       void *argument, struct error *error)
{
    return launcher_exchange_among(launcher, NULL, bytes, length, receive, argument, error);
}

void launcher_close(struct launcher *launcher)
{
    if (launcher->fd < 0)
        return;
    escort_tell("cmd=finalize\n");
    if (launcher->client)
        launcher->client->finalize(launcher);
    pthread_mutex_lock(&closing);
    close(launcher->fd);
    launcher->fd = -1;
    pthread_mutex_unlock(&closing);
}

static bool has_unread_output(int fd)
{
    int unread = 0;
    return is_pipe(fd) && ioctl(fd, FIONREAD, &unread) == 0 && unread > 0;
}

static void send_abort(struct launcher *launcher, int status)
{
    char line[48];
    snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", status);
    if (escort_tell(line))
        return;
    /* Hydra drops whatever is still in a rank's pipes when it ends the job. */
    uint64_t deadline_ns = clock_now_ns() + OUTPUT_WAIT_NS;
    struct timespec interval = clock_timespec(OUTPUT_CHECK_NS);
    while ((has_unread_output(STDOUT_FILENO) || has_unread_output(STDERR_FILENO)) &&
           clock_now_ns() < deadline_ns)
        nanosleep(&interval, NULL);
    launcher->client->abort(launcher, status);
}

void launcher_abort(struct launcher *launcher, int status)
{
    pthread_mutex_lock(&closing);
    if (launcher->client && launcher->fd >= 0)
        send_abort(launcher, status);
    pthread_mutex_unlock(&closing);
}
