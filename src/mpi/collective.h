/* Runs a collective in whichever form it was called. */
#pragma once

#include "mpi/comm.h"
#include "mpi/failure.h"
#include "mpi/form.h"
#include "mpi/op.h"
#include "mpi/spread.h"

#include <limits.h>

/* Starts zeroed. */
struct collective {
    struct coll_call call;
    struct staging out;
    struct staging in;
    bool in_place; /* `in` holds input too. */

    /* If the call's reduction points here, its operation and type are kept alive. */
    struct packed_reduction packed;

    struct coll_request *request;
    struct coll_mismatch mismatch;
};

/* Closes the stagings, in the end. The struct itself is not needed once this returns. */
int collective_run(struct collective *collective, struct comm *comm, struct form form);

/* Sends each block of `out` to its partner, and receives each of `in` from its own. Partners are
 * members of `comm->whole`. With `crosses`, pairs of blocks are received in reverse order. */
int collective_exchange(const struct spread *out, const struct spread *in, bool crosses,
                        struct comm *comm, struct form form);

/* Takes this rank's turn in a call without moving anything, and makes no request. The other ranks'
 * messages for that call then match no later one. */
void collective_sit_out(struct comm *comm, struct form form);

/* A rank's part in a rooted collective. In an intracommunicator the root is a leaf too. */
struct role {
    bool is_root;
    bool is_leaf;
    int root; /* As a member of `comm->whole`, or -1 if this rank has no part. */
};

int collective_find_role(int root, const struct comm *comm, struct role *role);

/* Makes a call one across the two sides of an intercommunicator. */
static inline void collective_cross(struct coll_call *call, enum coll_kind kind,
                                    const struct comm *comm)
{
    call->kind = kind;
    call->varies = true;
    call->boundary = MAX(comm->local_first, comm->peer_first);
}

/* The usual call needs no staging: it blocks, within one group, on arrays of predefined types.
 * Those skip all of the above. */

ALWAYS_INLINE bool collective_is_plain(const struct comm *comm, struct form form, int root)
{
    return !form.request && !comm->remote && (unsigned)root < (unsigned)comm->size;
}

/* 0 unless the items are plain. */
ALWAYS_INLINE size_t collective_plain_bytes(const void *buffer, MPI_Count count,
                                            const struct datatype *type)
{
    bool is_plain = type && type->predefined && type->contiguous && count > 0 && count <= INT_MAX &&
                    buffer && buffer != MPI_IN_PLACE && !is_paged(buffer);
    return is_plain ? (size_t)count * type->size : 0;
}

int collective_run_plain(struct coll_call *call, const struct comm *comm);

static inline int collective_check_apart(const void *sendbuf, const void *recvbuf)
{
    if (LIKELY(sendbuf != recvbuf))
        return MPI_SUCCESS;
    return fail(MPI_ERR_BUFFER, "sendbuf and recvbuf are the same; use MPI_IN_PLACE as sendbuf");
}
