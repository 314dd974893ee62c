#include "mpi/fortran/special.h"

/* As gfortran defines a common block, whose alignment depends on the program's vector options. */
#define COMMON __attribute__((common, aligned(64)))

COMMON struct buffers_block mpipriv1_;
COMMON struct results_block mpipriv2_;
COMMON struct characters_block mpiprivc_;
COMMON int block_unweighted;
COMMON int block_weights_empty;
COMMON int block_buffer_automatic;

char f08_argv_null;
char f08_argvs_null;
int f08_buffer_automatic;
int f08_errcodes_ignore;
int f08_unweighted;
int f08_weights_empty;

__attribute__((constructor)) static void show_to_c(void)
{
    MPI_F_STATUS_IGNORE = (MPI_Fint *)&mpipriv1_.status_ignore;
    MPI_F_STATUSES_IGNORE = (MPI_Fint *)&mpipriv2_.statuses_ignore;
}

void *special_buffer(void *buffer)
{
    if (buffer == &mpipriv1_.in_place || buffer == &MPIR_F08_MPI_IN_PLACE)
        return MPI_IN_PLACE;
    if (buffer == &mpipriv1_.bottom || buffer == &MPIR_F08_MPI_BOTTOM)
        return MPI_BOTTOM;
    if (buffer == &block_buffer_automatic || buffer == &f08_buffer_automatic)
        return MPI_BUFFER_AUTOMATIC;
    return buffer;
}

MPI_Status *special_status(MPI_Status *status)
{
    bool is_ignored = status == &mpipriv1_.status_ignore || status == &mpipriv2_.statuses_ignore ||
                      (void *)status == &MPIR_F08_MPI_STATUS_IGNORE_OBJ ||
                      (void *)status == &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
    return is_ignored ? MPI_STATUS_IGNORE : status;
}

int *special_array(int *array)
{
    if (array == &mpipriv2_.errcodes_ignore || array == &f08_errcodes_ignore)
        return MPI_ERRCODES_IGNORE;
    if (array == &block_unweighted || array == &f08_unweighted)
        return MPI_UNWEIGHTED;
    if (array == &block_weights_empty || array == &f08_weights_empty)
        return MPI_WEIGHTS_EMPTY;
    return array;
}

void *special_detached(void *buffer)
{
    return buffer == MPI_BUFFER_AUTOMATIC ? &f08_buffer_automatic : buffer;
}

bool special_is_no_arguments(const char *words)
{
    return words == &mpiprivc_.argv_null || words == &mpiprivc_.argvs_null ||
           words == &f08_argv_null || words == &f08_argvs_null;
}
