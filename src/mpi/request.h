/* Requests: whatever the waits and tests complete. */
#pragma once

#include "mpi/comm.h"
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
    int dormant_handle; /* Its handle, while it is in the pool. */
    struct request *next;

    /* Sends and receives keep their state here, so that they allocate nothing. */
    int peer;
    struct transit transit;
};

/* It is active unless the operations include `start`. */
struct request *request_new(const struct request_operations *operations, struct comm *comm,
                            void *state);

/* Destroys a request that has no operation in progress. Returns what `destroy` does. */
int request_free(struct request *request);

/* Sees to the end of the requests that the program freed while they were active. */
void requests_stop(void);
