/* Waiting for, testing, cancelling and freeing requests.
 * Ranks: 1 3 */
#include "job.h"

enum {
    MANY = 5,
    UNTOUCHED = 12345
};

static bool was_cancelled(const MPI_Status *status)
{
    int flag;
    MPI_Test_cancelled(status, &flag);
    return flag;
}

static bool is_empty(const MPI_Status *status)
{
    return status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG &&
           count_of(status, MPI_BYTE) == 0 && !was_cancelled(status);
}

static void null_and_inactive_requests_are_complete(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    int flag, index, count, indices[2];
    MPI_Recv_init(NULL, 0, MPI_INT, left, 0, WORLD, &requests[1]);
    memset(statuses, 1, sizeof statuses);
    MPI_Waitall(2, requests, statuses);
    CHECK(is_empty(&statuses[0]) && is_empty(&statuses[1]));
    MPI_Waitany(2, requests, &index, statuses);
    CHECK(index == MPI_UNDEFINED && is_empty(statuses));
    MPI_Testany(2, requests, &index, &flag, statuses);
    CHECK(flag && index == MPI_UNDEFINED);
    MPI_Waitsome(2, requests, &count, indices, statuses);
    CHECK(count == MPI_UNDEFINED);
    MPI_Testsome(2, requests, &count, indices, statuses);
    CHECK(count == MPI_UNDEFINED);
    MPI_Request_free(&requests[1]);
    CHECK(requests[1] == MPI_REQUEST_NULL);
}

/* Each way completes the one request whose message has been sent, and returns its index. */
static int complete_one(int way, MPI_Request *requests, MPI_Status *status)
{
    int index = -1, done = 0;
    while (!done) {
        if (way == 0)
            done = MPI_Waitany(MANY, requests, &index, status) == MPI_SUCCESS;
        else if (way == 1)
            MPI_Testany(MANY, requests, &index, &done, status);
        else
            (way == 2 ? MPI_Waitsome : MPI_Testsome)(MANY, requests, &done, &index, status);
    }
    CHECK(done == 1);
    return index;
}

static void requests_complete_as_their_messages_come(void)
{
    MPI_Request requests[MANY];
    MPI_Status statuses[MANY];
    int values[MANY], flag;
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, left, i, WORLD, &requests[i]);
    for (int i = MANY - 1; i > 0; i--) {
        MPI_Send(&i, 1, MPI_INT, right, i, WORLD);
        statuses[0].MPI_ERROR = UNTOUCHED;
        CHECK(complete_one(i - 1, requests, statuses) == i);
        CHECK(values[i] == i && requests[i] == MPI_REQUEST_NULL);
        CHECK(statuses[0].MPI_TAG == i && statuses[0].MPI_ERROR == UNTOUCHED);
        MPI_Testall(MANY, requests, &flag, statuses);
        CHECK(!flag);
        meet();
    }
    MPI_Send(&me, 1, MPI_INT, right, 0, WORLD);
    do
        MPI_Request_get_status(requests[0], &flag, &statuses[1]);
    while (!flag);
    CHECK(values[0] == left && statuses[1].MPI_SOURCE == left);
    MPI_Testall(MANY, requests, &flag, statuses);
    CHECK(flag && statuses[0].MPI_SOURCE == left && requests[0] == MPI_REQUEST_NULL);
}

static void persistent_requests_repeat(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int out, in;
    MPI_Recv_init(&in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[0]);
    MPI_Ssend_init(&out, 1, MPI_INT, right, 0, WORLD, &requests[1]);
    MPI_Start(&requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], statuses);
    CHECK(was_cancelled(statuses));
    meet();
    for (out = 0; out < 20; out++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses);
        CHECK(in == out && statuses[0].MPI_SOURCE == left && !was_cancelled(statuses));
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void a_send_is_either_cancelled_or_delivered(void)
{
    static char large[300000];
    MPI_Request requests[3];
    MPI_Status statuses[3];
    int flag;
    MPI_Isend(large, sizeof large, MPI_BYTE, right, 1, WORLD, &requests[0]);
    MPI_Issend(large, 1, MPI_BYTE, right, 1, WORLD, &requests[1]);
    MPI_Isend(large, 1, MPI_BYTE, right, 2, WORLD, &requests[2]);
    for (int i = 0; i < 3; i++)
        MPI_Cancel(&requests[i]);
    MPI_Waitall(3, requests, statuses);
    CHECK(was_cancelled(&statuses[0]) && was_cancelled(&statuses[1]));
    CHECK(!was_cancelled(&statuses[2]));
    meet();
    MPI_Recv(large, 1, MPI_BYTE, left, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Iprobe(left, 1, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
}

static void a_send_to_this_rank_is_cancelled_at_once(void)
{
    for (int i = 0; i < 100; i++) {
        MPI_Request request;
        MPI_Status status;
        int flag;
        MPI_Issend(&i, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
        MPI_Cancel(&request);
        MPI_Test(&request, &flag, &status);
        CHECK(flag && was_cancelled(&status));
    }
}

static void freed_requests_still_deliver(void)
{
    enum {
        SENDS = 300
    };
    int scattered[3] = {0}, pair[2] = {1, 2}, value;
    MPI_Datatype gapped;
    MPI_Request request;
    MPI_Type_vector(2, 1, 2, MPI_INT, &gapped);
    MPI_Type_commit(&gapped);
    MPI_Irecv(scattered, 1, gapped, left, 0, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Type_free(&gapped);
    for (int i = 0; i < SENDS; i++) {
        MPI_Issend(&me, 1, MPI_INT, right, 1, WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Send(pair, 2, MPI_INT, right, 0, WORLD);
    MPI_Send(NULL, 0, MPI_INT, right, 2, WORLD);
    MPI_Recv(NULL, 0, MPI_INT, left, 2, WORLD, MPI_STATUS_IGNORE);
    CHECK(scattered[0] == 1 && scattered[1] == 0 && scattered[2] == 2);
    for (int i = 0; i < SENDS; i++) {
        MPI_Recv(&value, 1, MPI_INT, left, 1, WORLD, MPI_STATUS_IGNORE);
        CHECK(value == left);
    }
}

struct calls {
    int queries, frees, cancels;
};

static int query(void *calls, MPI_Status *status)
{
    ((struct calls *)calls)->queries++;
    status->MPI_TAG = 9;
    return MPI_Status_set_cancelled(status, ((struct calls *)calls)->cancels);
}

static int release(void *calls)
{
    ((struct calls *)calls)->frees++;
    return MPI_SUCCESS;
}

static int cancel(void *calls, int complete)
{
    ((struct calls *)calls)->cancels += !complete;
    return MPI_SUCCESS;
}

static void generalized_requests_call_back(void)
{
    struct calls calls = {0};
    MPI_Request request;
    MPI_Status status;
    int flag;
    MPI_Grequest_start(query, release, cancel, &calls, &request);
    MPI_Cancel(&request);
    MPI_Test(&request, &flag, &status);
    CHECK(!flag && calls.queries == 0 && calls.cancels == 1);
    MPI_Grequest_complete(request);
    MPI_Request_get_status(request, &flag, &status);
    CHECK(flag && calls.queries == 1 && calls.frees == 0);
    MPI_Wait(&request, &status);
    CHECK(calls.queries == 2 && calls.frees == 1 && status.MPI_TAG == 9 && was_cancelled(&status));

    MPI_Grequest_start(query, release, cancel, &calls, &request);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    CHECK(calls.frees == 1);
    MPI_Grequest_complete(copy);
    CHECK(calls.frees == 2 && calls.queries == 2);
}

#ifndef MPI_ABI_VERSION
static void statuses_convert(void)
{
    MPI_Status status, back;
    MPI_Fint old[MPI_F_STATUS_SIZE];
    MPI_F08_status modern;
    int value = 0;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, right, 4, left, 4, WORLD, &status);
    MPI_Status_c2f(&status, old);
    CHECK(old[MPI_F_SOURCE] == left && old[MPI_F_TAG] == 4);
    MPI_Status_f2f08(old, &modern);
    MPI_Status_f082c(&modern, &back);
    CHECK(back.MPI_TAG == 4 && count_of(&back, MPI_INT) == 1);
}
#endif

int main(void)
{
    start();
    null_and_inactive_requests_are_complete();
    requests_complete_as_their_messages_come();
    persistent_requests_repeat();
    a_send_to_this_rank_is_cancelled_at_once();
    a_send_is_either_cancelled_or_delivered();
    meet();
    freed_requests_still_deliver();
    generalized_requests_call_back();
#ifndef MPI_ABI_VERSION
    statuses_convert();
#endif
    return finish();
}
