/* The waits and tests. */
#include "calls/request.h"
#include "core/wait.h"
#include "mpi/checks.h"
#include "mpi/error_code.h"
#include "mpi/explain.h"
#include "mpi/point_to_point.h"

/* Whether the condition holds, now or after one round of progress. */
#define TEST(condition, explanation) ((condition) || (WAIT_TESTED_FOR(explanation), (condition)))
#define EXPLAIN(batch) requests_explain((batch).count, (batch).handles)

/* The program's arguments to a call that takes several requests. */
struct batch {
    int count;
    MPI_Request *handles;
    MPI_Status *statuses;
    bool only_looks; /* The requests stay as they are, and `handles` is not written. */
    int reported;    /* Statuses that have been filled. */
    int failure;     /* The first. */
};

ALWAYS_INLINE bool is_active(const struct request *request)
{
    return request && request->stage != REQUEST_INACTIVE;
}

ALWAYS_INLINE bool is_pending(struct request *request)
{
    return is_active(request) && !request_is_done(request);
}

ALWAYS_INLINE struct request *find(MPI_Request handle)
{
    return object_find(handle, OBJECT_REQUEST);
}

static int report_nothing(MPI_Status *status)
{
    if (status != MPI_STATUS_IGNORE)
        *status = status_empty();
    return MPI_SUCCESS;
}

/* Tells the result of a request that is not pending. */
ALWAYS_INLINE int report(struct request *request, MPI_Status *status)
{
    if (!request || request->stage == REQUEST_INACTIVE)
        return report_nothing(status);
    request_settle(request);
    const MPI_Status *result = &request->status;
    status_fill(status, result->MPI_SOURCE, result->MPI_TAG, status_bytes(result),
                status_is_cancelled(result));
    return request_blame(request, result->MPI_ERROR);
}

/* The same, and the request is then freed or made inactive. */
ALWAYS_INLINE int collect(struct request **place, MPI_Status *status)
{
    struct request *request = *place;
    if (!request || request->stage == REQUEST_INACTIVE)
        return report_nothing(status);
    if (request == &request_of_finished_send) {
        *place = NULL;
        status_fill(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, false);
        return MPI_SUCCESS;
    }
    int code = report(request, status);
    requests_deliver_orphans();
    request->stage = REQUEST_INACTIVE;
    if (request->operations->start)
        return code;
    *place = NULL;
    int late_code = request_free(request);
    return code != MPI_SUCCESS ? code : late_code;
}

ALWAYS_INLINE int collect_handle(MPI_Request *handle, MPI_Status *status)
{
    struct request *request = find(*handle);
    int code = collect(&request, status);
    if (!request)
        *handle = MPI_REQUEST_NULL;
    return code;
}

int mpi_wait(struct request **request, MPI_Status *status)
{
    WAIT_FOR(!is_pending(*request), NULL, 0, request_explain(*request));
    return collect(request, status);
}

int mpi_test(struct request **request, int *flag, MPI_Status *status)
{
    *flag = TEST(!is_pending(*request), request_explain(*request));
    return *flag ? collect(request, status) : MPI_SUCCESS;
}

static int look_at(struct request *request, MPI_Status *status)
{
    requests_deliver_orphans();
    return report(request, status);
}

int mpi_request_get_status(struct request *request, int *flag, MPI_Status *status)
{
    *flag = TEST(!is_pending(request), request_explain(request));
    return *flag ? look_at(request, status) : MPI_SUCCESS;
}

static int check_batch(const struct batch *batch)
{
    for (const MPI_Request *handle = batch->handles, *end = handle + batch->count; handle < end;
         handle++)
        TRY(check_handle("a listed request", find(*handle) || *handle == MPI_REQUEST_NULL, *handle,
                         MPI_REQUEST_NULL, "MPI_Request", MPI_ERR_REQUEST));
    return MPI_SUCCESS;
}

/* The statuses' MPI_ERROR fields are written only if the call fails. */
COLD static void note_outcome(struct batch *batch, int code)
{
    if (batch->statuses != MPI_STATUSES_IGNORE) {
        for (int i = 0; i < batch->reported && batch->failure == MPI_SUCCESS; i++)
            batch->statuses[i].MPI_ERROR = MPI_SUCCESS;
        batch->statuses[batch->reported].MPI_ERROR = code;
    }
    if (batch->failure == MPI_SUCCESS)
        batch->failure = code;
}

ALWAYS_INLINE int take_result(const struct batch *batch, int index, MPI_Status *status)
{
    if (LIKELY(!batch->only_looks))
        return collect_handle(&batch->handles[index], status);
    return look_at(find(batch->handles[index]), status);
}

ALWAYS_INLINE void collect_member(struct batch *batch, int index)
{
    MPI_Status *status = batch->statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE
                                                                : &batch->statuses[batch->reported];
    int code = take_result(batch, index, status);
    if (UNLIKELY(code != MPI_SUCCESS || batch->failure != MPI_SUCCESS))
        note_outcome(batch, code);
    batch->reported++;
}

static int outcome_of(const struct batch *batch)
{
    if (LIKELY(batch->failure == MPI_SUCCESS))
        return MPI_SUCCESS;
    char text[MPI_MAX_ERROR_STRING];
    error_describe(batch->failure, text);
    return fail(MPI_ERR_IN_STATUS, "%s", text);
}

/* Moves `*next` past the requests that are not pending. */
static bool all_are_done(const struct batch *batch, int *next)
{
    while (*next < batch->count && !is_pending(find(batch->handles[*next])))
        ++*next;
    return *next == batch->count;
}

/* Whether there is nothing to wait for. `*index` is MPI_UNDEFINED unless a request is done. */
static bool any_is_done(const struct batch *batch, int *index)
{
    bool none_is_active = true;
    for (*index = 0; *index < batch->count; ++*index) {
        struct request *request = find(batch->handles[*index]);
        if (is_active(request) && request_is_done(request))
            return true;
        none_is_active &= !is_active(request);
    }
    *index = MPI_UNDEFINED;
    return none_is_active;
}

static int collect_all(struct batch *batch)
{
    while (batch->reported < batch->count)
        collect_member(batch, batch->reported);
    return outcome_of(batch);
}

/* Collects a send that was over at once, or a receive that has ended well in the program's own
 * buffer. Neither runs the program's code, so this may be part of a wait. */
ALWAYS_INLINE bool collect_if_plain(MPI_Request handle, MPI_Status *status)
{
    if (handle == HANDLE_OF_FINISHED_SEND) {
        status_fill(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, false);
        return true;
    }
    struct request *request = find(handle);
    if (!request || request->operations != &receive_operations || request->stage != REQUEST_ACTIVE)
        return false;
    struct message_request *message = &request->transit.message;
    if (!message_is_done(message) || request->transit.form != TRANSIT_RUN ||
        message->status.bytes > message->capacity)
        return false;
    struct comm *comm = request->comm;
    receive_describe(&request->transit, comm, request->peer, status);
    if (comm && UNLIKELY(object_release(&comm->object))) {
        comm_retain(comm); /* Destroying it may call a tool back, or wait. */
        return false;
    }
    request_make_spare(request);
    return true;
}

/* Like all_are_done, but it collects the plain requests at the front as they end. */
static bool all_are_done_or_collected(struct batch *batch, int *next)
{
    MPI_Request *handles = batch->handles;
    MPI_Status *statuses = batch->statuses;
    int count = batch->count;
    int i = batch->reported;
    while (i < count &&
           collect_if_plain(handles[i],
                            statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[i]))
        handles[i++] = MPI_REQUEST_NULL;
    batch->reported = i;
    *next = MAX(*next, i);
    return all_are_done(batch, next);
}

static int collect_one(struct batch *batch, int index, MPI_Status *status)
{
    return index == MPI_UNDEFINED ? report_nothing(status) : take_result(batch, index, status);
}

static int collect_some(struct batch *batch, int first, int *outcount, int indices[])
{
    for (int i = first; first != MPI_UNDEFINED && i < batch->count; i++) {
        struct request *request = find(batch->handles[i]);
        if (is_active(request) && request_is_done(request)) {
            indices[batch->reported] = i;
            collect_member(batch, i);
        }
    }
    *outcount = first == MPI_UNDEFINED ? MPI_UNDEFINED : batch->reported;
    return outcome_of(batch);
}

int mpi_waitall(int count, MPI_Request array_of_requests[], MPI_Status array_of_statuses[])
{
    struct batch batch = {
        .count = count, .handles = array_of_requests, .statuses = array_of_statuses};
    TRY(check_batch(&batch));
    int next = 0;
    WAIT_FOR(all_are_done_or_collected(&batch, &next), NULL, 0, EXPLAIN(batch));
    requests_deliver_orphans();
    TRY(collect_all(&batch));
    /* The standard would leave these alone. MPICH sets them, and programs read them. */
    for (int i = 0; array_of_statuses != MPI_STATUSES_IGNORE && i < count; i++)
        array_of_statuses[i].MPI_ERROR = MPI_SUCCESS;
    return MPI_SUCCESS;
}

int mpi_waitany(int count, MPI_Request array_of_requests[], int *indx, MPI_Status *status)
{
    struct batch batch = {.count = count, .handles = array_of_requests};
    TRY(check_batch(&batch));
    WAIT_FOR(any_is_done(&batch, indx), NULL, 0, EXPLAIN(batch));
    return collect_one(&batch, *indx, status);
}

int mpi_waitsome(int incount, MPI_Request array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status array_of_statuses[])
{
    struct batch batch = {
        .count = incount, .handles = array_of_requests, .statuses = array_of_statuses};
    TRY(check_batch(&batch));
    int first;
    WAIT_FOR(any_is_done(&batch, &first), NULL, 0, EXPLAIN(batch));
    return collect_some(&batch, first, outcount, array_of_indices);
}

static int test_all(struct batch batch, int *flag)
{
    TRY(check_batch(&batch));
    int next = 0;
    *flag = TEST(all_are_done(&batch, &next), EXPLAIN(batch));
    return *flag ? collect_all(&batch) : MPI_SUCCESS;
}

static int test_any(struct batch batch, int *index, int *flag, MPI_Status *status)
{
    TRY(check_batch(&batch));
    *flag = TEST(any_is_done(&batch, index), EXPLAIN(batch));
    return *flag ? collect_one(&batch, *index, status) : MPI_SUCCESS;
}

static int test_some(struct batch batch, int *outcount, int indices[])
{
    TRY(check_batch(&batch));
    int first;
    *outcount = 0;
    return TEST(any_is_done(&batch, &first), EXPLAIN(batch))
               ? collect_some(&batch, first, outcount, indices)
               : MPI_SUCCESS;
}

static struct batch to_collect(int count, MPI_Request handles[], MPI_Status statuses[])
{
    return (struct batch){.count = count, .handles = handles, .statuses = statuses};
}

static struct batch to_look_at(int count, const MPI_Request handles[], MPI_Status statuses[])
{
    return (struct batch){.count = count,
                          .handles = (MPI_Request *)handles,
                          .statuses = statuses,
                          .only_looks = true};
}

int mpi_testall(int count, MPI_Request array_of_requests[], int *flag,
                MPI_Status array_of_statuses[])
{
    return test_all(to_collect(count, array_of_requests, array_of_statuses), flag);
}

int mpi_testany(int count, MPI_Request array_of_requests[], int *indx, int *flag,
                MPI_Status *status)
{
    return test_any(to_collect(count, array_of_requests, NULL), indx, flag, status);
}

int mpi_testsome(int incount, MPI_Request array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status array_of_statuses[])
{
    return test_some(to_collect(incount, array_of_requests, array_of_statuses), outcount,
                     array_of_indices);
}

int mpi_request_get_status_all(int count, const MPI_Request array_of_requests[], int *flag,
                               MPI_Status array_of_statuses[])
{
    return test_all(to_look_at(count, array_of_requests, array_of_statuses), flag);
}

int mpi_request_get_status_any(int count, const MPI_Request array_of_requests[], int *indx,
                               int *flag, MPI_Status *status)
{
    return test_any(to_look_at(count, array_of_requests, NULL), indx, flag, status);
}

int mpi_request_get_status_some(int incount, const MPI_Request array_of_requests[], int *outcount,
                                int array_of_indices[], MPI_Status array_of_statuses[])
{
    return test_some(to_look_at(incount, array_of_requests, array_of_statuses), outcount,
                     array_of_indices);
}
