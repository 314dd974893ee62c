/* The calls of api/extension.api that belong to no other file. */
#include "mpi/mpich_extras.h"

#include "calls/extension.h"
#include "mpi/export.h"
#include "mpi/failure.h"
#include "mpi/request.h"
#include "mpi/topology.h"

#include <stdlib.h>

int MPIR_F08_MPI_BOTTOM;
int MPIR_F08_MPI_IN_PLACE;
MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

MPI_F08_status *MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

/* The Fortran library fills these in. */
MPI_Fint *MPI_F_STATUS_IGNORE;
MPI_Fint *MPI_F_STATUSES_IGNORE;

const char MPII_Section_has_gaps[] =
    "this call cannot use a buffer with gaps in this way; pass a contiguous array";
const char MPII_Section_is_too_small[] =
    "the count and the datatype reach outside the array section";

int MPII_Raise(const char *call, int culprit_handle, int error_class, const char *cause)
{
    return raise_error(call, culprit_handle, fail(error_class, "%s", cause));
}

void *MPII_Allocate(size_t bytes)
{
    return allocate(1, bytes);
}

struct MPII_Comm_shape MPII_Comm_shape(MPI_Comm handle)
{
    const struct comm *comm = object_find(handle, OBJECT_COMM);
    if (!comm)
        return (struct MPII_Comm_shape){0};
    const struct topology *topology = comm->topology;
    return (struct MPII_Comm_shape){comm->rank, comm->peer_count,
                                    topology ? topology->sources.count : 0,
                                    topology ? topology->destinations.count : 0};
}

/* MPICH's experimental interface for tools. */
#define DEFINE_QMPI_CALL(name)                                                                     \
    static int refuse_##name(void)                                                                 \
    {                                                                                              \
        return MPI_ERR_UNSUPPORTED_OPERATION;                                                      \
    }                                                                                              \
    EXPORT(refuse_##name, QMPI_##name)

DEFINE_QMPI_CALL(Get_calling_address);
DEFINE_QMPI_CALL(Get_function);
DEFINE_QMPI_CALL(Get_tool_storage);
DEFINE_QMPI_CALL(Register_function);
DEFINE_QMPI_CALL(Register_tool_name);
DEFINE_QMPI_CALL(Register_tool_storage);

/* Buffers in a GPU's memory are not supported. */
int mpi_has_gpu_support(void)
{
    return false;
}

int mpix_gpu_query_support(int *flag)
{
    *flag = false;
    return MPI_SUCCESS;
}

int mpix_comm_test_threadcomm(int *flag)
{
    *flag = false;
    return MPI_SUCCESS;
}

int mpix_request_is_complete(struct request *request)
{
    return !request || request->stage == REQUEST_INACTIVE || request_is_done(request);
}

/* Takes the place of one request's operations, so other requests pay nothing for hooks. */
struct hooks {
    struct request_operations operations;
    const struct request_operations *original;
    MPII_Request_hook_function *before_start;
    MPII_Request_hook_function *after_finish;
    MPII_Request_hook_function *release;
    void *state;
};

static struct hooks *hooks_of(const struct request *request)
{
    return CONTAINER_OF(request->operations, struct hooks, operations);
}

static int start_hooked(struct request *request)
{
    const struct hooks *hooks = hooks_of(request);
    hooks->before_start(hooks->state);
    TRY(hooks->original->start(request));
    if (request->stage == REQUEST_FINISHED)
        hooks->after_finish(hooks->state);
    return MPI_SUCCESS;
}

static int finish_hooked(struct request *request, MPI_Status *status)
{
    const struct hooks *hooks = hooks_of(request);
    int code = hooks->original->finish ? hooks->original->finish(request, status) : MPI_SUCCESS;
    hooks->after_finish(hooks->state);
    return code;
}

static int destroy_hooked(struct request *request)
{
    struct hooks *hooks = hooks_of(request);
    request->operations = hooks->original;
    int code = hooks->original->destroy ? hooks->original->destroy(request) : MPI_SUCCESS;
    hooks->release(hooks->state);
    free(hooks);
    return code;
}

int mpii_request_add_hooks(struct request *request, MPII_Request_hook_function *before_start,
                           MPII_Request_hook_function *after_finish,
                           MPII_Request_hook_function *release, void *state)
{
    if (request->stage == REQUEST_FINISHED) {
        after_finish(state);
        release(state);
        return MPI_SUCCESS;
    }
    const struct request_operations *original = request->operations;
    struct hooks *hooks = allocate(1, sizeof *hooks);
    *hooks = (struct hooks){*original, original, before_start, after_finish, release, state};
    hooks->operations.start = original->start ? start_hooked : NULL;
    hooks->operations.finish = finish_hooked;
    hooks->operations.destroy = destroy_hooked;
    hooks->operations.delivers_in_finish = true;
    request->operations = &hooks->operations;
    return MPI_SUCCESS;
}
