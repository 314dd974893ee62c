/* The C part of mpif.f. */
#include <mpi.h>

int agrees_in_c_(const MPI_Fint *comm, const MPI_Fint *key, const MPI_Aint *value,
                 const MPI_Fint *ignored_status)
{
    MPI_Aint *place;
    int is_found;
    MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *key, &place, &is_found);
    return is_found && *place == *value && ignored_status == MPI_F_STATUS_IGNORE;
}
