/* Error codes and their texts. */
#pragma once

#include <mpi.h>

/* The highest class that the program has added, or else MPI_ERR_LASTCODE. */
extern int error_last_used;

/* Writes the code's text, and returns its length. */
int error_describe(int code, char text[MPI_MAX_ERROR_STRING]);

/* Writes what fail() was told. Leaves `cause` alone if the code has none, or is too old. */
void error_find_cause(int code, char cause[MPI_MAX_ERROR_STRING]);

/* Makes the name of the call part of a code's text, if that is one from fail(). */
void error_name_call(int code, const char *call);
