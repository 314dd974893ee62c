/* The PMI-1 client: finds the launcher in the environment, and exchanges bytes through it. */
#include "boot/launcher_parts.h"

#include "base/clock.h"
#include "base/streams.h"
#include "boot/hex.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PUT_SYNTAX_BYTES = 32, /* A put's line, apart from its name, key and value. */
    LEAST_VALUE_BYTES = 64,
    LENGTH_BYTES = 4, /* A contribution opens with its length, most significant byte first. */
};

#define OUTPUT_WAIT_NS (100 * MILLISECOND_NS)
#define OUTPUT_CHECK_NS (200 * MICROSECOND_NS)

/* What a rank leaves in PMI_FD for the programs that it starts. MPICH too reads it as "none". */
static const char taken_fd[] = "-1";

/* Whether this process has taken the connection, and so changed its own environment. */
static bool taken_here;

static int variable_or(const char *name, int fallback)
{
    int value = fallback;
    pmi_parse_integer(getenv(name), 0, INT_MAX, &value);
    return value;
}

static bool is_started_by_a_rank(void)
{
    const char *fd = getenv("PMI_FD");
    return !taken_here && fd && strcmp(fd, taken_fd) == 0;
}

struct launcher_hints launcher_hints(void)
{
    if (is_started_by_a_rank())
        return (struct launcher_hints){0};
    return (struct launcher_hints){
        .rank = variable_or("PMI_RANK", variable_or("PMI_ID", variable_or("PMIX_RANK", 0))),
        .size = variable_or("PMI_SIZE", 0),
        .ranks_on_host = variable_or("MPI_LOCALNRANKS", 0),
    };
}

/* So that a call before the library has started is blamed on the right rank. */
__attribute__((constructor)) static void identify_rank_early(void)
{
    error_identify(launcher_hints().rank, NULL);
}

/* Called when a transfer fails. Waits if the launcher left the socket nonblocking. */
static bool may_retry(int fd, short event)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    return poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1) >= 0 || errno == EINTR;
}

/* A line goes in one call, so that another thread's abort cannot land inside it. */
bool launcher_send(int fd, const char *line, struct error *error)
{
    for (size_t left = strlen(line); left > 0;) {
        ssize_t sent = send(fd, line, left, MSG_NOSIGNAL);
        if (sent < 0 && !may_retry(fd, POLLOUT))
            return error_set_errno(error, "cannot write to the launcher");
        line += MAX(sent, 0);
        left -= (size_t)MAX(sent, 0);
    }
    return true;
}

bool launcher_receive(struct launcher *launcher, const char *command, struct pmi_message *reply,
                      struct error *error)
{
    enum pmi_status status;
    while ((status = pmi_reader_next(&launcher->replies, reply, error)) == PMI_INCOMPLETE) {
        size_t room;
        char *space = pmi_reader_space(&launcher->replies, &room);
        ssize_t received = recv(launcher->fd, space, room, 0);
        if (received == 0)
            return error_set(error, "the launcher hung up before its %s", command);
        if (received < 0 && !may_retry(launcher->fd, POLLIN))
            return error_set_errno(error, "cannot read from the launcher");
        launcher->replies.end += (size_t)MAX(received, 0);
    }
    if (status == PMI_MALFORMED)
        return false;
    if (strcmp(reply->command, command) != 0)
        return error_set(error, "the launcher sent %.60s instead of %s", reply->command, command);

    const char *code = pmi_field(reply, "rc");
    const char *cause = pmi_field(reply, "msg");
    if (code && strcmp(code, "0") != 0)
        return error_set(error, "the launcher's %s is a failure: %.200s", command,
                         cause ? cause : code);
    return true;
}

bool launcher_ask(struct launcher *launcher, const char *command, struct pmi_message *reply,
                  struct error *error, const char *format, ...)
{
    char line[PMI_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return launcher_send(launcher->fd, line, error) &&
           launcher_receive(launcher, command, reply, error);
}

static bool set_place(struct launcher *launcher, const char *rank, const char *size,
                      struct error *error)
{
    if (!pmi_parse_integer(size, 1, LAUNCHER_MAX_RANKS, &launcher->size))
        return error_set(error, "the launcher's PMI_SIZE is \"%.40s\"; a job has 1 to %d ranks",
                         size ? size : "", LAUNCHER_MAX_RANKS);
    if (!pmi_parse_integer(rank, 0, launcher->size - 1, &launcher->rank))
        return error_set(error, "the launcher's PMI_RANK is \"%.40s\" in a job of %d ranks",
                         rank ? rank : "", launcher->size);
    return true;
}

static bool adopt_socket(struct launcher *launcher, const char *number, struct error *error)
{
    int fd;
    struct stat status;
    if (!pmi_parse_integer(number, 0, INT_MAX, &fd) || fstat(fd, &status) != 0 ||
        !S_ISSOCK(status.st_mode))
        return error_set(error,
                         "PMI_FD is \"%.40s\", which is not an open socket; whatever stands "
                         "between the launcher and this program must leave it open",
                         number);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    launcher->fd = fd;
    return set_place(launcher, getenv("PMI_RANK"), getenv("PMI_SIZE"), error);
}

static bool connect_to_port(struct launcher *launcher, const char *address, struct error *error)
{
    const char *colon = strrchr(address, ':');
    if (!colon)
        return error_set(error, "PMI_PORT is \"%.100s\"; it takes HOST:PORT", address);
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - address), address);

    struct addrinfo *choices;
    int code =
        getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &choices);
    if (code != 0)
        return error_set(error, "cannot find PMI_PORT %.100s: %s", address, gai_strerror(code));
    for (struct addrinfo *choice = choices; choice && launcher->fd < 0; choice = choice->ai_next) {
        int fd = socket(choice->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd >= 0 && connect(fd, choice->ai_addr, choice->ai_addrlen) == 0) {
            launcher->fd = fd;
        } else {
            error_set_errno(error, "cannot reach the launcher at PMI_PORT %.100s", address);
            close(fd);
        }
    }
    freeaddrinfo(choices);
    return launcher->fd >= 0;
}

/* On a port, Hydra tells the rank its place in three lines: size, rank and a debugging flag. */
static bool learn_place(struct launcher *launcher, struct error *error)
{
    static const char *const keys[] = {"size", "rank", "debug"};
    char values[COUNT_OF(keys)][16];
    struct pmi_message reply;
    if (!launcher_ask(launcher, "initack", &reply, error, "cmd=initack pmiid=%d\n",
                      variable_or("PMI_ID", 0)))
        return false;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!launcher_receive(launcher, "set", &reply, error))
            return false;
        const char *value = pmi_field(&reply, keys[i]);
        snprintf(values[i], sizeof values[i], "%s", value ? value : "");
    }
    return set_place(launcher, values[1], values[0], error);
}

bool launcher_greet(struct launcher *launcher, struct error *error)
{
    struct pmi_message reply;
    int value_bytes;
    if (!launcher_ask(launcher, "response_to_init", &reply, error,
                      "cmd=init pmi_version=1 pmi_subversion=1\n") ||
        !launcher_ask(launcher, "maxes", &reply, error, "cmd=get_maxes\n"))
        return false;
    if (!pmi_parse_integer(pmi_field(&reply, "vallen_max"), LEAST_VALUE_BYTES, INT_MAX,
                           &value_bytes))
        return error_set(error, "the launcher does not carry values of %d bytes",
                         LEAST_VALUE_BYTES);

    if (!launcher_ask(launcher, "my_kvsname", &reply, error, "cmd=get_my_kvsname\n"))
        return false;
    const char *name = pmi_field(&reply, "kvsname");
    if (!name || strlen(name) >= sizeof launcher->store_name)
        return error_set(error, "the launcher's name for the job is missing or too long");
    memcpy(launcher->store_name, name, strlen(name) + 1);

    size_t line_room = PORTABLE_LINE_BYTES - PUT_SYNTAX_BYTES - PMI_KEY_BYTES - strlen(name);
    launcher->value_limit = MIN((size_t)value_bytes - 1, line_room);
    return true;
}

/* Running alone under a launcher that started several would give that many separate rank 0s. */
static bool check_alone(struct error *error)
{
    if (getenv("PMIX_RANK"))
        return error_set(error, "the launcher offers only PMIx, and Sinew needs PMI-1; start the "
                                "job with `sinew run`, `mpiexec.hydra` or `srun --mpi=pmi2`");
    if (variable_or("SLURM_STEP_NUM_TASKS", 1) > 1)
        return error_set(error, "this Slurm step has several tasks but no PMI; start it with "
                                "`srun --mpi=pmi2`");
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

bool launcher_open(struct launcher *launcher, struct error *error)
{
    *launcher = (struct launcher){.size = 1, .fd = -1};
    streams_reserve_closed();
    if (is_started_by_a_rank())
        return true;
    const char *fd = getenv("PMI_FD");
    const char *port = getenv("PMI_PORT");
    if (!fd && !port)
        return check_alone(error);
    if (fd && strcmp(fd, taken_fd) == 0)
        return error_set(error, "this process has already used its connection to the launcher");

    bool connected = fd ? adopt_socket(launcher, fd, error)
                        : connect_to_port(launcher, port, error) && learn_place(launcher, error);
    if (!connected || !launcher_greet(launcher, error))
        return false;
    taken_here = true;
    setenv("PMI_FD", taken_fd, true);
    print_by_lines();
    return true;
}

bool launcher_barrier(struct launcher *launcher, struct error *error)
{
    struct pmi_message reply;
    return launcher->size == 1 ||
           launcher_ask(launcher, "barrier_out", &reply, error, "cmd=barrier_in\n");
}

/* A contribution is split over as many keys as it needs: sinew-EXCHANGE-RANK-PART. */
static bool put_record(struct launcher *launcher, const uint8_t *record, size_t length,
                       struct error *error)
{
    size_t part_bytes = launcher->value_limit / 2;
    for (size_t part = 0, done = 0; done < length; part++, done += part_bytes) {
        char value[PORTABLE_LINE_BYTES] = "";
        struct pmi_message reply;
        hex_encode(value, record + done, MIN(part_bytes, length - done));
        if (!launcher_ask(launcher, "put_result", &reply, error,
                          "cmd=put kvsname=%s key=sinew-%u-%d-%zu value=%s\n", launcher->store_name,
                          launcher->exchanges, launcher->rank, part, value))
            return false;
    }
    return true;
}

/* Reads a rank's record, and sets `length` to that of the contribution in it. */
static bool get_record(struct launcher *launcher, int rank, uint8_t *record, size_t *length,
                       struct error *error)
{
    size_t done = 0;
    *length = 0;
    for (size_t part = 0; done < LENGTH_BYTES + *length; part++) {
        struct pmi_message reply;
        if (!launcher_ask(launcher, "get_result", &reply, error,
                          "cmd=get kvsname=%s key=sinew-%u-%d-%zu\n", launcher->store_name,
                          launcher->exchanges, rank, part))
            return false;
        const char *value = pmi_field(&reply, "value");
        size_t count = value ? strlen(value) / 2 : 0;
        if (count == 0 || done + count < LENGTH_BYTES ||
            done + count > LENGTH_BYTES + LAUNCHER_MAX_EXCHANGE_BYTES ||
            !hex_decode(record + done, value, count))
            return error_set(error, "the launcher garbled what rank %d sent", rank);
        done += count;
        uint32_t announced;
        memcpy(&announced, record, LENGTH_BYTES);
        *length = ntohl(announced);
    }
    return true;
}

bool launcher_exchange(struct launcher *launcher, const void *bytes, size_t length,
                       void (*receive)(void *argument, int rank, const void *bytes, size_t length),
                       void *argument, struct error *error)
{
    if (length > LAUNCHER_MAX_EXCHANGE_BYTES)
        return error_set(error, "cannot pass %zu bytes through the launcher; the limit is %zu",
                         length, LAUNCHER_MAX_EXCHANGE_BYTES);

    /* The contribution is aligned for any type, and its length sits just before it. */
    uint8_t *buffer = allocate(1, sizeof(max_align_t) + LAUNCHER_MAX_EXCHANGE_BYTES);
    uint8_t *contribution = buffer + sizeof(max_align_t);
    uint8_t *record = contribution - LENGTH_BYTES;
    memcpy(record, &(uint32_t){htonl((uint32_t)length)}, LENGTH_BYTES);
    if (length > 0)
        memcpy(contribution, bytes, length);

    bool good =
        launcher->size == 1 || (put_record(launcher, record, LENGTH_BYTES + length, error) &&
                                launcher_barrier(launcher, error));
    for (int rank = 0; good && rank < launcher->size; rank++) {
        good = launcher->size == 1 || get_record(launcher, rank, record, &length, error);
        if (good)
            receive(argument, rank, contribution, length);
    }
    launcher->exchanges++;
    free(buffer);
    return good;
}

void launcher_close(struct launcher *launcher)
{
    if (launcher->fd < 0)
        return;
    struct pmi_message reply;
    struct error ignored; /* The work is done, whether or not the launcher still listens. */
    launcher_ask(launcher, "finalize_ack", &reply, &ignored, "cmd=finalize\n");
    close(launcher->fd);
    launcher->fd = -1;
}

static bool has_unread_output(int fd)
{
    int unread = 0;
    return is_pipe(fd) && ioctl(fd, FIONREAD, &unread) == 0 && unread > 0;
}

void launcher_abort(struct launcher *launcher, int status)
{
    if (launcher->fd < 0 || launcher->size == 0)
        return;
    /* Hydra drops whatever is still in a rank's pipes when it ends the job. */
    uint64_t deadline_ns = clock_now_ns() + OUTPUT_WAIT_NS;
    struct timespec interval = clock_timespec(OUTPUT_CHECK_NS);
    while ((has_unread_output(STDOUT_FILENO) || has_unread_output(STDERR_FILENO)) &&
           clock_now_ns() < deadline_ns)
        nanosleep(&interval, NULL);

    char line[64];
    struct error ignored;
    snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", status);
    launcher_send(launcher->fd, line, &ignored);
}
