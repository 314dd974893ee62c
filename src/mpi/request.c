/* The pool of requests, and the life of one: starting, cancelling and freeing it. */
#include "mpi/request.h"

#include "base/lock.h"
#include "calls/request.h"
#include "core/progress.h"
#include "core/wait.h"
#include "mpi/checks.h"
#include "mpi/explain.h"
#include "mpi/point_to_point.h"
#include "mpi/status.h"

_Atomic bool requests_have_staged_orphans;

struct request_pool request_pool;

/* An orphan is a request that the program has freed while it was active. The pool's lock guards
 * these. */
static struct {
    struct request *orphans;
    size_t orphan_count;
    size_t orphan_limit; /* Twice the survivors of the last sweep, so that sweeps stay cheap. */
} requests;

struct request request_of_finished_send = {
    .operations = &(const struct request_operations){.cancel = transit_request_cancel},
    .stage = REQUEST_FINISHED,
    .status = {.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG}};

void requests_start(void)
{
    object_predefine(&request_of_finished_send.object, HANDLE_OF_FINISHED_SEND);
}

/* A request keeps its place in the table of handles for life. */
struct request *request_pool_grow(void)
{
    struct request *request = allocate(1, sizeof *request);
    object_register(&request->object, OBJECT_REQUEST);
    request->dormant_handle = request->object.handle;
    return request;
}

int request_free(struct request *request)
{
    int code = request->operations->destroy ? request->operations->destroy(request) : MPI_SUCCESS;
    request_recycle(request);
    return code;
}

/* Returns whether it is time for a sweep. */
static bool adopt(struct request *request)
{
    requests_enter();
    request->next = requests.orphans;
    requests.orphans = request;
    bool are_many = ++requests.orphan_count > requests.orphan_limit;
    if (request->operations->delivers_in_finish || request->transit.form == TRANSIT_STAGED)
        requests_have_staged_orphans = true;
    requests_leave();
    return are_many;
}

void requests_sweep(void)
{
    requests_enter();
    struct request *orphans = requests.orphans;
    requests.orphans = NULL;
    requests.orphan_count = 0;
    requests_have_staged_orphans = false;
    requests_leave();

    for (struct request *orphan; (orphan = orphans);) {
        orphans = orphan->next;
        if (request_is_done(orphan)) {
            request_settle(orphan);
            request_free(orphan);
        } else {
            adopt(orphan);
        }
    }
    requests_enter();
    requests.orphan_limit = 2 * requests.orphan_count;
    requests_leave();
}

static struct request *take_orphans(void)
{
    requests_enter();
    struct request *orphans = requests.orphans;
    requests.orphans = NULL;
    requests.orphan_count = 0;
    requests_leave();
    return orphans;
}

void requests_finish_orphaned_sends(void)
{
    for (struct request *orphans = take_orphans(), *orphan; (orphan = orphans);) {
        orphans = orphan->next;
        /* Another job has not met this one's last barrier, and may yet receive. */
        bool has_time = orphan->comm && (orphan->comm->session || orphan->comm->whole->spans_jobs);
        if (orphan->operations->is_send && !has_time && !request_is_done(orphan)) {
            orphan->operations->cancel(orphan);
            WAIT_FOR(request_is_done(orphan), NULL, 0, request_explain(orphan));
        }
        adopt(orphan);
    }
}

void requests_fill_orphaned_receives(void)
{
    while (requests.orphans && progress_poll())
        continue;
}

void requests_await_orphans(const struct comm *comm)
{
    for (struct request *orphans = take_orphans(), *orphan; (orphan = orphans);) {
        orphans = orphan->next;
        if (comm ? orphan->comm == comm : orphan->operations->is_send)
            WAIT_FOR(request_is_done(orphan), NULL, 0, request_explain(orphan));
        adopt(orphan);
    }
    requests_sweep();
}

int mpi_request_free(struct request **request)
{
    struct request *freed = *request;
    *request = NULL;
    if (freed == &request_of_finished_send)
        return MPI_SUCCESS;
    freed->is_orphan = true;
    if (freed->stage == REQUEST_INACTIVE)
        return request_free(freed);
    if (request_is_done(freed)) {
        request_settle(freed);
        return request_free(freed);
    }
    if (adopt(freed))
        requests_sweep();
    return MPI_SUCCESS;
}

static int start(struct request *request)
{
    if (!request->operations->start)
        return fail(MPI_ERR_REQUEST, "the request is not persistent");
    if (request->stage != REQUEST_INACTIVE)
        return fail(MPI_ERR_REQUEST, "the request is active already");
    request->stage = REQUEST_ACTIVE;
    int code = request->operations->start(request);
    if (code != MPI_SUCCESS)
        request->stage = REQUEST_INACTIVE;
    return code;
}

int mpi_start(struct request **request)
{
    return request_blame(*request, start(*request));
}

int mpi_startall(int count, MPI_Request array_of_requests[])
{
    for (int i = 0; i < count; i++) {
        struct request *request = object_find(array_of_requests[i], OBJECT_REQUEST);
        TRY(check_handle("a listed request", request, array_of_requests[i], MPI_REQUEST_NULL,
                         "MPI_Request", MPI_ERR_REQUEST));
        TRY(mpi_start(&request));
    }
    return MPI_SUCCESS;
}

int mpi_cancel(struct request **request)
{
    struct request *doomed = *request;
    if (doomed->stage == REQUEST_INACTIVE)
        return request_blame(doomed, fail(MPI_ERR_REQUEST, "the request is not active"));
    if (!doomed->operations->cancel)
        return request_blame(doomed,
                             fail(MPI_ERR_REQUEST, "this kind of request cannot be cancelled"));
    return doomed->stage == REQUEST_ACTIVE ? doomed->operations->cancel(doomed) : MPI_SUCCESS;
}
