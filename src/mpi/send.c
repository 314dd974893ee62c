/* Sends: blocking, nonblocking and persistent, in every mode. */
#include "calls/point_to_point.h"
#include "core/wait.h"
#include "mpi/buffered.h"
#include "mpi/point_to_point.h"

#include <stdlib.h>

/* Begins a send, and tells whether it is over already. If not, `transit` holds it. */
ALWAYS_INLINE int begin(struct transit *transit, bool *is_over, struct items items, int dest,
                        int tag, const struct comm *comm, enum send_mode mode, unsigned flags)
{
    *is_over = true;
    if (UNLIKELY(dest == MPI_PROC_NULL))
        return MPI_SUCCESS;
    struct match_key to = key_for(comm, dest, tag);
    if (mode == SEND_BUFFERED)
        return send_buffered(comm, to, items);
    if (mode == SEND_STANDARD && transit_send_at_once(to, items))
        return MPI_SUCCESS;
    *is_over = false;
    return transit_send(transit, to, items,
                        flags | (mode == SEND_SYNCHRONOUS ? MESSAGE_SYNCHRONOUS : 0));
}

ALWAYS_INLINE int send_and_wait(struct items items, int dest, int tag, const struct comm *comm,
                                enum send_mode mode)
{
    struct transit transit;
    bool is_over;
    TRY(begin(&transit, &is_over, items, dest, tag, comm, mode, MESSAGE_ATTENDED));
    if (LIKELY(is_over))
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

ALWAYS_INLINE int begin_request(struct request *request, struct items items, int dest, int tag,
                                const struct comm *comm, enum send_mode mode, unsigned flags)
{
    bool is_over;
    TRY(begin(&request->transit, &is_over, items, dest, tag, comm, mode, flags));
    if (is_over)
        request_conclude(request, status_empty());
    return MPI_SUCCESS;
}

static const struct request_operations send_operations = {.is_done = transit_request_is_done,
                                                          .finish = finish,
                                                          .cancel = transit_request_cancel,
                                                          .is_send = true};

ALWAYS_INLINE int send_with_request(struct items items, int dest, int tag, struct comm *comm,
                                    enum send_mode mode, unsigned flags, struct request **result)
{
    struct request *request = request_new(&send_operations, comm, NULL);
    return request_hand_over(request, begin_request(request, items, dest, tag, comm, mode, flags),
                             result);
}

ALWAYS_INLINE int send_without_waiting(struct items items, int dest, int tag, struct comm *comm,
                                       enum send_mode mode, struct request **result)
{
    if (mode == SEND_STANDARD && dest != MPI_PROC_NULL &&
        transit_send_at_once(key_for(comm, dest, tag), items)) {
        *result = &request_of_finished_send;
        return MPI_SUCCESS;
    }
    return send_with_request(items, dest, tag, comm, mode, 0, result);
}

int send_nonblocking(struct items items, int dest, int tag, struct comm *comm, enum send_mode mode,
                     unsigned flags, struct request **result)
{
    return send_with_request(items, dest, tag, comm, mode, flags, result);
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
    return begin_request(request, order->items, request->peer, order->tag, request->comm,
                         order->mode, 0);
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
        return send_and_wait(items_of(buf, count, datatype), dest, tag, comm, mode);               \
    }                                                                                              \
                                                                                                   \
    int mpi_i##name(SEND_PARAMETERS, struct request **request)                                     \
    {                                                                                              \
        return send_without_waiting(items_of(buf, count, datatype), dest, tag, comm, mode,         \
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
