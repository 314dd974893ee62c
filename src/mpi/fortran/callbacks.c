#include "mpi/fortran/callbacks.h"

#include "mpi/mpich_extras.h"

#include <stdlib.h>

/* Keys. Their values and states are of an address's width, or in MPI-1's calls default integers. */

typedef void copy_procedure(int *handle, int *key, void *state, void *value, void *copy, int *flag,
                            int *ierror);
typedef void delete_procedure(int *handle, int *key, void *value, void *state, int *ierror);

#define DEFINE_PROXIES(width, integer)                                                             \
    static int copy_##width(MPI_Copy_function *function, int handle, int key, void *state,         \
                            int type, void *value, void **copy, int *is_copied)                    \
    {                                                                                              \
        (void)type;                                                                                \
        integer result = 0;                                                                        \
        int code = MPI_SUCCESS;                                                                    \
        ((copy_procedure *)(void *)function)(&handle, &key, &(integer){(integer)(MPI_Aint)state},  \
                                             &(integer){(integer)(MPI_Aint)value}, &result,        \
                                             is_copied, &code);                                    \
        *copy = (void *)(MPI_Aint)result;                                                          \
        return code;                                                                               \
    }                                                                                              \
                                                                                                   \
    static int delete_##width(MPI_Delete_function *function, int handle, int key, int type,        \
                              void *value, void *state)                                            \
    {                                                                                              \
        (void)type;                                                                                \
        int code = MPI_SUCCESS;                                                                    \
        ((delete_procedure *)(void *)function)(&handle, &key,                                      \
                                               &(integer){(integer)(MPI_Aint)value},               \
                                               &(integer){(integer)(MPI_Aint)state}, &code);       \
        return code;                                                                               \
    }

DEFINE_PROXIES(wide, MPI_Aint)
DEFINE_PROXIES(narrow, int)

#define DEFINE_KEY_CREATION(name, call, width, integer)                                            \
    int fortran_##name(void *copy_fn, void *delete_fn, int *key, const integer *state)             \
    {                                                                                              \
        int code = call(copy_fn, delete_fn, key, (void *)(MPI_Aint)*state);                        \
        return code ? code : PMPII_Keyval_set_proxy(*key, copy_##width, delete_##width);           \
    }

DEFINE_KEY_CREATION(comm_create_keyval, MPI_Comm_create_keyval, wide, MPI_Aint)
DEFINE_KEY_CREATION(type_create_keyval, MPI_Type_create_keyval, wide, MPI_Aint)
DEFINE_KEY_CREATION(win_create_keyval, MPI_Win_create_keyval, wide, MPI_Aint)
DEFINE_KEY_CREATION(keyval_create, MPI_Keyval_create, narrow, int)

/* Generalized requests. As in MPICH and Open MPI, the callbacks get the program's own variable. */

struct generalized {
    void (*query)(MPI_Aint *state, MPI_Status *status, int *ierror);
    void (*release)(MPI_Aint *state, int *ierror);
    void (*cancel)(MPI_Aint *state, int *is_complete, int *ierror);
    MPI_Aint *state;
};

static int query_request(void *state, MPI_Status *status)
{
    const struct generalized *request = state;
    int code = MPI_SUCCESS;
    request->query(request->state, status, &code);
    return code;
}

static int release_request(void *state)
{
    struct generalized *request = state;
    int code = MPI_SUCCESS;
    request->release(request->state, &code);
    free(request);
    return code;
}

static int cancel_request(void *state, int is_complete)
{
    const struct generalized *request = state;
    int code = MPI_SUCCESS;
    request->cancel(request->state, &is_complete, &code);
    return code;
}

int fortran_grequest_start(void *query_fn, void *free_fn, void *cancel_fn, MPI_Aint *state,
                           MPI_Request *request)
{
    struct generalized *callbacks = MPII_Allocate(sizeof *callbacks);
    *callbacks = (struct generalized){query_fn, free_fn, cancel_fn, state};
    int code =
        MPI_Grequest_start(query_request, release_request, cancel_request, callbacks, request);
    if (code != MPI_SUCCESS)
        free(callbacks);
    return code;
}

/* Data representations, which are never unregistered. */

typedef void conversion_procedure(void *buffer, MPI_Datatype *datatype, void *count,
                                  void *file_buffer, MPI_Offset *position, MPI_Aint *state,
                                  int *ierror);

struct representation {
    conversion_procedure *read;
    conversion_procedure *write;
    void (*find_extent)(MPI_Datatype *datatype, MPI_Aint *extent, MPI_Aint *state, int *ierror);
    MPI_Aint state;
};

/* In a program that is not position-independent, each name of a function has its own address. */
#pragma GCC visibility push(default)
conversion_procedure mpi_conversion_fn_null_, mpi_conversion_fn_null__, mpi_conversion_fn_null,
    mpi_conversion_fn_null_c_, __mpi_f08_callbacks_MOD_mpi_conversion_fn_null,
    __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c;
#pragma GCC visibility pop

static bool converts(conversion_procedure *procedure)
{
    return procedure != mpi_conversion_fn_null_ && procedure != mpi_conversion_fn_null__ &&
           procedure != mpi_conversion_fn_null && procedure != mpi_conversion_fn_null_c_ &&
           procedure != __mpi_f08_callbacks_MOD_mpi_conversion_fn_null &&
           procedure != __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c;
}

static int find_extent(MPI_Datatype datatype, MPI_Aint *extent, void *state)
{
    struct representation *representation = state;
    int code = MPI_SUCCESS;
    representation->find_extent(&datatype, extent, &representation->state, &code);
    return code;
}

#define DEFINE_CONVERSION(direction, suffix, count_type)                                           \
    static int direction##_data##suffix(void *buffer, MPI_Datatype datatype, count_type count,     \
                                        void *file_buffer, MPI_Offset position, void *state)       \
    {                                                                                              \
        struct representation *representation = state;                                             \
        int code = MPI_SUCCESS;                                                                    \
        representation->direction(buffer, &datatype, &count, file_buffer, &position,               \
                                  &representation->state, &code);                                  \
        return code;                                                                               \
    }

#define DEFINE_REGISTRATION(suffix, count_type)                                                    \
    DEFINE_CONVERSION(read, suffix, count_type)                                                    \
    DEFINE_CONVERSION(write, suffix, count_type)                                                   \
                                                                                                   \
    int fortran_register_datarep##suffix(const char *name, void *read_fn, void *write_fn,          \
                                         void *extent_fn, const MPI_Aint *state)                   \
    {                                                                                              \
        struct representation *representation = MPII_Allocate(sizeof *representation);             \
        *representation = (struct representation){read_fn, write_fn, extent_fn, *state};           \
        int code = MPI_Register_datarep##suffix(                                                   \
            name, converts(read_fn) ? read_data##suffix : NULL,                                    \
            converts(write_fn) ? write_data##suffix : NULL, find_extent, representation);          \
        if (code != MPI_SUCCESS)                                                                   \
            free(representation);                                                                  \
        return code;                                                                               \
    }

DEFINE_REGISTRATION(, int)
DEFINE_REGISTRATION(_c, MPI_Count)
