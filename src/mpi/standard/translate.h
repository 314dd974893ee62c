/* Values of the standard ABI, as code that is compiled with MPICH's sees them. A function named _in
 * gives MPICH's value for the standard's, and one named _out the reverse. */
#pragma once

#include "base/compiler.h"
#include "mpi/mpich_extras.h"

#include <limits.h>
#include <stdlib.h>

/* A predefined handle is a small number. Any other holds the 32 bits of MPICH's. */
typedef uintptr_t standard_handle;

struct standard_status {
    int source;
    int tag;
    int error;
    int count_lo;
    int count_hi_and_cancelled;
    int unused[3];
};

enum {
    PREDEFINED_HANDLES = 0x300,
    MEANINGLESS = INT_MIN + 1, /* Fails every check. */
    UNWRITTEN = INT_MIN + 2,   /* No call gives it as a result. */

    STANDARD_IN_PLACE = 1,
    STANDARD_BUFFER_AUTOMATIC = 2,
    STANDARD_UNWEIGHTED = 10,
    STANDARD_WEIGHTS_EMPTY = 11,
    STANDARD_DUP_FN = 1,
    STANDARD_T_PVAR_ALL_HANDLES = 1,
    STANDARD_DISPLACEMENT_CURRENT = -1,

    FEW = 64, /* A translated array of this length is on the stack. */
};

#include "standard/translations.h"

#pragma GCC visibility push(default)
#include "standard/natives.h"
#pragma GCC visibility pop

#define NATIVE(name) MPII_Native_##name
#define ROOM(few, count) ((count) <= FEW ? (few) : MPII_Allocate((size_t)(count) * sizeof *(few)))

ALWAYS_INLINE int handle_in(standard_handle handle)
{
    if (handle < PREDEFINED_HANDLES)
        return predefined_handles[handle];
    return handle <= UINT_MAX ? (int)handle : MEANINGLESS;
}

static inline MPI_File file_in(standard_handle file)
{
    return file == STANDARD_FILE_NULL ? MPI_FILE_NULL
                                      : (MPI_File)(intptr_t)(file ? (int)file : MEANINGLESS);
}

static inline standard_handle file_out(MPI_File file)
{
    return file ? (unsigned)(intptr_t)file : STANDARD_FILE_NULL;
}

ALWAYS_INLINE void *buffer_in(const void *buffer)
{
    if (UNLIKELY((uintptr_t)buffer == STANDARD_IN_PLACE))
        return MPI_IN_PLACE;
    return (uintptr_t)buffer == STANDARD_BUFFER_AUTOMATIC ? MPI_BUFFER_AUTOMATIC : (void *)buffer;
}

static inline void detached_out(void **buffer)
{
    if (*buffer == MPI_BUFFER_AUTOMATIC)
        *buffer = (void *)STANDARD_BUFFER_AUTOMATIC;
}

static inline int *weights_in(const int *weights)
{
    if ((uintptr_t)weights == STANDARD_UNWEIGHTED)
        return MPI_UNWEIGHTED;
    return (uintptr_t)weights == STANDARD_WEIGHTS_EMPTY ? MPI_WEIGHTS_EMPTY : (int *)weights;
}

static inline MPI_T_pvar_handle variable_handle_in(MPI_T_pvar_handle handle)
{
    return (uintptr_t)handle == STANDARD_T_PVAR_ALL_HANDLES ? MPI_T_PVAR_ALL_HANDLES : handle;
}

/* error_out, out of line. */
COLD int outcome_out(int code);

/* For a call that only reads. Fields may be unset, so none is looked at, and a call that gives one
 * back gives it as it was. */
ALWAYS_INLINE MPI_Status status_copy(const struct standard_status *status)
{
    return (MPI_Status){status->count_lo, status->count_hi_and_cancelled, status->source,
                        status->tag, status->error};
}

/* For a call that may write any of the fields. */
ALWAYS_INLINE MPI_Status status_blank(const struct standard_status *status)
{
    return (MPI_Status){status->count_lo, status->count_hi_and_cancelled, UNWRITTEN, UNWRITTEN,
                        UNWRITTEN};
}

/* Copies the fields that have been written. */
ALWAYS_INLINE void status_out(const MPI_Status *ours, struct standard_status *theirs)
{
    theirs->count_lo = ours->count_lo;
    theirs->count_hi_and_cancelled = ours->count_hi_and_cancelled;
    if (ours->MPI_SOURCE != UNWRITTEN)
        theirs->source = rank_out(ours->MPI_SOURCE);
    if (ours->MPI_TAG != UNWRITTEN)
        theirs->tag = tag_out(ours->MPI_TAG);
    if (ours->MPI_ERROR != UNWRITTEN)
        theirs->error = ours->MPI_ERROR == MPI_SUCCESS ? MPI_SUCCESS : outcome_out(ours->MPI_ERROR);
}
