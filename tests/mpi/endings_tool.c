/* Ends the job in the way that its argument names, while the other ranks wait for ever. */
#include "job.h"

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
    if (me == ranks - 1) {
        printf("last words");
        if (strcmp(way, "abort") == 0)
            MPI_Abort(WORLD, 42);
        else if (strcmp(way, "rank") == 0)
            MPI_Send(&me, 1, MPI_INT, ranks, 0, WORLD);
        else if (strcmp(way, "unbuilt") == 0)
            MPI_Close_port("port");
        else
            MPI_Sendrecv(&me, 1, MPI_INT, me, 0, NULL, 0, MPI_INT, me, 0, WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
}
