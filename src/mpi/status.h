/* The hidden fields of MPI_Status. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

static inline MPI_Status status_empty(void)
{
    return (MPI_Status){.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};
}

static inline size_t status_bytes(const MPI_Status *status)
{
    return (size_t)((unsigned)status->count_hi_and_cancelled >> 1) << 32 |
           (unsigned)status->count_lo;
}

static inline bool status_is_cancelled(const MPI_Status *status)
{
    return status->count_hi_and_cancelled & 1;
}

static inline void status_set_outcome(MPI_Status *status, size_t bytes, bool cancelled)
{
    status->count_lo = (int)(unsigned)bytes;
    status->count_hi_and_cancelled = (int)(bytes >> 32 << 1 | cancelled);
}

static inline void status_set_bytes(MPI_Status *status, size_t bytes)
{
    status_set_outcome(status, bytes, status_is_cancelled(status));
}

/* Leaves MPI_ERROR alone, as all but the calls that complete several requests must. */
static inline void status_fill(MPI_Status *status, int source, int tag, size_t bytes,
                               bool cancelled)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    status_set_outcome(status, bytes, cancelled);
}
