/* Fortran's special arguments, such as MPI_IN_PLACE. Each is a variable that is known by its
 * address: in a common block for mpif.h and the module mpi, and on its own for mpi_f08. The names
 * and the layouts are MPICH's. A program that has its own definition of one overrides the
 * library's. */
#pragma once

#include "mpi/mpich_extras.h"

#define OF_MPI_F08(name) __asm__("__mpi_f08_link_constants_MOD_mpi_" #name)

#pragma GCC visibility push(default)

extern struct buffers_block {
    int bottom;
    int in_place;
    MPI_Status status_ignore;
} mpipriv1_;

extern struct results_block {
    MPI_Status statuses_ignore;
    int errcodes_ignore;
} mpipriv2_;

extern struct characters_block {
    char argvs_null;
    char argv_null;
} mpiprivc_;

extern int block_unweighted __asm__("mpifcmb5_");
extern int block_weights_empty __asm__("mpifcmb9_");
extern int block_buffer_automatic __asm__("mpifcmba_");

extern char f08_argv_null OF_MPI_F08(argv_null);
extern char f08_argvs_null OF_MPI_F08(argvs_null);
extern int f08_buffer_automatic OF_MPI_F08(buffer_automatic);
extern int f08_errcodes_ignore OF_MPI_F08(errcodes_ignore);
extern int f08_unweighted OF_MPI_F08(unweighted);
extern int f08_weights_empty OF_MPI_F08(weights_empty);

#pragma GCC visibility pop

/* Each of these returns what C passes for the argument. A routine of the program may hand one
 * module's constant to another's call, so all of them are recognized everywhere. */
void *special_buffer(void *buffer);
MPI_Status *special_status(MPI_Status *status);
int *special_array(int *array);

/* What mpi_f08 returns for the address of a buffer that C has detached. */
void *special_detached(void *buffer);

bool special_is_no_arguments(const char *words);
