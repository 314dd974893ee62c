/* Ends the job in the way that its argument names, while the other ranks wait for ever. */
#include "job.h"

static void abort_quietly(void)
{
    MPI_Abort(WORLD, 0);
}

static void abort_in_operation(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
    abort_quietly();
}

static void reduce_with_abort(void)
{
    MPI_Op op;
    MPI_Request request;
    MPI_Op_create(abort_in_operation, true, &op);
    MPI_Ireduce(&me, &(int){0}, 1, MPI_INT, op, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    const char *way = arguments[1];
    if (strcmp(way, "early") == 0)
        MPI_Comm_rank(WORLD, &me);
    start();
    if (strcmp(way, "late") == 0) {
        finish();
        return MPI_Comm_rank(WORLD, &me);
    }
    if (strcmp(way, "operation") == 0) {
        reduce_with_abort();
    } else if (me == ranks - 1 && strcmp(way, "twice") == 0) {
        atexit(abort_quietly);
        abort_quietly();
    } else if (me == ranks - 1) {
        printf("last words");
        if (strcmp(way, "abort") == 0)
            MPI_Abort(WORLD, 42);
        else if (strcmp(way, "rank") == 0)
            MPI_Send(&me, 1, MPI_INT, ranks, 0, WORLD);
        else if (strcmp(way, "port") == 0)
            MPI_Close_port("port");
        else
            MPI_Sendrecv(&me, 1, MPI_INT, me, 0, NULL, 0, MPI_INT, me, 0, WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
}
