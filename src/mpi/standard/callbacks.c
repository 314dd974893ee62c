/* Calls the program's callbacks with the standard ABI's handles, statuses and error codes. */
#include "mpi/object.h"
#include "mpi/standard/adapters.h"

typedef int standard_copy(standard_handle, int, void *, void *, void *, int *);
typedef int standard_delete(standard_handle, int, void *, void *);
typedef void standard_handler(standard_handle *, int *, ...);
typedef int standard_query(void *, struct standard_status *);
typedef int standard_extent(standard_handle, MPI_Aint *, void *);

/* A callback is kept under the type that it has in MPICH's ABI. */
#define AS(type, function) ((type *)(void *)(function))

static standard_handle object_out(int handle)
{
    switch (handle_kind(handle)) {
    case OBJECT_COMM:
        return comm_out(handle);
    case OBJECT_WIN:
        return win_out(handle);
    case OBJECT_SESSION:
        return session_out(handle);
    default:
        return datatype_out(handle);
    }
}

static int copy_attribute(MPI_Copy_function *function, int handle, int key, void *extra_state,
                          int type, void *value, void **copy, int *is_copied)
{
    (void)type;
    if ((uintptr_t)function == STANDARD_DUP_FN)
        return MPI_DUP_FN(handle, key, extra_state, value, copy, is_copied);
    return error_in(
        AS(standard_copy, function)(object_out(handle), key, extra_state, value, copy, is_copied));
}

static int delete_attribute(MPI_Delete_function *function, int handle, int key, int type,
                            void *value, void *extra_state)
{
    (void)type;
    return error_in(AS(standard_delete, function)(object_out(handle), key, value, extra_state));
}

#define ADAPT_KEY(adapter, call)                                                                   \
    int adapter(MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn, int *keyval,           \
                void *extra_state)                                                                 \
    {                                                                                              \
        int code = NATIVE(call)(copy_fn, delete_fn, keyval, extra_state);                          \
        return code ? code : PMPII_Keyval_set_proxy(*keyval, copy_attribute, delete_attribute);    \
    }

ADAPT_KEY(adapt_comm_create_keyval, MPI_Comm_create_keyval)
ADAPT_KEY(adapt_keyval_create, MPI_Keyval_create)
ADAPT_KEY(adapt_type_create_keyval, MPI_Type_create_keyval)
ADAPT_KEY(adapt_win_create_keyval, MPI_Win_create_keyval)

static void handle_error(int cxx_class, void *culprit, int *code, void *function)
{
    standard_handle handle =
        cxx_class == MPII_CXX_FILE ? file_out(*(MPI_File *)culprit) : object_out(*(int *)culprit);
    *code = error_out(*code);
    AS(standard_handler, function)(&handle, code);
    *code = error_in(*code);
}

#define ADAPT_HANDLER(adapter, kind)                                                               \
    int adapter(MPI_##kind##_errhandler_function *function, MPI_Errhandler *errhandler)            \
    {                                                                                              \
        int code = NATIVE(MPI_##kind##_create_errhandler)(function, errhandler);                   \
        return code ? code : PMPII_Errhandler_set_cxx(*errhandler, handle_error);                  \
    }

ADAPT_HANDLER(adapt_comm_create_errhandler, Comm)
ADAPT_HANDLER(adapt_file_create_errhandler, File)
ADAPT_HANDLER(adapt_session_create_errhandler, Session)
ADAPT_HANDLER(adapt_win_create_errhandler, Win)

static void reduce(void *in, void *inout, int count, MPI_Datatype datatype,
                   MPI_User_function *function)
{
    standard_handle type = datatype_out(datatype);
    function(in, inout, &count, (void *)&type);
}

static void reduce_many(void *in, void *inout, MPI_Count count, MPI_Datatype datatype,
                        void *function)
{
    standard_handle type = datatype_out(datatype);
    AS(MPI_User_function_c, function)(in, inout, &count, (void *)&type);
}

int adapt_op_create(MPI_User_function *user_fn, int commute, MPI_Op *op)
{
    int code = NATIVE(MPI_Op_create)(user_fn, commute, op);
    return code ? code : PMPII_Op_set_cxx(*op, reduce);
}

int adapt_op_create_c(MPI_User_function_c *user_fn, int commute, MPI_Op *op)
{
    return PMPIX_Op_create_x(user_fn ? reduce_many : NULL, NULL, commute, (void *)user_fn, op);
}

struct generalized {
    standard_query *query;
    MPI_Grequest_free_function *release;
    MPI_Grequest_cancel_function *cancel;
    void *extra_state;
};

static int query_request(void *state, MPI_Status *status)
{
    const struct generalized *request = state;
    struct standard_status theirs = {0};
    status_out(status, &theirs);
    int code = request->query ? request->query(request->extra_state, &theirs) : MPI_SUCCESS;
    *status = (MPI_Status){theirs.count_lo, theirs.count_hi_and_cancelled, rank_in(theirs.source),
                           tag_in(theirs.tag), error_in(theirs.error)};
    return error_in(code);
}

static int free_request(void *state)
{
    struct generalized request = *(struct generalized *)state;
    free(state);
    return request.release ? error_in(request.release(request.extra_state)) : MPI_SUCCESS;
}

static int cancel_request(void *state, int complete)
{
    const struct generalized *request = state;
    return request->cancel ? error_in(request->cancel(request->extra_state, complete))
                           : MPI_SUCCESS;
}

int adapt_grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                         MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
                         MPI_Request *request)
{
    struct generalized *state = MPII_Allocate(sizeof *state);
    *state = (struct generalized){AS(standard_query, query_fn), free_fn, cancel_fn, extra_state};
    int code =
        NATIVE(MPI_Grequest_start)(query_request, free_request, cancel_request, state, request);
    if (code != MPI_SUCCESS)
        free(state);
    return code;
}

/* A data representation is never withdrawn. */
struct representation {
    void *read;
    void *write;
    standard_extent *extent;
    void *extra_state;
};

static int find_extent(MPI_Datatype datatype, MPI_Aint *extent, void *state)
{
    const struct representation *theirs = state;
    return error_in(theirs->extent(datatype_out(datatype), extent, theirs->extra_state));
}

#define ADAPT_CONVERSION(way, suffix, count_type)                                                  \
    static int way##_items##suffix(void *buffer, MPI_Datatype datatype, count_type count,          \
                                   void *file_buffer, MPI_Offset position, void *state)            \
    {                                                                                              \
        const struct representation *theirs = state;                                               \
        int (*convert)(void *, standard_handle, count_type, void *, MPI_Offset, void *) =          \
            theirs->way;                                                                           \
        return error_in(convert(buffer, datatype_out(datatype), count, file_buffer, position,      \
                                theirs->extra_state));                                             \
    }

#define ADAPT_REPRESENTATION(suffix, count_type)                                                   \
    ADAPT_CONVERSION(read, suffix, count_type)                                                     \
    ADAPT_CONVERSION(write, suffix, count_type)                                                    \
    int adapt_register_datarep##suffix(                                                            \
        const char *datarep, MPI_Datarep_conversion_function##suffix *read_conversion_fn,          \
        MPI_Datarep_conversion_function##suffix *write_conversion_fn,                              \
        MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state)                      \
    {                                                                                              \
        struct representation *theirs = MPII_Allocate(sizeof *theirs);                             \
        *theirs = (struct representation){read_conversion_fn, write_conversion_fn,                 \
                                          AS(standard_extent, dtype_file_extent_fn), extra_state}; \
        int code = NATIVE(MPI_Register_datarep##suffix)(                                           \
            datarep, theirs->read ? read_items##suffix : NULL,                                     \
            theirs->write ? write_items##suffix : NULL, theirs->extent ? find_extent : NULL,       \
            theirs);                                                                               \
        if (code != MPI_SUCCESS)                                                                   \
            free(theirs);                                                                          \
        return code;                                                                               \
    }

ADAPT_REPRESENTATION(, int)
ADAPT_REPRESENTATION(_c, MPI_Count)
