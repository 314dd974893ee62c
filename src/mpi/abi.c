/* What the library says of its ABI. Fortran's types are gfortran's, and cannot be set. */
#include "calls/abi.h"

#include "mpi/failure.h"
#include "mpi/info.h"

#include <stdio.h>
#include <string.h>

/* MPICH's ABI is not the standard's. libmpi_abi gives its own answer. */
int mpi_abi_get_version(int *abi_major, int *abi_minor)
{
    *abi_major = *abi_minor = -1;
    return MPI_SUCCESS;
}

static void set_size(struct info *info, const char *key, size_t bytes)
{
    char text[24];
    snprintf(text, sizeof text, "%zu", bytes);
    info_set(info, key, text);
}

int mpi_abi_get_info(struct info **info)
{
    *info = info_copy(NULL);
    set_size(*info, "mpi_aint_size", sizeof(MPI_Aint));
    set_size(*info, "mpi_count_size", sizeof(MPI_Count));
    set_size(*info, "mpi_offset_size", sizeof(MPI_Offset));
    return MPI_SUCCESS;
}

int mpi_abi_get_fortran_info(struct info **info)
{
    static const char *const optional_types[] = {
        "logical1", "logical2", "logical4",  "logical8",  "logical16",     "integer1", "integer2",
        "integer4", "integer8", "integer16", "real2",     "real4",         "real8",    "real16",
        "complex4", "complex8", "complex16", "complex32", "double_complex"};
    *info = info_copy(NULL);
    set_size(*info, "mpi_logical_size", sizeof(MPI_Fint));
    set_size(*info, "mpi_integer_size", sizeof(MPI_Fint));
    set_size(*info, "mpi_real_size", sizeof(float));
    set_size(*info, "mpi_double_precision_size", sizeof(double));
    for (size_t i = 0; i < COUNT_OF(optional_types); i++) {
        char key[MPI_MAX_INFO_KEY];
        snprintf(key, sizeof key, "mpi_%s_supported", optional_types[i]);
        info_set(*info, key, "true");
    }
    return MPI_SUCCESS;
}

int mpi_abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false,
                                 int *is_set)
{
    if (logical_size != 1 && logical_size != 2 && logical_size != 4 && logical_size != 8 &&
        logical_size != 16)
        return fail(MPI_ERR_ARG, "no kind of LOGICAL has %d bytes", logical_size);
    unsigned __int128 little_endian_one = 1;
    memcpy(logical_true, &little_endian_one, (size_t)logical_size);
    memset(logical_false, 0, (size_t)logical_size);
    *is_set = true;
    return MPI_SUCCESS;
}

int mpi_refuse_fortran_abi(void)
{
    return fail(MPI_ERR_ABI, "the library was built for the types of gfortran");
}
