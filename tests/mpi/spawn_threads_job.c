/* Threads spawn at once, while others talk within the job and to earlier children. Ranks: 2 */
#include "job.h"

#include <pthread.h>
#include <string.h>

enum {
    THREADS = 2,
    BYTES = 100000,
};

struct worker {
    pthread_t thread;
    const char *program;
    MPI_Comm alone;
    MPI_Comm everyone;
};

static void swap_with(MPI_Comm comm, int other)
{
    void *out = patterned(BYTES, 1), *in = zeros(BYTES);
    MPI_Sendrecv(out, BYTES, MPI_BYTE, other, 0, in, BYTES, MPI_BYTE, other, 0, comm,
                 MPI_STATUS_IGNORE);
    CHECK(memcmp(in, out, BYTES) == 0);
    free(out);
    free(in);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    MPI_Comm child;
    swap_with(worker->everyone, !me);
    MPI_Comm_spawn(worker->program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, worker->alone, &child,
                   MPI_ERRCODES_IGNORE);
    swap_with(child, 0);
    swap_with(worker->everyone, !me);
    MPI_Comm_disconnect(&child);
    return NULL;
}

int main(int count, char **arguments)
{
    start_with(MPI_THREAD_MULTIPLE);
    CHECK(count == 1);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        swap_with(parent, 0);
        MPI_Comm_disconnect(&parent);
        return finish();
    }
    struct worker workers[THREADS];
    for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
        worker->program = arguments[0];
        MPI_Comm_dup(MPI_COMM_SELF, &worker->alone);
        MPI_Comm_dup(WORLD, &worker->everyone);
        CHECK(pthread_create(&worker->thread, NULL, work, worker) == 0);
    }
    for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
        CHECK(pthread_join(worker->thread, NULL) == 0);
        MPI_Comm_free(&worker->alone);
        MPI_Comm_free(&worker->everyone);
    }
    return finish();
}
