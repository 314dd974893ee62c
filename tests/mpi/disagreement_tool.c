/* Makes one collective call in which a rank has another count than the rest, and then a good one.
 * Arguments: CALL ODD_RANK ODD_COUNT USUAL_COUNT HANDLER, where HANDLER is `fatal` or `return`.
 * With `late` in its place, each rank comes later than the last, by enough to be asked about it. */
#include "job.h"

#include <unistd.h>

enum {
    MOST_RANKS = 8,
    LATENESS_US = 600000,
};

static int scatter_without_blocking(char *out, char *in, int count, bool persists, MPI_Comm comm)
{
    MPI_Request request;
    if (persists) {
        MPI_Scatter_init(out, count, MPI_BYTE, in, count, MPI_BYTE, 0, comm, MPI_INFO_NULL,
                         &request);
        MPI_Start(&request);
    } else {
        MPI_Iscatter(out, count, MPI_BYTE, in, count, MPI_BYTE, 0, comm, &request);
    }
    int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (persists)
        MPI_Request_free(&request);
    return code;
}

/* Each rank sends nothing, and expects its count from each other. */
static int exchange_nothing(char *out, char *in, int count, MPI_Comm comm)
{
    int none[MOST_RANKS] = {0}, counts[MOST_RANKS], places[MOST_RANKS];
    for (int rank = 0; rank < ranks; rank++) {
        counts[rank] = rank == me ? 0 : count;
        places[rank] = rank * count;
    }
    return MPI_Alltoallv(out, none, none, MPI_BYTE, in, counts, places, MPI_BYTE, comm);
}

static int gather_in_form(char form, int *value, int *values, int room, MPI_Comm comm)
{
    if (form == 'b')
        return MPI_Gather(value, 1, MPI_INT, values, room, MPI_INT, 0, comm);
    MPI_Request request;
    int code = form == 'n'
                   ? MPI_Igather(value, 1, MPI_INT, values, room, MPI_INT, 0, comm, &request)
                   : MPI_Gather_init(value, 1, MPI_INT, values, room, MPI_INT, 0, comm,
                                     MPI_INFO_NULL, &request);
    if (code != MPI_SUCCESS)
        return code;
    if (form == 'p')
        MPI_Start(&request);
    code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == 'p')
        MPI_Request_free(&request);
    return code;
}

/* The root's room may not suit its own block. The next gather must not get this one's values.
 * The form is blocking, nonblocking or persistent. */
static int gather_twice(char form, int room, MPI_Comm comm)
{
    int value = -1, values[MOST_RANKS];
    int code = gather_in_form(form, &value, values, room, comm);
    value = me;
    CHECK(gather_in_form(form, &value, values, 1, comm) == MPI_SUCCESS);
    for (int rank = 0; rank < ranks && me == 0; rank++)
        CHECK(values[rank] == rank);
    return code;
}

static int call(const char *name, char *out, char *in, int count, MPI_Comm comm)
{
    MPI_Datatype type = MPI_UINT8_T;
    if (strcmp(name, "scatter") == 0)
        return MPI_Scatter(out, count, type, in, count, type, 0, comm);
    if (strcmp(name, "iscatter") == 0 || strcmp(name, "scatter_init") == 0)
        return scatter_without_blocking(out, in, count, *name == 's', comm);
    if (strcmp(name, "bcast") == 0)
        return MPI_Bcast(in, count, type, 0, comm);
    if (strcmp(name, "gather") == 0)
        return MPI_Gather(out, count, type, in, count, type, 0, comm);
    if (strncmp(name, "gather_twice_", strlen("gather_twice_")) == 0)
        return gather_twice(name[strlen("gather_twice_")], count, comm);
    if (strcmp(name, "scatter_own") == 0)
        return MPI_Scatter(out, count + (me == 0), type, in, count, type, 0, comm);
    if (strcmp(name, "scatter_init_own") == 0 && me == 0)
        return MPI_Scatter_init(out, count + 1, type, in, count, type, 0, comm, MPI_INFO_NULL,
                                &(MPI_Request){MPI_REQUEST_NULL});
    if (strcmp(name, "scatter_init_own") == 0)
        return scatter_without_blocking(out, in, count, true, comm);
    if (strcmp(name, "allgather") == 0)
        return MPI_Allgather(out, count, type, in, count, type, comm);
    if (strcmp(name, "alltoall") == 0)
        return MPI_Alltoall(out, count, type, in, count, type, comm);
    if (strcmp(name, "alltoallv") == 0)
        return exchange_nothing(out, in, count, comm);
    if (strcmp(name, "reduce") == 0)
        return MPI_Reduce(out, in, count, type, MPI_SUM, 0, comm);
    if (strcmp(name, "scan") == 0)
        return MPI_Scan(out, in, count, type, MPI_SUM, comm);
    CHECK(strcmp(name, "allreduce") == 0);
    return MPI_Allreduce(out, in, count, type, MPI_SUM, comm);
}

int main(int argc, char **argv)
{
    start();
    CHECK(argc == 6 && ranks <= MOST_RANKS);
    int count = (int)strtol(argv[me == strtol(argv[2], NULL, 10) ? 3 : 4], NULL, 10);
    char *out = zeros((size_t)count * MOST_RANKS);
    char *in = zeros((size_t)count * MOST_RANKS);
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    if (strcmp(argv[5], "return") == 0)
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int rank = 0; rank < me && strcmp(argv[5], "late") == 0; rank++)
        usleep(LATENESS_US);
    int error_class = class_of(call(argv[1], out, in, count, comm));
    CHECK(error_class == MPI_SUCCESS || error_class == MPI_ERR_TRUNCATE);
    MPI_Comm_free(&comm);
    free(out);
    free(in);

    int failures = error_class != MPI_SUCCESS;
    MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, WORLD);
    if (me == 0)
        printf("%d failed\n", failures);
    return finish();
}
