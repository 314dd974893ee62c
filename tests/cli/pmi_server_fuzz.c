/* The PMI parser and server, with the input as requests. The ranks take turns, a line each. Every
 * reply must parse, and a request that is served gets one unless it waits in the barrier. */
#include "cli/pmi_server.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    RANKS = 2,
    READ_BYTES = 97,
};

static void check_reply(void *replies, int rank, const char *line)
{
    struct pmi_reader reader = {.end = strlen(line)};
    struct pmi_message message;
    struct error error;
    memcpy(reader.bytes, line, reader.end);
    if (pmi_reader_next(&reader, &message, &error) != PMI_MESSAGE || reader.start != reader.end)
        abort();
    ((int *)replies)[rank]++;
}

static void serve(struct pmi_server *server, int rank, const struct pmi_message *request)
{
    struct error error;
    int *replies = server->argument;
    replies[rank] = 0;
    enum pmi_outcome outcome = pmi_server_handle(server, rank, request, &error);
    if (outcome == PMI_SPAWNS)
        pmi_server_answer_spawn(server, rank, NULL);
    if ((outcome == PMI_SERVED || outcome == PMI_SPAWNS) &&
        replies[rank] + server->clients[rank].is_waiting != 1)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct pmi_message init = {"init", 1, {{"pmi_version", "1"}}};
    int replies[RANKS] = {0};
    struct pmi_server server;
    struct pmi_names names = {0};
    pmi_server_init(&server, &names, RANKS, "job", check_reply, replies);
    for (int rank = 0; rank < RANKS; rank++)
        serve(&server, rank, &init);

    struct pmi_reader reader = {0};
    struct pmi_message request;
    struct error error;
    for (int turn = 0;;) {
        enum pmi_status status = pmi_reader_next(&reader, &request, &error);
        if (status == PMI_MESSAGE) {
            serve(&server, turn++ % RANKS, &request);
            continue;
        }
        if (status == PMI_MALFORMED || size == 0)
            break;
        size_t room;
        char *space = pmi_reader_space(&reader, &room);
        size_t count = MIN(MIN(room, size), READ_BYTES);
        memcpy(space, data, count);
        reader.end += count;
        data += count;
        size -= count;
    }
    pmi_server_destroy(&server);
    pmi_names_destroy(&names);
    return 0;
}
