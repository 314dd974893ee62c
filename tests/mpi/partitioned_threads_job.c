/* Threads fill and read the partitions of one message, while another waits for it. Ranks: 2 */
#include "job.h"

#include <pthread.h>

enum {
    THREADS = 3,
    PARTITIONS = 60,
    EACH = 500, /* Several partitions share a parcel, and so do several threads. */
    ROUNDS = 10
};

static int out[PARTITIONS * EACH];
static int in[PARTITIONS * EACH][2];
static MPI_Request sending, receiving;
static int round_number;

static void *work(void *first)
{
    for (int partition = *(int *)first; partition < PARTITIONS; partition += THREADS) {
        for (int i = partition * EACH; i < (partition + 1) * EACH; i++)
            out[i] = i + round_number + me;
        MPI_Pready(partition, sending);
    }
    for (int partition = *(int *)first; partition < PARTITIONS; partition += THREADS) {
        for (int arrived = 0; !arrived;)
            MPI_Parrived(receiving, partition, &arrived);
        for (int i = partition * EACH; i < (partition + 1) * EACH; i++)
            CHECK(in[i][0] == i + round_number + left && in[i][1] == 0);
    }
    return NULL;
}

int main(void)
{
    start_with(MPI_THREAD_MULTIPLE);
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, sizeof in[0], &spaced);
    MPI_Type_commit(&spaced);
    MPI_Psend_init(out, PARTITIONS, EACH, MPI_INT, right, 0, WORLD, MPI_INFO_NULL, &sending);
    MPI_Precv_init(in, PARTITIONS, EACH, spaced, left, 0, WORLD, MPI_INFO_NULL, &receiving);
    for (round_number = 0; round_number < ROUNDS; round_number++) {
        MPI_Start(&sending);
        MPI_Start(&receiving);
        pthread_t threads[THREADS];
        int firsts[THREADS];
        for (int i = 0; i < THREADS; i++) {
            firsts[i] = i;
            CHECK(pthread_create(&threads[i], NULL, work, &firsts[i]) == 0);
        }
        MPI_Request same = sending; /* The call writes the handle, which the threads read. */
        MPI_Wait(&same, MPI_STATUS_IGNORE);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        MPI_Wait(&receiving, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&sending);
    MPI_Request_free(&receiving);
    MPI_Type_free(&spaced);
    return finish();
}
