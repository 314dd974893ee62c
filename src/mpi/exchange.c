/* Sending and receiving in one call. */
#include "calls/point_to_point.h"
#include "calls/request.h"
#include "mpi/explain.h"
#include "mpi/point_to_point.h"

#include <stdlib.h>

/* One direction of an exchange. */
struct half {
    struct items items;
    int rank;
    int tag;
};

struct exchange {
    struct request *send;
    struct request *receive;
};

static int begin(struct exchange *exchange, struct half out, struct half in, bool replaces,
                 struct comm *comm, unsigned flags)
{
    if (replaces)
        TRY(send_copy_nonblocking(out.items, out.rank, out.tag, comm, flags, &exchange->send));
    else
        TRY(send_nonblocking(out.items, out.rank, out.tag, comm, flags, &exchange->send));
    int code = receive_nonblocking(in.items, in.rank, in.tag, comm, flags, &exchange->receive);
    if (code != MPI_SUCCESS)
        mpi_request_free(&exchange->send);
    return code;
}

static int complete(struct exchange *exchange, MPI_Status *status)
{
    mpi_wait(&exchange->send, MPI_STATUS_IGNORE);
    return mpi_wait(&exchange->receive, status);
}

static int exchange_and_wait(struct half out, struct half in, bool replaces, struct comm *comm,
                             MPI_Status *status)
{
    struct exchange exchange;
    TRY(begin(&exchange, out, in, replaces, comm, MESSAGE_ATTENDED));
    return complete(&exchange, status);
}

static bool is_done(struct request *request)
{
    struct exchange *exchange = request->state;
    return request_is_done(exchange->send) && request_is_done(exchange->receive);
}

static int finish(struct request *request, MPI_Status *status)
{
    struct exchange *exchange = request->state;
    request_settle(exchange->receive);
    *status = exchange->receive->status;
    mpi_request_free(&exchange->send);
    request_free(exchange->receive);
    free(exchange);
    return status->MPI_ERROR;
}

static void explain(struct request *request)
{
    struct exchange *exchange = request->state;
    request_explain(request_is_done(exchange->receive) ? exchange->send : exchange->receive);
}

static const struct request_operations operations = {
    .is_done = is_done, .finish = finish, .explain = explain, .delivers_in_finish = true};

static int exchange_with_request(struct half out, struct half in, bool replaces, struct comm *comm,
                                 struct request **request)
{
    struct exchange exchange;
    TRY(begin(&exchange, out, in, replaces, comm, 0));
    struct exchange *state = allocate(1, sizeof *state);
    *state = exchange;
    *request = request_new(&operations, comm, state);
    return MPI_SUCCESS;
}

int mpi_sendrecv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, int dest,
                 int sendtag, void *recvbuf, MPI_Count recvcount, struct datatype *recvtype,
                 int source, int recvtag, struct comm *comm, MPI_Status *status)
{
    struct half out = {items_of(sendbuf, sendcount, sendtype), dest, sendtag};
    struct half in = {items_of(recvbuf, recvcount, recvtype), source, recvtag};
    return exchange_and_wait(out, in, false, comm, status);
}

int mpi_isendrecv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, int dest,
                  int sendtag, void *recvbuf, MPI_Count recvcount, struct datatype *recvtype,
                  int source, int recvtag, struct comm *comm, struct request **request)
{
    struct half out = {items_of(sendbuf, sendcount, sendtype), dest, sendtag};
    struct half in = {items_of(recvbuf, recvcount, recvtype), source, recvtag};
    return exchange_with_request(out, in, false, comm, request);
}

int mpi_sendrecv_replace(void *buf, MPI_Count count, struct datatype *datatype, int dest,
                         int sendtag, int source, int recvtag, struct comm *comm,
                         MPI_Status *status)
{
    struct items items = items_of(buf, count, datatype);
    return exchange_and_wait((struct half){items, dest, sendtag},
                             (struct half){items, source, recvtag}, true, comm, status);
}

int mpi_isendrecv_replace(void *buf, MPI_Count count, struct datatype *datatype, int dest,
                          int sendtag, int source, int recvtag, struct comm *comm,
                          struct request **request)
{
    struct items items = items_of(buf, count, datatype);
    return exchange_with_request((struct half){items, dest, sendtag},
                                 (struct half){items, source, recvtag}, true, comm, request);
}
