/* The calls that read, write and convert a status. It has one layout in every language. */
#include "mpi/status.h"

#include "calls/request.h"
#include "mpi/failure.h"

#include <string.h>

static int check_status(const void *status)
{
    return status == MPI_STATUS_IGNORE ? fail(MPI_ERR_ARG, "the status is MPI_STATUS_IGNORE")
                                       : MPI_SUCCESS;
}

int mpi_test_cancelled(const MPI_Status *status, int *flag)
{
    TRY(check_status(status));
    *flag = status_is_cancelled(status);
    return MPI_SUCCESS;
}

int mpi_status_set_cancelled(MPI_Status *status, int flag)
{
    TRY(check_status(status));
    status_set_outcome(status, status_bytes(status), flag);
    return MPI_SUCCESS;
}

#define DEFINE_ACCESSORS(name, field)                                                              \
    int mpi_status_get_##name(const MPI_Status *status, int *(name))                               \
    {                                                                                              \
        TRY(check_status(status));                                                                 \
        *(name) = status->field;                                                                   \
        return MPI_SUCCESS;                                                                        \
    }                                                                                              \
                                                                                                   \
    int mpi_status_set_##name(MPI_Status *status, int(name))                                       \
    {                                                                                              \
        TRY(check_status(status));                                                                 \
        status->field = name;                                                                      \
        return MPI_SUCCESS;                                                                        \
    }

DEFINE_ACCESSORS(source, MPI_SOURCE)
DEFINE_ACCESSORS(tag, MPI_TAG)
DEFINE_ACCESSORS(error, MPI_ERROR)

#define DEFINE_CONVERSION(name, from_type, to_type)                                                \
    int mpi_status_##name(const from_type *from, to_type *to)                                      \
    {                                                                                              \
        TRY(check_status(from));                                                                   \
        TRY(check_status(to));                                                                     \
        memmove(to, from, sizeof(MPI_Status));                                                     \
        return MPI_SUCCESS;                                                                        \
    }

DEFINE_CONVERSION(c2f, MPI_Status, MPI_Fint)
DEFINE_CONVERSION(f2c, MPI_Fint, MPI_Status)
DEFINE_CONVERSION(c2f08, MPI_Status, MPI_F08_status)
DEFINE_CONVERSION(f082c, MPI_F08_status, MPI_Status)
DEFINE_CONVERSION(f2f08, MPI_Fint, MPI_F08_status)
DEFINE_CONVERSION(f082f, MPI_F08_status, MPI_Fint)
