/* Sends: blocking, nonblocking and persistent, in every mode. */
#include "calls/point_to_point.h"
#include "core/wait.h"
#include "mpi/buffered.h"
#include "mpi/point_to_point.h"

#include <stdlib.h>

/* Whether the send is over already, with no state to keep. */
ALWAYS_INLINE bool send_at_once(struct items items, int dest, int tag, const struct comm *comm,
                                enum send_mode mode)
{
    return UNLIKELY(dest == MPI_PROC_NULL) ||
           (mode == SEND_STANDARD && transit_send_at_once(key_for(comm, dest, tag), items));
}

/* Begins any other send. Unless it is buffered, `transit` holds it. */
static int begin(struct transit *transit, struct items items, int dest, int tag,
                 const struct comm *comm, enum send_mode mode, unsigned flags)
{
    struct match_key to = key_for(comm, dest, tag);
    if (mode == SEND_BUFFERED)
        return send_buffered(comm, to, items);
    return transit_send(transit, to, items,
                        flags | (mode == SEND_SYNCHRONOUS ? MESSAGE_SYNCHRONOUS : 0));
}

OUT_OF_LINE int send_and_wait(struct items items, int dest, int tag, const struct comm *comm,
                              enum send_mode mode)
{
    struct transit transit;
    TRY(begin(&transit, items, dest, tag, comm, mode, MESSAGE_ATTENDED));
    if (mode == SEND_BUFFERED)
        return MPI_SUCCESS;
    WAIT_FOR(message_is_done(&transit.message), NULL, 0, hang_say_message(&transit.message));
    transit_finish(&transit);
    return MPI_SUCCESS;
}

bool transit_request_is_done(struct request *request)
{
    return message_is_done(&request->transit.message);
}

int transit_request_cancel(struct request *request)
{
    message_cancel(&request->transit.message);
    return MPI_SUCCESS;
}

static int finish(struct request *request, MPI_Status *status)
{
    transit_finish(&request->transit);
    status_set_outcome(status, 0, request->transit.message.status.cancelled);
    return MPI_SUCCESS;
}

static int begin_request(struct request *request, struct items items, int dest, int tag,
                         enum send_mode mode, unsigned flags)
{
    TRY(begin(&request->transit, items, dest, tag, request->comm, mode, flags));
    if (mode == SEND_BUFFERED)
        request_conclude(request, status_empty());
    return MPI_SUCCESS;
}

static const struct request_operations send_operations = {.is_done = transit_request_is_done,
                                                          .finish = finish,
                                                          .cancel = transit_request_cancel,
                                                          .is_send = true};

OUT_OF_LINE int send_with_request(struct items items, int dest, int tag, struct comm *comm,
                                  enum send_mode mode, unsigned flags, struct request **result)
{
    struct request *request = request_new(&send_operations, comm, NULL);
    return request_hand_over(request, begin_request(request, items, dest, tag, mode, flags),
                             result);
}

ALWAYS_INLINE int send_without_waiting(struct items items, int dest, int tag, struct comm *comm,
                                       enum send_mode mode, unsigned flags, struct request **result)
{
    *result = &request_of_finished_send;
    if (LIKELY(send_at_once(items, dest, tag, comm, mode)))
        return MPI_SUCCESS;
    return send_with_request(items, dest, tag, comm, mode, flags, result);
}

int send_nonblocking(struct items items, int dest, int tag, struct comm *comm, unsigned flags,
                     struct request **result)
{
    return send_without_waiting(items, dest, tag, comm, SEND_STANDARD, flags, result);
}

int send_copy_nonblocking(struct items items, int dest, int tag, struct comm *comm, unsigned flags,
                          struct request **result)
{
    *result = &request_of_finished_send;
    if (send_at_once(items, dest, tag, comm, SEND_STANDARD))
        return MPI_SUCCESS;
    struct request *request = request_new(&send_operations, comm, NULL);
    int code = transit_send_copy(&request->transit, key_for(comm, dest, tag), items, flags);
    return request_hand_over(request, code, result);
}

struct request *standing_request_new(const struct request_operations *operations, struct comm *comm,
                                     int peer, struct standing_order order)
{
    struct standing_order *state = allocate(1, sizeof *state);
    *state = order;
    datatype_retain(order.items.type);
    struct request *request = request_new(operations, comm, state);
    request->peer = peer;
    return request;
}

int standing_request_destroy(struct request *request)
{
    struct standing_order *order = request->state;
    datatype_release(order->items.type);
    free(order);
    return MPI_SUCCESS;
}

static int start(struct request *request)
{
    const struct standing_order *order = request->state;
    if (!send_at_once(order->items, request->peer, order->tag, request->comm, order->mode))
        return begin_request(request, order->items, request->peer, order->tag, order->mode, 0);
    request_conclude(request, status_empty());
    return MPI_SUCCESS;
}

static const struct request_operations persistent_operations = {.is_done = transit_request_is_done,
                                                                .finish = finish,
                                                                .start = start,
                                                                .cancel = transit_request_cancel,
                                                                .destroy = standing_request_destroy,
                                                                .is_send = true};

#define SEND_PARAMETERS                                                                            \
    const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,                \
        struct comm *comm

#define DEFINE_SENDS(name, mode)                                                                   \
    int mpi_##name(SEND_PARAMETERS)                                                                \
    {                                                                                              \
        if (LIKELY(send_at_once(items_of(buf, count, datatype), dest, tag, comm, mode)))           \
            return MPI_SUCCESS;                                                                    \
        return send_and_wait(items_of(buf, count, datatype), dest, tag, comm, mode);               \
    }                                                                                              \
                                                                                                   \
    int mpi_i##name(SEND_PARAMETERS, struct request **request)                                     \
    {                                                                                              \
        return send_without_waiting(items_of(buf, count, datatype), dest, tag, comm, mode, 0,      \
                                    request);                                                      \
    }                                                                                              \
                                                                                                   \
    int mpi_##name##_init(SEND_PARAMETERS, struct request **request)                               \
    {                                                                                              \
        struct standing_order order = {items_of(buf, count, datatype), tag, mode};                 \
        *request = standing_request_new(&persistent_operations, comm, dest, order);                \
        return MPI_SUCCESS;                                                                        \
    }

DEFINE_SENDS(send, SEND_STANDARD)
DEFINE_SENDS(ssend, SEND_SYNCHRONOUS)
DEFINE_SENDS(bsend, SEND_BUFFERED)
