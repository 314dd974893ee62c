/* What MPICH exports beside the standard's calls, and programs built for it are linked to. Its C++
 * library binds all of its symbols as it loads, so they must exist even where they are not built.
 */
#include "mpi/failure.h"

#pragma GCC visibility push(default)

#define NOT_BUILT(name)                                                                            \
    int name(void);                                                                                \
    int name(void)                                                                                 \
    {                                                                                              \
        return raise_unbuilt(#name, MPI_COMM_NULL);                                                \
    }

NOT_BUILT(MPII_Errhandler_set_cxx)
NOT_BUILT(MPII_Keyval_set_proxy)
NOT_BUILT(MPII_Op_set_cxx)
NOT_BUILT(MPIX_Comm_create_errhandler_x)
NOT_BUILT(MPIX_File_create_errhandler_x)
NOT_BUILT(MPIX_Op_create_x)
NOT_BUILT(MPIX_Win_create_errhandler_x)

/* Buffers in a GPU's memory are not supported. */
#define NO_GPU(name)                                                                               \
    int name(void);                                                                                \
    int name(void)                                                                                 \
    {                                                                                              \
        return false;                                                                              \
    }

NO_GPU(MPIX_Query_cuda_support)
NO_GPU(MPIX_Query_hip_support)
NO_GPU(MPIX_Query_ze_support)

#pragma GCC visibility pop
