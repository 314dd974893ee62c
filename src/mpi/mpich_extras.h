/* The types of the calls in api/extension.api, which mpi.h does not declare. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#define MPII_ERRORS_THROW_EXCEPTIONS ((MPI_Errhandler)0x54000002)

/* What an attribute's value is. */
enum {
    MPII_ATTR_POINTER = 0,
    MPII_ATTR_ADDRESS_INTEGER = 1,
    MPII_ATTR_INTEGER = 3,
};

/* What an error handler's proxy is told of its object. */
enum {
    MPII_CXX_COMM,
    MPII_CXX_FILE,
    MPII_CXX_WIN,
};

/* Callbacks that are given a state. */
typedef void MPIX_Destructor_function(void *state);
typedef void MPIX_Errhandler_function_x(int culprit, int code, void *state);
typedef void MPIX_File_errhandler_function_x(MPI_File culprit, int code, void *state);
typedef void MPIX_User_function_x(void *in, void *inout, MPI_Count count, MPI_Datatype datatype,
                                  void *state);

struct callback_state {
    bool is_passed;
    void *value;
    MPIX_Destructor_function *destructor; /* Or NULL. */
};

static inline void callback_state_release(struct callback_state state)
{
    if (state.destructor)
        state.destructor(state.value);
}

/* A proxy calls the program's function as another language does. */
typedef int MPII_Copy_proxy_function(MPI_Copy_function *function, int handle, int key,
                                     void *extra_state, int type, void *value, void **copy,
                                     int *is_copied);
typedef int MPII_Delete_proxy_function(MPI_Delete_function *function, int handle, int key, int type,
                                       void *value, void *extra_state);
typedef void MPII_Errhandler_proxy_function(int cxx_class, void *culprit, int *code,
                                            void *function);
typedef void MPII_Op_proxy_function(void *in, void *inout, int count, MPI_Datatype datatype,
                                    MPI_User_function *function);

typedef void MPII_Request_hook_function(void *state);

#pragma GCC visibility push(default)

#include "calls/extension_functions.h"

/* Fails a call of another binding as the library's own calls fail, and returns the code. */
int MPII_Raise(const char *call, int culprit_handle, int error_class, const char *cause);

/* Why mpi_f08 refuses an array section. A call on a file is given one of these as its buffer, so
 * that it fails on every rank if it is collective. */
extern const char MPII_Section_has_gaps[];
extern const char MPII_Section_is_too_small[];

/* Zeroed memory, for free(). Running out of it ends the job. */
void *MPII_Allocate(size_t bytes);

/* What decides the lengths of a collective call's arrays. It is all 0 for a bad handle. */
struct MPII_Comm_shape {
    int rank;
    int peers;
    int sources;
    int destinations;
};

struct MPII_Comm_shape MPII_Comm_shape(MPI_Comm handle);

/* The special arguments of mpi_f08. MPICH's mpi.h declares them too. */
extern int MPIR_F08_MPI_BOTTOM;
extern int MPIR_F08_MPI_IN_PLACE;
extern MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
extern MPI_F08_status MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

#pragma GCC visibility pop
