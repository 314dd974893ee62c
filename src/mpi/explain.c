/* Names communicators, windows and files, by searching the table of handles. */
#include "mpi/explain.h"

#include "base/hash.h"
#include "core/hang/traffic.h"
#include "core/hang/words.h"
#include "mpi/file.h"
#include "mpi/point_to_point.h"
#include "mpi/win.h"

/* What is asked about a context. */
struct search {
    uint64_t context;
    int peer;
};

static const struct comm *comm_inside(const struct object *object)
{
    switch (handle_kind(object->handle)) {
    case OBJECT_COMM:
        return (const struct comm *)object;
    case OBJECT_WIN:
        return ((const struct win *)object)->comm;
    case OBJECT_FILE:
        return ((const struct file *)object)->comm;
    default:
        return NULL;
    }
}

static bool has_context(const struct comm *comm, uint64_t context)
{
    for (enum comm_channel channel = 0; channel <= CHANNEL_PARTITIONED; channel++)
        if (context == comm_channel(comm, channel))
            return true;
    return context == comm->context;
}

/* Handles differ from rank to rank, so an object without a name gets a mark that does not. */
static void name_object(const struct object *object, const struct comm *comm)
{
    enum object_kind kind = handle_kind(object->handle);
    const char *noun = kind == OBJECT_COMM  ? "communicator"
                       : kind == OBJECT_WIN ? "window"
                                            : "file";
    if (object->name && handle_is_predefined(object->handle)) {
        hang_say("%s", object->name);
    } else if (object->name && *object->name) {
        hang_say("%s \"%s\"", noun, object->name);
    } else {
        hang_say("%s #%04x", noun, (uint16_t)hash_bytes(&comm->context, sizeof comm->context));
        for (int i = 0; i < comm->peer_count; i++)
            hang_gather_rank(comm->peers[i]);
        hang_say_ranks(comm->remote ? " to " : " of ");
    }
}

static bool name_if_found(const struct object *object, void *argument)
{
    const struct search *search = argument;
    const struct comm *comm = comm_inside(object);
    if (!has_context(comm, search->context))
        return false;
    name_object(object, comm);
    for (int i = 0; i < comm->peer_count; i++)
        if (comm->peers[i] == search->peer && i != search->peer)
            hang_say(", where that is rank %d", i);
    return true;
}

/* A window or a file has a communicator of its own, which the program does not know. */
static bool name_context(uint64_t context, int peer)
{
    struct search search = {context, peer};
    return objects_search(OBJECT_WIN, name_if_found, &search) ||
           objects_search(OBJECT_FILE, name_if_found, &search) ||
           objects_search(OBJECT_COMM, name_if_found, &search);
}

static bool carries_tags_in(const struct object *object, void *context)
{
    const struct comm *comm = comm_inside(object);
    return *(uint64_t *)context == comm->context ||
           *(uint64_t *)context == comm_channel(comm, CHANNEL_PARTITIONED);
}

static bool is_for_program(uint64_t context)
{
    return objects_search(OBJECT_COMM, carries_tags_in, &context) &&
           !objects_search(OBJECT_FILE, carries_tags_in, &context);
}

static void name_window(const struct window *window)
{
    if (!name_context(CONTAINER_OF(window, const struct win, window)->comm->context, -1))
        hang_say("a window");
}

void explanations_start(void)
{
    static const struct hang_glossary glossary = {name_context, is_for_program, name_window};
    hang_add_glossary(&glossary);
}

void request_explain(struct request *request)
{
    if (request->operations->explain)
        request->operations->explain(request);
    else
        hang_say_message(&request->transit.message);
}

void requests_explain(int count, const MPI_Request handles[])
{
    size_t pending = 0;
    for (int i = 0; i < count; i++) {
        struct request *request = object_find(handles[i], OBJECT_REQUEST);
        if (request && request->stage == REQUEST_ACTIVE && !request_is_done(request) &&
            hang_list_item(&pending)) {
            hang_say("[%d] ", i);
            request_explain(request);
        }
    }
    hang_list_end(pending);
}
