/* Communicators. */
#pragma once

#include "coll/group.h"
#include "mpi/group.h"

/* Constant once it is made, but for the object's own fields and the hints. */
struct comm {
    struct object object;
    int rank;
    int size;

    /* Those whom a send names: the remote group if there is one, or else the local group. */
    int peer_count;
    const int *peers; /* Their job ranks. */
    uint64_t context; /* Of the program's messages. */

    struct group *group;
    struct group *remote;     /* NULL in an intracommunicator. */
    struct coll_group *local; /* For collectives among `group`. */

    /* Every process. That is `local`, or an intercommunicator's two groups, one after the other
     * in an order on which they agree. */
    struct coll_group *whole;
    int local_first; /* The members of `whole` that have rank 0. */
    int peer_first;

    int session;               /* The handle of the session that it derives from, or 0. */
    struct topology *topology; /* Or NULL. */
    struct info *hints;
};

/* Contexts for the front end's own messages, apart from each other and from the program's. */
enum comm_channel {
    CHANNEL_LOCAL_COLLECTIVES = 1, /* Taken by an intercommunicator's `local`. */
    CHANNEL_CREATION,
    CHANNEL_LEADERS,
    CHANNEL_PARTITIONED,
};

static inline uint64_t comm_channel(const struct comm *comm, enum comm_channel channel)
{
    return coll_context_variant(comm->context - 1, channel);
}

/* The rank of a peer. */
static inline int comm_rank_of(const struct comm *comm, int job_rank)
{
    return coll_group_find(comm->whole, job_rank) - comm->peer_first;
}

/* Holds the predefined attributes, which every communicator shows. */
extern INTERNAL struct object comm_surroundings;
void comms_describe_surroundings(void);

/* Make and end MPI_COMM_WORLD and MPI_COMM_SELF. */
void comms_start(void);
void comms_stop(void);

/* Local. The context is a fresh one on which the members have agreed, and `remote` may be NULL.
 * It takes references to the groups, and inherits the error handler of the parent, if there is one.
 */
struct comm *comm_new(struct comm *parent, uint64_t context, struct group *group,
                      struct group *remote);

/* Collective. A duplicate with no attributes, hints or topology. */
struct comm *comm_clone(struct comm *comm);

/* For a communicator that has not been used yet. */
void comm_set_context(struct comm *comm, uint64_t context);

void comm_destroy(struct comm *comm);

static inline struct comm *comm_retain(struct comm *comm)
{
    return object_retain(&comm->object);
}

static inline void comm_release(struct comm *comm)
{
    if (object_release(&comm->object))
        comm_destroy(comm);
}
