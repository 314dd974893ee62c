/* The checks of arguments that the table names. Each returns MPI_SUCCESS or an error code. */
#pragma once

#include "mpi/comm.h"
#include "mpi/datatype.h"
#include "mpi/failure.h"
#include "mpi/file_handle.h"

ALWAYS_INLINE int handle_of(const void *object)
{
    return ((const struct object *)object)->handle;
}

ALWAYS_INLINE int check_running(void)
{
    enum library_stage stage = atomic_load_explicit(&mpi_library.stage, memory_order_relaxed);
    if (LIKELY(stage == LIBRARY_RUNNING))
        return MPI_SUCCESS;
    return fail(MPI_ERR_OTHER, "called %s",
                stage == LIBRARY_UNSTARTED ? "before MPI_Init; call that first"
                                           : "after MPI_Finalize");
}

int check_tools_running(void);

/* What the tool interface returns for a code. */
int tool_error(int code);

ALWAYS_INLINE int check_handle(const char *name, bool is_good, int handle, int null,
                               const char *type, int error_class)
{
    if (LIKELY(is_good))
        return MPI_SUCCESS;
    if (handle == null)
        return fail(error_class, "%s is the null %s", name, type);
    return fail(error_class, "%s is %#x, which is not an %s, or has been freed", name, handle,
                type);
}

ALWAYS_INLINE int check_pointer(const char *name, const void *pointer)
{
    return LIKELY(pointer) ? MPI_SUCCESS : fail(MPI_ERR_ARG, "%s is a null pointer", name);
}

/* For memory that other ranks or the progress thread use after the call. */
ALWAYS_INLINE int check_resident(const char *name, const void *memory, MPI_Count size)
{
    return is_paged(memory) && size > 0 ? fail(MPI_ERR_BUFFER, "%s " PAGED_REFUSAL, name)
                                        : MPI_SUCCESS;
}

ALWAYS_INLINE int check_array(const char *name, const void *array, MPI_Count length)
{
    return length > 0 ? check_pointer(name, array) : MPI_SUCCESS;
}

ALWAYS_INLINE int check_natural(const char *name, MPI_Count value, int error_class)
{
    return LIKELY(value >= 0)
               ? MPI_SUCCESS
               : fail(error_class, "%s is %ld; it must not be negative", name, value);
}

ALWAYS_INLINE int check_wanted_tag(const char *name, int tag)
{
    return tag == MPI_ANY_TAG ? MPI_SUCCESS : check_natural(name, tag, MPI_ERR_TAG);
}

ALWAYS_INLINE int check_rank(const char *name, int rank, int size, int error_class)
{
    if (LIKELY((unsigned)rank < (unsigned)size))
        return MPI_SUCCESS;
    return fail(error_class, "%s is %d, but the ranks are 0 to %d", name, rank, size - 1);
}

ALWAYS_INLINE int check_destination(const char *name, int rank, const struct comm *comm)
{
    return rank == MPI_PROC_NULL ? MPI_SUCCESS
                                 : check_rank(name, rank, comm->peer_count, MPI_ERR_RANK);
}

ALWAYS_INLINE int check_source(const char *name, int rank, const struct comm *comm)
{
    return rank == MPI_ANY_SOURCE ? MPI_SUCCESS : check_destination(name, rank, comm);
}

ALWAYS_INLINE int check_intracomm(const char *name, const struct comm *comm)
{
    return comm->remote ? fail(MPI_ERR_COMM, "%s is an intercommunicator", name) : MPI_SUCCESS;
}

ALWAYS_INLINE int check_intercomm(const char *name, const struct comm *comm)
{
    return comm->remote ? MPI_SUCCESS : fail(MPI_ERR_COMM, "%s is not an intercommunicator", name);
}

/* As in MPICH, no items need no datatype. */
ALWAYS_INLINE struct datatype *find_item_type(MPI_Datatype handle, MPI_Count count)
{
    return datatype_find(UNLIKELY(handle == MPI_DATATYPE_NULL) && count == 0 ? MPI_BYTE : handle);
}

ALWAYS_INLINE int check_committed(const char *name, const struct datatype *type)
{
    return LIKELY(type->committed)
               ? MPI_SUCCESS
               : fail(MPI_ERR_TYPE, "%s has not been committed; call MPI_Type_commit", name);
}

/* A null buffer is MPI_BOTTOM, which suits a datatype that holds addresses. */
ALWAYS_INLINE int check_data(const char *name, const void *buffer, MPI_Count count,
                             const struct datatype *type)
{
    MPI_Count bytes;
    if (UNLIKELY(__builtin_mul_overflow(count, (MPI_Count)type->size, &bytes)))
        return fail(MPI_ERR_COUNT, "%ld items of %zu bytes cannot exist", count, type->size);
    if (LIKELY((uintptr_t)buffer + 1 > 1) || bytes <= 0 || (!buffer && type->true_lower != 0))
        return MPI_SUCCESS;
    return fail(MPI_ERR_BUFFER, "%s is %s", name, buffer ? "MPI_IN_PLACE" : "a null pointer");
}
