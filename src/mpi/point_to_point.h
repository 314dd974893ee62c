/* What sends, receives and the calls that combine them share. */
#pragma once

#include "mpi/request.h"

enum send_mode {
    SEND_STANDARD, /* A ready send is one too. */
    SEND_SYNCHRONOUS,
    SEND_BUFFERED,
};

/* The rank is not MPI_PROC_NULL. MPI_ANY_TAG is MATCH_ANY as it stands. */
ALWAYS_INLINE struct match_key key_for(const struct comm *comm, int rank, int tag)
{
    return (struct match_key){comm->context, rank == MPI_ANY_SOURCE ? MATCH_ANY : comm->peers[rank],
                              tag};
}

void receives_start(void);

/* These give a request for an operation that they start. The flags are those of core/message.h. The
 * second leaves the items free to be overwritten. */
int send_nonblocking(struct items items, int dest, int tag, struct comm *comm, unsigned flags,
                     struct request **result);
int send_copy_nonblocking(struct items items, int dest, int tag, struct comm *comm, unsigned flags,
                          struct request **result);
int receive_nonblocking(struct items items, int source, int tag, struct comm *comm, unsigned flags,
                        struct request **result);

/* Of a receive that is not persistent. */
extern INTERNAL const struct request_operations receive_operations;

/* Fills in the status of a receive that is done. `source` is as the program gave it. */
ALWAYS_INLINE void receive_describe(const struct transit *transit, const struct comm *comm,
                                    int source, MPI_Status *status)
{
    const struct message_status *result = &transit->message.status;
    if (status == MPI_STATUS_IGNORE)
        return;
    if (source == MPI_ANY_SOURCE && !result->cancelled)
        source = comm_rank_of(comm, result->rank);
    status_fill(status, source, result->tag, MIN(result->bytes, transit->message.capacity),
                result->cancelled);
}

/* Operations for a request whose `transit` is in use. */
bool transit_request_is_done(struct request *request);
int transit_request_cancel(struct request *request);

/* A persistent request keeps the call's arguments in its state. */
struct standing_order {
    struct items items;
    int tag;
    enum send_mode mode;
};

struct request *standing_request_new(const struct request_operations *operations, struct comm *comm,
                                     int peer, struct standing_order order);
int standing_request_destroy(struct request *request);
