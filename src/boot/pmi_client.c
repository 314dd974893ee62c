/* The PMI-1 client: connects to the launcher, and exchanges bytes through it. */
#include "boot/pmi_client.h"

#include "boot/hex.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PUT_SYNTAX_BYTES = 32, /* A put's line, apart from its name, key and value. */
    LEAST_VALUE_BYTES = 64,
    LENGTH_BYTES = 4, /* A contribution opens with its length, most significant byte first. */
};

/* One request is in flight. When another rank ends the job, the progress thread makes the last. */
static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;

/* Called when a transfer fails. Waits if the launcher left the socket nonblocking. */
static bool may_retry(int fd, short event)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    return poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1) >= 0 || errno == EINTR;
}

/* A line goes in one call, so that another thread's abort cannot land inside it. */
bool pmi_send(int fd, const char *line, struct error *error)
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

static bool receive_any(struct launcher *launcher, const char *command, struct pmi_message *reply,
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
    return status == PMI_MESSAGE;
}

bool pmi_receive(struct launcher *launcher, const char *command, struct pmi_message *reply,
                 struct error *error)
{
    for (;;) {
        if (!receive_any(launcher, command, reply, error))
            return false;
        if (strcmp(reply->command, command) == 0)
            break;
        if (strcmp(reply->command, "spawn_result") != 0) /* That may have been given up on. */
            return error_set(error, "the launcher sent %.60s instead of %s", reply->command,
                             command);
    }

    const char *code = pmi_field(reply, "rc");
    const char *cause = pmi_field(reply, "msg");
    if (code && strcmp(code, "0") != 0)
        return error_set(error, "the launcher's %s is a failure: %.200s", command,
                         cause ? cause : code);
    return true;
}

bool pmi_ask(struct launcher *launcher, const char *command, struct pmi_message *reply,
             struct error *error, const char *format, ...)
{
    char line[PMI_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&asking);
    bool is_answered = (!launcher->is_finalizing || error_set(error, "the job is ending")) &&
                       pmi_send(launcher->fd, line, error) &&
                       pmi_receive(launcher, command, reply, error);
    pthread_mutex_unlock(&asking);
    return is_answered;
}

static bool barrier(struct launcher *launcher, struct error *error)
{
    struct pmi_message reply;
    return pmi_ask(launcher, "barrier_out", &reply, error, "cmd=barrier_in\n");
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
        if (!pmi_ask(launcher, "put_result", &reply, error,
                     "cmd=put kvsname=%s key=sinew-%u-%d-%zu value=%s\n", launcher->store_name,
                     launcher->exchanges, launcher->rank, part, value))
            return false;
    }
    return true;
}

static bool contribute(struct launcher *launcher, const void *bytes, size_t length,
                       struct error *error)
{
    uint8_t *record = allocate(LENGTH_BYTES + length, 1);
    memcpy(record, &(uint32_t){htonl((uint32_t)length)}, LENGTH_BYTES);
    memcpy(record + LENGTH_BYTES, bytes, length);
    bool is_put = put_record(launcher, record, LENGTH_BYTES + length, error);
    free(record);
    return is_put && barrier(launcher, error);
}

static bool fetch(struct launcher *launcher, int rank, void *bytes, size_t *length,
                  struct error *error)
{
    size_t done = 0;
    for (size_t part = 0;; part++) {
        struct pmi_message reply;
        if (!pmi_ask(launcher, "get_result", &reply, error,
                     "cmd=get kvsname=%s key=sinew-%u-%d-%zu\n", launcher->store_name,
                     launcher->exchanges, rank, part))
            return false;
        const char *value = pmi_field(&reply, "value");
        value = value ? value : "";
        if (part == 0) {
            uint32_t announced;
            if (!hex_decode((uint8_t *)&announced, value, LENGTH_BYTES))
                break;
            *length = ntohl(announced);
            value += 2 * (size_t)LENGTH_BYTES;
        }
        size_t count = strlen(value) / 2;
        if (*length > CONTRIBUTION_BYTES || count > *length - done ||
            !hex_decode((uint8_t *)bytes + done, value, count))
            break;
        done += count;
        if (done == *length)
            return true;
        if (count == 0)
            break;
    }
    return error_set(error, "the launcher garbled what rank %d sent", rank);
}

static void finalize(struct launcher *launcher)
{
    struct pmi_message reply;
    struct error ignored; /* The work is done, whether or not the launcher still listens. */
    struct launcher own = {.fd = launcher->fd}; /* Another thread may still be reading a reply. */
    launcher->is_finalizing = true;
    pmi_ask(&own, "finalize_ack", &reply, &ignored, "cmd=finalize\n");
}

static void abort_job(struct launcher *launcher, int status)
{
    char line[64];
    struct error ignored;
    snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", status);
    pmi_send(launcher->fd, line, &ignored);
}

static const struct launcher_client client = {
    .contribute = contribute,
    .fetch = fetch,
    .barrier = barrier,
    .finalize = finalize,
    .abort = abort_job,
    .number = pmi_number,
    .spawn = pmi_spawn,
    .publish = pmi_publish,
    .unpublish = pmi_unpublish,
    .look_up = pmi_look_up,
};

/* Slurm calls a job JOB.STEP. Its variables alone also reach the ranks of launchers inside it. */
static bool is_slurm_step(const char *name)
{
    const char *job = getenv("SLURM_JOB_ID");
    return job && strncmp(name, job, strlen(job)) == 0 && name[strlen(job)] == '.';
}

bool pmi_greet(struct launcher *launcher, int fd, struct error *error)
{
    launcher->client = &client;
    launcher->fd = fd;
    struct pmi_message reply;
    int value_bytes;
    if (poll(&(struct pollfd){.fd = fd}, 1, 0) > 0)
        return error_set(error, "the launcher has hung up; it may let each rank run only one "
                                "parallel program");
    if (!pmi_ask(launcher, "response_to_init", &reply, error,
                 "cmd=init pmi_version=1 pmi_subversion=1\n") ||
        !pmi_ask(launcher, "maxes", &reply, error, "cmd=get_maxes\n"))
        return false;
    if (!pmi_parse_integer(pmi_field(&reply, "vallen_max"), LEAST_VALUE_BYTES, INT_MAX,
                           &value_bytes))
        return error_set(error, "the launcher does not carry values of %d bytes",
                         LEAST_VALUE_BYTES);

    if (!pmi_ask(launcher, "my_kvsname", &reply, error, "cmd=get_my_kvsname\n"))
        return false;
    const char *name = pmi_field(&reply, "kvsname");
    if (!name || strlen(name) >= sizeof launcher->store_name)
        return error_set(error, "the launcher's name for the job is missing or too long");
    memcpy(launcher->store_name, name, strlen(name) + 1);
    launcher->is_slurms = is_slurm_step(name);

    size_t line_room = PORTABLE_LINE_BYTES - PUT_SYNTAX_BYTES - PMI_KEY_BYTES - strlen(name);
    launcher->value_limit = MIN((size_t)value_bytes - 1, line_room);
    return true;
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

static int socket_named(const char *number)
{
    int fd;
    struct stat status;
    return pmi_parse_integer(number, 0, INT_MAX, &fd) && fstat(fd, &status) == 0 &&
                   S_ISSOCK(status.st_mode)
               ? fd
               : -1;
}

bool pmi_is_socket(const char *number)
{
    return socket_named(number) >= 0;
}

bool pmi_open_socket(struct launcher *launcher, const char *number, struct error *error)
{
    int fd = socket_named(number);
    if (fd < 0)
        return error_set(error,
                         "PMI_FD is \"%.40s\", which is not an open socket; whatever stands "
                         "between the launcher and this program must leave it open",
                         number);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    return set_place(launcher, getenv("PMI_RANK"), getenv("PMI_SIZE"), error) &&
           pmi_greet(launcher, fd, error);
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
    int id = 0;
    pmi_parse_integer(getenv("PMI_ID"), 0, INT_MAX, &id);
    if (!pmi_ask(launcher, "initack", &reply, error, "cmd=initack pmiid=%d\n", id))
        return false;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!pmi_receive(launcher, "set", &reply, error))
            return false;
        const char *value = pmi_field(&reply, keys[i]);
        snprintf(values[i], sizeof values[i], "%s", value ? value : "");
    }
    return set_place(launcher, values[1], values[0], error);
}

bool pmi_open_port(struct launcher *launcher, const char *address, struct error *error)
{
    return connect_to_port(launcher, address, error) && learn_place(launcher, error) &&
           pmi_greet(launcher, launcher->fd, error);
}
