/* In MPICH's ABI an MPI_File is a pointer. Here it holds a number like any other handle's, so a bad
 * one is noticed. That number, or 0 for MPI_FILE_NULL, is also the handle in Fortran. */
#pragma once

#include "mpi/object.h"

#include <mpi.h>

enum {
    NULL_FILE = OBJECT_FILE << HANDLE_KIND_SHIFT,
    BAD_FILE = NULL_FILE + 1,
};

/* Holds the error handler of MPI_FILE_NULL. */
extern INTERNAL struct object file_defaults;

/* Whatever it is given, the result is of the kind OBJECT_FILE. */
static inline int file_number(MPI_File file)
{
    intptr_t number = (intptr_t)file;
    if (number == 0)
        return NULL_FILE;
    return number == (int)number && handle_kind((int)number) == OBJECT_FILE ? (int)number
                                                                            : BAD_FILE;
}

/* Both take a struct file, or NULL. */
static inline MPI_File file_handle(const void *file)
{
    return file ? (MPI_File)(intptr_t)((const struct object *)file)->handle : MPI_FILE_NULL;
}

static inline struct object *file_or_defaults(void *file)
{
    return file ? file : &file_defaults;
}
