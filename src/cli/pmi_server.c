/* Answers each PMI-1 request: a key-value store, a barrier, names and a few facts about the job. */
#include "cli/pmi_server.h"

#include <limits.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct call {
    struct pmi_server *server;
    int rank;
    const struct pmi_message *request;
};

PRINTF_LIKE(2) static void reply(const struct call *call, const char *format, ...)
{
    char line[PMI_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    call->server->send(call->server->argument, call->rank, line);
}

static int compare_keys(const void *one, const void *other)
{
    return strcmp(one, other);
}

/* A later value replaces an earlier one, so that a script can run several programs in turn. */
static void store(void **tree, const char *key, const char *value)
{
    size_t key_bytes = strlen(key) + 1;
    size_t value_bytes = strlen(value) + 1;
    char *entry = allocate(1, key_bytes + value_bytes);
    memcpy(entry, key, key_bytes);
    memcpy(entry + key_bytes, value, value_bytes);
    char **slot = tsearch(entry, tree, compare_keys);
    if (!slot)
        fatal(NULL, "out of memory for the job's keys");
    if (*slot != entry)
        free(*slot);
    *slot = entry;
}

static const char *look_up(void *const *tree, const char *key)
{
    char **slot = tfind(key, tree, compare_keys);
    return slot ? *slot + strlen(key) + 1 : NULL;
}

static void serve_init(const struct call *call)
{
    int version;
    bool is_known = pmi_parse_integer(pmi_field(call->request, "pmi_version"), 1, 1, &version);
    call->server->clients[call->rank].is_active = is_known;
    reply(call, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=%d\n", is_known ? 0 : -1);
}

static void serve_maxes(const struct call *call)
{
    reply(call, "cmd=maxes kvsname_max=%d keylen_max=%d vallen_max=%d rc=0\n", PMI_NAME_BYTES,
          PMI_KEY_BYTES, PMI_VALUE_BYTES);
}

static void serve_name(const struct call *call)
{
    reply(call, "cmd=my_kvsname kvsname=%s rc=0\n", call->server->name);
}

static void serve_program_number(const struct call *call)
{
    reply(call, "cmd=appnum appnum=%d rc=0\n", call->server->clients[call->rank].program_number);
}

static void serve_universe_size(const struct call *call)
{
    reply(call, "cmd=universe_size size=%d rc=0\n", call->server->universe_size);
}

/* What is wrong with the store and key that a put or get names, or NULL. */
static const char *check_key(const struct call *call)
{
    const char *name = pmi_field(call->request, "kvsname");
    const char *key = pmi_field(call->request, "key");
    if (!name || strcmp(name, call->server->name) != 0)
        return "unknown_kvsname";
    return !key || strlen(key) >= PMI_KEY_BYTES ? "key_missing_or_too_long" : NULL;
}

static void serve_put(const struct call *call)
{
    struct pmi_client *client = &call->server->clients[call->rank];
    const char *key = pmi_field(call->request, "key");
    const char *value = pmi_field(call->request, "value");
    const char *fault = check_key(call);
    if (!fault && (!value || strlen(value) >= PMI_VALUE_BYTES))
        fault = "value_missing_or_too_long";
    bool is_new = !fault && !look_up(&call->server->store, key);
    if (is_new && client->keys == PMI_SERVER_KEYS_PER_RANK)
        fault = "too_many_keys";
    if (fault) {
        reply(call, "cmd=put_result rc=-1 msg=%s\n", fault);
        return;
    }
    client->keys += is_new;
    store(&call->server->store, key, value);
    reply(call, "cmd=put_result rc=0\n");
}

static void serve_get(const struct call *call)
{
    const char *fault = check_key(call);
    const char *value =
        fault ? NULL : look_up(&call->server->store, pmi_field(call->request, "key"));
    if (value)
        reply(call, "cmd=get_result rc=0 value=%s\n", value);
    else
        reply(call, "cmd=get_result rc=-1 msg=%s\n", fault ? fault : "key_not_found");
}

static void serve_barrier(const struct call *call)
{
    struct pmi_server *server = call->server;
    server->clients[call->rank].is_waiting = true;
    if (++server->waiting < server->size)
        return;
    server->waiting = 0;
    for (int rank = 0; rank < server->size; rank++) {
        server->clients[rank].is_waiting = false;
        server->send(server->argument, rank, "cmd=barrier_out rc=0\n");
    }
}

static void serve_finalize(const struct call *call)
{
    call->server->clients[call->rank].is_active = false;
    call->server->clients[call->rank].has_finalized = true;
    reply(call, "cmd=finalize_ack rc=0\n");
}

static void serve_publish(const struct call *call)
{
    struct pmi_names *names = call->server->names;
    const char *service = pmi_field(call->request, "service");
    const char *port = pmi_field(call->request, "port");
    if (!service || !port || strlen(port) >= PMI_VALUE_BYTES) {
        reply(call, "cmd=publish_result rc=-1 msg=service_or_port_missing_or_too_long\n");
    } else if (look_up(&names->tree, service)) {
        reply(call, "cmd=publish_result rc=-1 msg=key_already_present\n");
    } else if (names->count == PMI_SERVER_NAMES) {
        reply(call, "cmd=publish_result rc=-1 msg=too_many_names\n");
    } else {
        store(&names->tree, service, port);
        names->count++;
        reply(call, "cmd=publish_result info=ok rc=0\n");
    }
}

static void serve_unpublish(const struct call *call)
{
    struct pmi_names *names = call->server->names;
    const char *service = pmi_field(call->request, "service");
    char **slot = service ? tfind(service, &names->tree, compare_keys) : NULL;
    if (!slot) {
        reply(call, "cmd=unpublish_result rc=-1 msg=service_not_found\n");
        return;
    }
    char *entry = *slot;
    tdelete(entry, &names->tree, compare_keys);
    free(entry);
    names->count--;
    reply(call, "cmd=unpublish_result info=ok rc=0\n");
}

static void serve_lookup(const struct call *call)
{
    const char *service = pmi_field(call->request, "service");
    const char *port = service ? look_up(&call->server->names->tree, service) : NULL;
    if (port)
        reply(call, "cmd=lookup_result info=ok rc=0 port=%s\n", port);
    else
        reply(call, "cmd=lookup_result rc=-1 msg=service_not_found\n");
}

static const struct {
    const char *command;
    void (*serve)(const struct call *call);
} services[] = {
    {"get", serve_get},
    {"put", serve_put},
    {"barrier_in", serve_barrier},
    {"init", serve_init},
    {"get_maxes", serve_maxes},
    {"get_my_kvsname", serve_name},
    {"get_appnum", serve_program_number},
    {"get_universe_size", serve_universe_size},
    {"finalize", serve_finalize},
    {"publish_name", serve_publish},
    {"unpublish_name", serve_unpublish},
    {"lookup_name", serve_lookup},
};

static bool check_turn(const struct pmi_client *client, const char *command, struct error *error)
{
    if (client->is_waiting)
        return error_set(error, "PMI request \"%.60s\" came during a barrier", command);
    if (!client->is_active && strcmp(command, "init") != 0)
        return error_set(error, "PMI request \"%.60s\" came before init", command);
    return true;
}

static enum pmi_outcome serve(const struct call *call, struct error *error)
{
    const struct pmi_message *request = call->request;
    struct pmi_client *client = &call->server->clients[call->rank];
    if (!check_turn(client, request->command, error))
        return PMI_REFUSED;
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        if (strcmp(services[i].command, request->command) == 0) {
            services[i].serve(call);
            return PMI_SERVED;
        }
    }
    if (strcmp(request->command, PMI_BLOCK_COMMAND) == 0 && request->field_count == 1)
        return pmi_spawn_add(&client->spawn, request->fields->key, request->fields->value, error)
                   ? PMI_CONTINUES
                   : PMI_REFUSED;
    if (strcmp(request->command, "endcmd") != 0)
        error_set(error, "PMI request \"%.60s\" is not supported", request->command);
    else if (pmi_spawn_end_block(&client->spawn, error))
        return pmi_spawn_is_whole(&client->spawn) ? PMI_SPAWNS : PMI_CONTINUES;
    return PMI_REFUSED;
}

enum pmi_outcome pmi_server_handle(struct pmi_server *server, int rank,
                                   const struct pmi_message *request, struct error *error)
{
    /* Any thread may abort, so an abort is in order at any time. */
    if (strcmp(request->command, "abort") == 0) {
        server->abort_code = EXIT_FAILURE;
        pmi_parse_integer(pmi_field(request, "exitcode"), INT_MIN, INT_MAX, &server->abort_code);
        return PMI_ABORTED;
    }
    return serve(&(struct call){server, rank, request}, error);
}

/* Other clients take a message to be one word. */
void pmi_server_answer_spawn(struct pmi_server *server, int rank, const struct error *fault)
{
    const struct call call = {server, rank, NULL};
    pmi_spawn_clear(&server->clients[rank].spawn);
    if (!fault) {
        reply(&call, "cmd=spawn_result rc=0\n");
        return;
    }
    struct error word = *fault;
    for (char *each = word.text; *each; each++)
        if ((unsigned char)*each <= ' ' || *each == '=')
            *each = '_';
    reply(&call, "cmd=spawn_result rc=-1 msg=%s\n", word.text);
}

void pmi_server_preset(struct pmi_server *server, const char *key, const char *value)
{
    store(&server->store, key, value);
}

void pmi_server_leave(struct pmi_server *server, int rank)
{
    server->left += !server->clients[rank].has_left;
    server->clients[rank].has_left = true;
}

int pmi_server_find_deserter(const struct pmi_server *server)
{
    if (server->waiting == 0 || server->left == 0)
        return -1;
    for (int rank = 0; rank < server->size; rank++)
        if (server->clients[rank].has_left && !server->clients[rank].is_waiting)
            return rank;
    return -1;
}

void pmi_server_init(struct pmi_server *server, struct pmi_names *names, int size, const char *name,
                     void (*send)(void *argument, int rank, const char *line), void *argument)
{
    *server = (struct pmi_server){
        .names = names, .size = size, .universe_size = size, .send = send, .argument = argument};
    snprintf(server->name, sizeof server->name, "%s", name);
    server->clients = allocate((size_t)size, sizeof *server->clients);

    char mapping[64]; /* From node 0, one node, with every rank. */
    snprintf(mapping, sizeof mapping, "(vector,(0,1,%d))", size);
    pmi_server_preset(server, "PMI_process_mapping", mapping);
}

void pmi_server_destroy(struct pmi_server *server)
{
    tdestroy(server->store, free);
    for (int rank = 0; rank < server->size; rank++)
        pmi_spawn_clear(&server->clients[rank].spawn);
    free(server->clients);
}

void pmi_names_destroy(struct pmi_names *names)
{
    tdestroy(names->tree, free);
}
