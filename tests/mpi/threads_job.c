/* Threads send, receive, probe and make communicators at once.
 * Ranks: 2 */
#include "job.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    THREADS = 4,
    ROUNDS = 100,
    LONGEST = 12000
};

static MPI_Comm own_comms[THREADS];
static _Atomic long tag_sum;
static MPI_Request generalized;

static int length_for(int tag)
{
    return tag * 997 % LONGEST;
}

/* Any thread may get any message. */
static void share_one_communicator(int thread)
{
    char out[LONGEST], in[LONGEST];
    for (int tag = thread * ROUNDS; tag < (thread + 1) * ROUNDS; tag++) {
        MPI_Request send;
        MPI_Message message;
        MPI_Status status;
        fill(out, LONGEST, (size_t)tag);
        MPI_Isend(out, length_for(tag), MPI_BYTE, right, tag, WORLD, &send);
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
        MPI_Mrecv(in, length_for(status.MPI_TAG), MPI_BYTE, &message, &status);
        CHECK(is_filled(in, (size_t)length_for(status.MPI_TAG), (size_t)status.MPI_TAG));
        tag_sum += status.MPI_TAG;
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
}

static void make_communicators(int thread)
{
    for (int round = 0; round < ROUNDS / 5; round++) {
        MPI_Comm comm;
        MPI_Group group;
        MPI_Comm_group(WORLD, &group);
        if (round % 2)
            MPI_Comm_dup(own_comms[thread], &comm);
        else
            MPI_Comm_create_group(WORLD, group, thread, &comm);
        int value = thread;
        MPI_Sendrecv_replace(&value, 1, MPI_INT, right, 0, left, 0, comm, MPI_STATUS_IGNORE);
        CHECK(value == thread);
        MPI_Comm_free(&comm);
        MPI_Group_free(&group);
    }
}

static void *work(void *comm)
{
    int thread = (int)((MPI_Comm *)comm - own_comms), is_main;
    MPI_Is_thread_main(&is_main);
    CHECK(!is_main);
    share_one_communicator(thread);
    make_communicators(thread);
    if (thread == 0)
        MPI_Grequest_complete(generalized);
    return NULL;
}

int main(void)
{
    start_with(MPI_THREAD_MULTIPLE);
    pthread_t threads[THREADS];
    MPI_Grequest_start(NULL, NULL, NULL, NULL, &generalized);
    MPI_Request request = generalized;
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(WORLD, &own_comms[i]);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, &own_comms[i]) == 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&own_comms[i]);
    }
    CHECK(tag_sum == THREADS * ROUNDS * (THREADS * ROUNDS - 1) / 2);
    return finish();
}
