/* Starts Sinew's and MPICH's ranks. Each member starts its own and serves it PMI-1, from a copy of
 * the job's server. The puts and barriers of the other ranks reach that copy as news. */
#include "cli/bench/starter.h"

#include "cli/pmi_server.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct relay {
    struct pmi_server server;
    struct pmi_names names;
    struct pmi_reader reader;
    int child_end;
    bool is_muted; /* The request was not the child's own. */
};

static void send_to_child(void *argument, int rank, const char *line)
{
    struct trial *trial = argument;
    struct relay *relay = trial->state;
    if (rank != trial->rank || relay->is_muted)
        return;
    trial->is_held = false;
    /* If the child has gone, its status says why. */
    send(trial->requests, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static bool handle(struct relay *relay, int rank, const struct pmi_message *request,
                   struct error *error)
{
    /* A child that aborts has printed the cause, and is about to exit. */
    enum pmi_outcome outcome = pmi_server_handle(&relay->server, rank, request, error);
    return outcome == PMI_SPAWNS ? error_set(error, "a benchmark cannot spawn")
                                 : outcome != PMI_REFUSED;
}

/* Serves a request as if a rank had sent it. */
PRINTF_LIKE(4)
static bool replay(struct relay *relay, int rank, struct error *error, const char *format, ...)
{
    struct pmi_reader reader = {0};
    struct pmi_message request;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader.bytes, sizeof reader.bytes, format, arguments);
    va_end(arguments);
    reader.end = strlen(reader.bytes);
    return (pmi_reader_next(&reader, &request, error) == PMI_MESSAGE ||
            error_set(error, "a PMI request of rank %d arrived garbled", rank)) &&
           handle(relay, rank, &request, error);
}

/* Blocks (first host, hosts, ranks on each). If they do not fit, the empty value says "unknown". */
static void describe_hosts(const struct trial *trial, char mapping[PMI_VALUE_BYTES])
{
    int length = snprintf(mapping, PMI_VALUE_BYTES, "(vector");
    for (int rank = 0, host = 0; rank < trial->size && length < PMI_VALUE_BYTES;) {
        int each = trial_count_neighbours(trial, rank), first = host;
        for (; rank < trial->size && trial_count_neighbours(trial, rank) == each; host++)
            rank += each;
        length += snprintf(mapping + length, (size_t)(PMI_VALUE_BYTES - length), ",(%d,%d,%d)%s",
                           first, host - first, each, rank == trial->size ? ")" : "");
    }
    if (length >= PMI_VALUE_BYTES)
        *mapping = '\0';
}

static bool prepare_server(struct trial *trial, struct error *error)
{
    struct relay *relay = trial->state;
    char mapping[PMI_VALUE_BYTES];
    describe_hosts(trial, mapping);
    pmi_server_init(&relay->server, &relay->names, trial->size, trial->store_name, send_to_child,
                    trial);
    relay->is_muted = true;
    bool is_good = true;
    for (int rank = 0; is_good && rank < trial->size; rank++)
        is_good = replay(relay, rank, error, "cmd=init pmi_version=1 pmi_subversion=1\n");
    is_good =
        is_good && replay(relay, 0, error, "cmd=put kvsname=%s key=PMI_process_mapping value=%s\n",
                          trial->store_name, mapping);
    relay->is_muted = false;
    return is_good;
}

static void set_number(const char *name, int value)
{
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    setenv(name, text, true);
}

static void prepare_rank(const void *argument)
{
    const struct trial *trial = argument;
    const struct relay *relay = trial->state;
    int first = trial->rank;
    while (trial->members[first] != crew_own_host(trial->crew)->leader)
        first--;
    library_set_environment(trial->library, trial->order->program);
    fcntl(relay->child_end, F_SETFD, 0);
    set_number("PMI_FD", relay->child_end);
    set_number("PMI_RANK", trial->rank);
    set_number("PMI_SIZE", trial->size);
    set_number("MPI_LOCALRANKID", trial->rank - first);
    set_number("MPI_LOCALNRANKS", trial_count_neighbours(trial, first));
}

static bool start(struct trial *trial, struct error *error)
{
    if (trial->rank < 0)
        return true;
    struct relay *relay = trial->state = allocate(1, sizeof *relay);
    int ends[2];
    if (!prepare_server(trial, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set_errno(error, "cannot make a socket");
    trial->requests = ends[0];
    relay->child_end = ends[1];

    struct word_list command = {0};
    const struct crew *crew = trial->crew;
    library_add_program(trial->library, trial->order->program, crew->host_of[crew->launcher.rank],
                        &command);
    trial_add_arguments(trial, &command);
    trial->has_child = child_start(&trial->child, command.words, prepare_rank, trial, error);
    trial->awaits_child = trial->has_child;
    close(relay->child_end);
    word_list_free(&command);
    return trial->has_child;
}

static void note_for_others(struct trial *trial, const struct pmi_message *request)
{
    size_t length = strlen(trial->news), room = sizeof trial->news - length;
    const char *key = pmi_field(request, "key"), *value = pmi_field(request, "value");
    if (strcmp(request->command, "put") == 0 && key && value) {
        snprintf(trial->news + length, room, "cmd=put kvsname=%s key=%s value=%s\n",
                 trial->store_name, key, value);
    } else if (strcmp(request->command, "barrier_in") == 0) {
        snprintf(trial->news + length, room, "cmd=barrier_in\n");
        trial->is_held = trial->has_urgent_news = true;
    }
    trial->has_urgent_news |= length > sizeof trial->news / 2;
}

static bool read_requests(struct trial *trial, struct error *error)
{
    struct relay *relay = trial->state;
    size_t room;
    char *space = pmi_reader_space(&relay->reader, &room);
    ssize_t received = recv(trial->requests, space, room, 0);
    if (received <= 0) {
        close(trial->requests);
        trial->requests = -1;
        return true;
    }
    relay->reader.end += (size_t)received;

    struct pmi_message request;
    enum pmi_status status;
    while ((status = pmi_reader_next(&relay->reader, &request, error)) == PMI_MESSAGE) {
        note_for_others(trial, &request);
        if (!handle(relay, trial->rank, &request, error))
            return false;
    }
    return status == PMI_INCOMPLETE;
}

static bool take_news(struct trial *trial, int member, char *line, struct error *error)
{
    if (trial->rank < 0)
        return true;
    int rank = 0;
    while (trial->members[rank] != member)
        rank++;
    return replay(trial->state, rank, error, "%s\n", line);
}

static void finish(struct trial *trial)
{
    struct relay *relay = trial->state;
    if (!relay)
        return;
    pmi_server_destroy(&relay->server);
    pmi_names_destroy(&relay->names);
    free(relay);
}

const struct starter pmi_starter = {start, read_requests, take_news, finish};
