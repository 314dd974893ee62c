/* The calls that take callbacks which C cannot call directly. Each has the arguments of its C form,
 * with Fortran's procedures and the address of its extra state.
 *
 * Operations and error handlers need nothing of the kind, since both languages pass them addresses.
 * On a little-endian machine even that of an MPI_File is that of the file's number. */
#pragma once

#include <mpi.h>

int fortran_comm_create_keyval(void *copy_fn, void *delete_fn, int *key, const MPI_Aint *state);
int fortran_type_create_keyval(void *copy_fn, void *delete_fn, int *key, const MPI_Aint *state);
int fortran_win_create_keyval(void *copy_fn, void *delete_fn, int *key, const MPI_Aint *state);
int fortran_keyval_create(void *copy_fn, void *delete_fn, int *key, const int *state);

int fortran_grequest_start(void *query_fn, void *free_fn, void *cancel_fn, MPI_Aint *state,
                           MPI_Request *request);

int fortran_register_datarep(const char *name, void *read_fn, void *write_fn, void *extent_fn,
                             const MPI_Aint *state);
int fortran_register_datarep_c(const char *name, void *read_fn, void *write_fn, void *extent_fn,
                               const MPI_Aint *state);
