/* Requests: whatever the waits and tests complete. */
#pragma once

#include "mpi/comm.h"
#include "mpi/status.h"
#include "mpi/transit.h"

struct request;

/* What one kind of request does. Only the program's threads call these, holding no lock. Any but
 * the first may be NULL. */
struct request_operations {
    /* Whether the operation is over. It neither waits nor makes progress. */
    bool (*is_done)(struct request *request);

    /* Called once each time that it is done, with an empty status to fill in. */
    int (*finish)(struct request *request, MPI_Status *status);

    /* Only a persistent request has this. */
    int (*start)(struct request *request);

    /* Without it, MPI_Cancel is an error. */
    int (*cancel)(struct request *request);

    /* Frees the state, when no operation is in progress. */
    int (*destroy)(struct request *request);

    /* For a hang's report. Without it, the request waits for the message in its `transit`. */
    void (*explain)(struct request *request);

    bool is_send;
    bool delivers_in_finish; /* Until then, the program's buffer may lack what was received. */
};

enum request_stage {
    REQUEST_INACTIVE,
    REQUEST_ACTIVE,
    REQUEST_FINISHED, /* `status` holds the result, which the program has yet to collect. */
};

struct request {
    struct object object;
    const struct request_operations *operations;
    enum request_stage stage;
    struct comm *comm; /* Whose handler hears of its failure, or NULL. It holds a reference. */
    void *state;       /* Private to the operations. */

    MPI_Status status;
    bool is_orphan;     /* The program has freed it. */
    int dormant_handle; /* Its handle, while it is in the pool. */
    struct request *next;

    /* Sends and receives keep their state here, so that they allocate nothing. */
    int peer;
    struct transit transit;
};

/* Stands for every send that was over as soon as it began. Nothing changes or frees it. */
extern INTERNAL struct request request_of_finished_send;

#define HANDLE_OF_FINISHED_SEND (MPI_MESSAGE_NO_PROC + 1)

void requests_start(void);

struct request_pool {
    struct lock lock; /* Taken only if the program's threads may call at once. */
    struct request *spare;
};

extern INTERNAL struct request_pool request_pool;

ALWAYS_INLINE void requests_enter(void)
{
    if (UNLIKELY(mpi_library.is_threaded))
        lock_acquire(&request_pool.lock);
}

ALWAYS_INLINE void requests_leave(void)
{
    if (UNLIKELY(mpi_library.is_threaded))
        lock_release(&request_pool.lock);
}

COLD struct request *request_pool_grow(void);

/* It is active unless the operations include `start`. */
ALWAYS_INLINE struct request *request_new(const struct request_operations *operations,
                                          struct comm *comm, void *state)
{
    requests_enter();
    struct request *request = request_pool.spare;
    if (LIKELY(request))
        request_pool.spare = request->next;
    requests_leave();
    if (UNLIKELY(!request))
        request = request_pool_grow();
    request->object.handle = request->dormant_handle;
    request->operations = operations;
    request->stage = operations->start ? REQUEST_INACTIVE : REQUEST_ACTIVE;
    request->comm = comm ? comm_retain(comm) : NULL;
    request->state = state;
    request->is_orphan = false;
    request->transit.form = TRANSIT_RUN;
    return request;
}

/* For a request that refers to nothing any more. */
ALWAYS_INLINE void request_make_spare(struct request *request)
{
    request->object.handle = MPI_REQUEST_NULL;
    requests_enter();
    request->next = request_pool.spare;
    request_pool.spare = request;
    requests_leave();
}

/* Frees a request that has no operation in progress, and no state. */
ALWAYS_INLINE void request_recycle(struct request *request)
{
    if (request->comm)
        comm_release(request->comm);
    request_make_spare(request);
}

/* Destroys a request that has no operation in progress. Returns what `destroy` does. */
int request_free(struct request *request);

/* Ends a call that tried to begin the request's operation, with that code. */
ALWAYS_INLINE int request_hand_over(struct request *request, int code, struct request **result)
{
    if (UNLIKELY(code != MPI_SUCCESS))
        request_free(request);
    *result = code == MPI_SUCCESS ? request : NULL;
    return code;
}

/* For an operation that was over as soon as it began. Its `finish` is not called. */
ALWAYS_INLINE void request_conclude(struct request *request, MPI_Status status)
{
    request->stage = REQUEST_FINISHED;
    request->status = status;
}

/* Of a request that is not inactive. */
ALWAYS_INLINE bool request_is_done(struct request *request)
{
    return request->stage == REQUEST_FINISHED || request->operations->is_done(request);
}

/* Brings the result of a request that is done into its `status`. */
ALWAYS_INLINE void request_settle(struct request *request)
{
    if (request->stage == REQUEST_FINISHED)
        return;
    request_conclude(request, status_empty());
    if (request->operations->finish)
        request->status.MPI_ERROR = request->operations->finish(request, &request->status);
}

/* Returns the code. If that is a failure, it goes to the request's communicator. */
ALWAYS_INLINE int request_blame(const struct request *request, int code)
{
    if (UNLIKELY(code != MPI_SUCCESS) && request->comm)
        blame(&request->comm->object);
    return code;
}

/* Frees the requests that the program let go of while they were active, if they are done. */
void requests_sweep(void);

/* For MPI_Finalize, once every rank is in it: completes those of them that are sends, or withdraws
 * them if they have no receive. */
void requests_finish_orphaned_sends(void);

/* For the very end, when all that was sent has reached this rank, but may not have been read. */
void requests_fill_orphaned_receives(void);

/* Waits for the freed requests of a communicator; with NULL, for all freed sends. */
void requests_await_orphans(const struct comm *comm);

/* Whether one of those is a receive that has yet to be unpacked. */
extern INTERNAL _Atomic bool requests_have_staged_orphans;

/* Call on completing anything from which the program might infer that such a receive is over. */
ALWAYS_INLINE void requests_deliver_orphans(void)
{
    if (UNLIKELY(atomic_load_explicit(&requests_have_staged_orphans, memory_order_relaxed)))
        requests_sweep();
}
