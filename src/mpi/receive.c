/* Receives and probes. A matched probe's MPI_Message is a request that holds the message. */
#include "calls/point_to_point.h"
#include "calls/request.h"
#include "core/wait.h"
#include "mpi/point_to_point.h"

enum {
    /* A round may take in only one message while no receive is posted. */
    PROBE_ROUNDS = 64
};

static const MPI_Status from_nobody = {.MPI_SOURCE = MPI_PROC_NULL, .MPI_TAG = MPI_ANY_TAG};

static const struct request_operations claim_operations = {.is_done = transit_request_is_done};
static struct request no_message = {.operations = &claim_operations, .peer = MPI_PROC_NULL};

void receives_start(void)
{
    object_predefine(&no_message.object, MPI_MESSAGE_NO_PROC);
}

static int report_nobody(MPI_Status *status)
{
    status_fill(status, from_nobody.MPI_SOURCE, from_nobody.MPI_TAG, 0, false);
    return MPI_SUCCESS;
}

ALWAYS_INLINE int conclude(struct transit *transit, const struct comm *comm, int source,
                           MPI_Status *status)
{
    receive_describe(transit, comm, source, status);
    if (UNLIKELY(transit->form != TRANSIT_RUN))
        TRY(transit_conclude_unpacking(transit));
    return transit_check_length(transit);
}

int mpi_recv(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
             struct comm *comm, MPI_Status *status)
{
    if (UNLIKELY(source == MPI_PROC_NULL))
        return report_nobody(status);
    struct transit transit;
    TRY(transit_receive(&transit, key_for(comm, source, tag), NULL, items_of(buf, count, datatype),
                        MESSAGE_ATTENDED));
    comm_retain(comm); /* Another thread may free it meanwhile. */
    WAIT_FOR(message_is_done(&transit.message), NULL, 0, hang_say_message(&transit.message));
    int code = conclude(&transit, comm, source, status);
    comm_release(comm);
    requests_deliver_orphans();
    return code;
}

static int finish(struct request *request, MPI_Status *status)
{
    return conclude(&request->transit, request->comm, request->peer, status);
}

ALWAYS_INLINE int begin_request(struct request *request, struct items items, int tag,
                                unsigned flags)
{
    if (UNLIKELY(request->peer == MPI_PROC_NULL)) {
        request_conclude(request, from_nobody);
        return MPI_SUCCESS;
    }
    return transit_receive(&request->transit, key_for(request->comm, request->peer, tag), NULL,
                           items, flags);
}

const struct request_operations receive_operations = {
    .is_done = transit_request_is_done, .finish = finish, .cancel = transit_request_cancel};

ALWAYS_INLINE int receive_with_request(struct items items, int source, int tag, struct comm *comm,
                                       unsigned flags, struct request **result)
{
    struct request *request = request_new(&receive_operations, comm, NULL);
    request->peer = source;
    return request_hand_over(request, begin_request(request, items, tag, flags), result);
}

int receive_nonblocking(struct items items, int source, int tag, struct comm *comm, unsigned flags,
                        struct request **result)
{
    return receive_with_request(items, source, tag, comm, flags, result);
}

int mpi_irecv(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
              struct comm *comm, struct request **request)
{
    return receive_with_request(items_of(buf, count, datatype), source, tag, comm, 0, request);
}

static int start(struct request *request)
{
    const struct standing_order *order = request->state;
    return begin_request(request, order->items, order->tag, 0);
}

static const struct request_operations persistent_operations = {.is_done = transit_request_is_done,
                                                                .finish = finish,
                                                                .start = start,
                                                                .cancel = transit_request_cancel,
                                                                .destroy =
                                                                    standing_request_destroy};

int mpi_recv_init(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
                  struct comm *comm, struct request **request)
{
    struct standing_order order = {.items = items_of(buf, count, datatype), .tag = tag};
    *request = standing_request_new(&persistent_operations, comm, source, order);
    return MPI_SUCCESS;
}

/* Looks once. Unless `message` is NULL, what is found is claimed. */
static bool look(int source, int tag, struct comm *comm, struct request **message,
                 MPI_Status *status)
{
    if (source == MPI_PROC_NULL) {
        if (message)
            *message = &no_message;
        report_nobody(status);
        return true;
    }
    struct message_status found;
    struct message_arrival *claimed;
    if (!message_probe(key_for(comm, source, tag), &found, message ? &claimed : NULL))
        return false;
    requests_deliver_orphans();
    source = comm_rank_of(comm, found.rank);
    status_fill(status, source, found.tag, found.bytes, false);
    if (message) {
        *message = request_new(&claim_operations, comm, claimed);
        (*message)->stage = REQUEST_INACTIVE;
        (*message)->peer = source;
    }
    return true;
}

int mpi_mprobe(int source, int tag, struct comm *comm, struct request **message, MPI_Status *status)
{
    comm_retain(comm);
    WAIT_FOR(look(source, tag, comm, message, status), NULL, 0,
             hang_say_wanted(key_for(comm, source, tag)));
    comm_release(comm);
    return MPI_SUCCESS;
}

int mpi_improbe(int source, int tag, struct comm *comm, int *flag, struct request **message,
                MPI_Status *status)
{
    *flag = look(source, tag, comm, message, status);
    for (int round = 0, moved = true; !*flag && moved && round < PROBE_ROUNDS; round++) {
        moved = WAIT_TESTED_FOR(hang_say_wanted(key_for(comm, source, tag)));
        *flag = look(source, tag, comm, message, status);
    }
    return MPI_SUCCESS;
}

int mpi_probe(int source, int tag, struct comm *comm, MPI_Status *status)
{
    return mpi_mprobe(source, tag, comm, NULL, status);
}

int mpi_iprobe(int source, int tag, struct comm *comm, int *flag, MPI_Status *status)
{
    return mpi_improbe(source, tag, comm, flag, NULL, status);
}

static int receive_claimed(struct items items, struct request **message, unsigned flags,
                           struct request **result)
{
    struct request *request = *message;
    if (request->operations != &claim_operations)
        return fail(MPI_ERR_REQUEST, "the message did not come from a matched probe");
    if (request == &no_message) {
        TRY(receive_nonblocking(items, MPI_PROC_NULL, MPI_ANY_TAG, NULL, flags, result));
    } else {
        TRY(transit_receive(&request->transit, (struct match_key){0}, request->state, items,
                            flags));
        request->operations = &receive_operations;
        request->stage = REQUEST_ACTIVE;
        *result = request;
    }
    *message = NULL;
    return MPI_SUCCESS;
}

int mpi_imrecv(void *buf, MPI_Count count, struct datatype *datatype, struct request **message,
               struct request **request)
{
    return receive_claimed(items_of(buf, count, datatype), message, 0, request);
}

int mpi_mrecv(void *buf, MPI_Count count, struct datatype *datatype, struct request **message,
              MPI_Status *status)
{
    struct request *request;
    TRY(receive_claimed(items_of(buf, count, datatype), message, MESSAGE_ATTENDED, &request));
    return mpi_wait(&request, status);
}
