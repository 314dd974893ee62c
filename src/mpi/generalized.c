/* Generalized requests: operations that the program carries out itself. */
#include "calls/request.h"
#include "core/wait.h"
#include "mpi/request.h"

#include <stdlib.h>

struct generalized {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *release;
    MPI_Grequest_cancel_function *cancel;
    void *extra_state;
    _Atomic bool is_complete;
};

static bool is_done(struct request *request)
{
    return ((struct generalized *)request->state)->is_complete;
}

static int finish(struct request *request, MPI_Status *status)
{
    struct generalized *state = request->state;
    request->stage = REQUEST_ACTIVE; /* The program is asked anew each time. */
    return request->is_orphan || !state->query ? MPI_SUCCESS
                                               : state->query(state->extra_state, status);
}

static int cancel(struct request *request)
{
    struct generalized *state = request->state;
    return state->cancel ? state->cancel(state->extra_state, state->is_complete) : MPI_SUCCESS;
}

static int destroy(struct request *request)
{
    struct generalized *state = request->state;
    int code = state->release ? state->release(state->extra_state) : MPI_SUCCESS;
    free(state);
    return code;
}

static void explain(struct request *request)
{
    (void)request;
    hang_say("the program to call MPI_Grequest_complete");
}

static const struct request_operations operations = {
    .is_done = is_done, .finish = finish, .cancel = cancel, .destroy = destroy, .explain = explain};

int mpi_grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                       MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
                       struct request **request)
{
    struct generalized *state = allocate(1, sizeof *state);
    *state = (struct generalized){query_fn, free_fn, cancel_fn, extra_state, false};
    *request = request_new(&operations, NULL, state);
    return MPI_SUCCESS;
}

int mpi_grequest_complete(struct request *request)
{
    if (request->operations != &operations)
        return fail(MPI_ERR_REQUEST, "the request did not come from MPI_Grequest_start");
    ((struct generalized *)request->state)->is_complete = true;
    wait_wake_threads();
    requests_sweep();
    return MPI_SUCCESS;
}
