/* Counts and displacements, which a call's two forms give in different widths. */
#pragma once

#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* One of the program's arrays. */
struct numbers {
    const void *values;
    bool is_wide; /* Of MPI_Count or MPI_Aint instead of int. */
};

static inline MPI_Count number_at(struct numbers numbers, size_t index)
{
    return numbers.is_wide ? ((const MPI_Count *)numbers.values)[index]
                           : ((const int *)numbers.values)[index];
}

static inline int narrow(MPI_Count number)
{
    return number < INT_MIN || number > INT_MAX ? MPI_UNDEFINED : (int)number;
}
