/* Error handlers, and choosing the one that hears of a failure. */
#include "base/lock.h"
#include "calls/error.h"
#include "calls/extension.h"
#include "calls/file.h"
#include "calls/session.h"
#include "mpi/error_code.h"
#include "mpi/failure.h"
#include "mpi/file_handle.h"
#include "mpi/tool_event.h"

#include <stdlib.h>
#include <string.h>

struct errhandler {
    struct object object;
    enum object_kind serves;
    MPI_Comm_errhandler_function *function; /* NULL in a predefined one. */

    /* Other languages' handlers are called in other ways. */
    struct callback_state state;
    MPII_Errhandler_proxy_function *cxx_proxy;
};

static struct errhandler errors_are_fatal;
static struct errhandler errors_abort;
static struct errhandler errors_return;
static struct errhandler errors_throw; /* It returns, and the C++ library throws. */

struct object file_defaults = {.errhandler = &errors_return};

static struct lock attachment_lock; /* Guards each object's `errhandler`. */

static THREAD_LOCAL int blamed_handle;
static THREAD_LOCAL struct errhandler *blamed_handler; /* A reference, if that object is gone. */

/* A session is given its handler before anything has started. */
__attribute__((constructor)) static void predefine_errhandlers(void)
{
    object_predefine(&errors_are_fatal.object, MPI_ERRORS_ARE_FATAL);
    object_predefine(&errors_abort.object, MPI_ERRORS_ABORT);
    object_predefine(&errors_return.object, MPI_ERRORS_RETURN);
    object_predefine(&errors_throw.object, MPII_ERRORS_THROW_EXCEPTIONS);
    file_defaults.handle = NULL_FILE;
}

struct errhandler *errhandler_of(struct object *object)
{
    lock_acquire(&attachment_lock);
    struct errhandler *errhandler = object->errhandler;
    if (errhandler)
        object_retain(&errhandler->object);
    lock_release(&attachment_lock);
    return errhandler;
}

void errhandler_release(struct errhandler *errhandler)
{
    if (errhandler && object_release(&errhandler->object)) {
        object_unregister(&errhandler->object);
        callback_state_release(errhandler->state);
        free(errhandler);
    }
}

void blame(const struct object *culprit)
{
    blamed_handle = culprit->handle;
}

void blame_departing(struct object *culprit)
{
    blame(culprit);
    blamed_handler = errhandler_of(culprit);
}

COLD _Noreturn static void end_job(const char *call, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    if (error_describe(code, text) == 0)
        fatal(call, "error code %d", code);
    fatal(strncmp(text, call, strlen(call)) == 0 ? NULL : call, "%s", text);
}

static void invoke(const struct errhandler *errhandler, struct object *culprit, int *code)
{
    int handle = culprit->handle;
    bool is_file = handle_kind(handle) == OBJECT_FILE;
    MPI_File file = culprit == &file_defaults ? MPI_FILE_NULL : file_handle(culprit);
    void *place = is_file ? (void *)&file : &handle;
    void *function = (void *)errhandler->function;
    int cxx_class = is_file                             ? MPII_CXX_FILE
                    : handle_kind(handle) == OBJECT_WIN ? MPII_CXX_WIN
                                                        : MPII_CXX_COMM;
    if (errhandler->cxx_proxy)
        errhandler->cxx_proxy(cxx_class, place, code, function);
    else if (!errhandler->state.is_passed)
        errhandler->function(place, code);
    else if (is_file)
        ((MPIX_File_errhandler_function_x *)function)(file, *code, errhandler->state.value);
    else
        ((MPIX_Errhandler_function_x *)function)(handle, *code, errhandler->state.value);
}

/* Takes over the reference to the handler. Returns the code as the handler leaves it. */
static int run_given_handler(const char *call, struct errhandler *errhandler,
                             struct object *culprit, int code)
{
    if (!errhandler || errhandler == &errors_are_fatal || errhandler == &errors_abort)
        end_job(call, code);
    if (errhandler->function)
        invoke(errhandler, culprit, &code);
    errhandler_release(errhandler);
    return code;
}

static int run_handler(const char *call, struct object *culprit, int code)
{
    return run_given_handler(call, culprit ? errhandler_of(culprit) : NULL, culprit, code);
}

/* A failure with no object goes to MPI_COMM_SELF since MPI 4.0, and went to MPI_COMM_WORLD before.
 * Programs of both ages are served by taking the first whose handler the program has set. */
static struct object *find_culprit(int handle)
{
    if (handle_kind(handle) == OBJECT_FILE)
        return file_or_defaults(object_find(handle, OBJECT_FILE));
    enum object_kind kind = handle_kind(handle);
    struct object *culprit =
        object_find(handle, kind == OBJECT_WIN || kind == OBJECT_SESSION ? kind : OBJECT_COMM);
    if (culprit)
        return culprit;
    struct object *self = object_find(MPI_COMM_SELF, OBJECT_COMM);
    return self && self->errhandler ? self : object_find(MPI_COMM_WORLD, OBJECT_COMM);
}

int raise_error(const char *call, int culprit_handle, int code)
{
    struct object *culprit = find_culprit(blamed_handle ? blamed_handle : culprit_handle);
    /* A call that makes a session or a communicator from nothing is given the handler itself. */
    struct object unborn = {.errhandler = object_find(culprit_handle, OBJECT_ERRHANDLER)};
    if (unborn.errhandler) {
        unborn.handle =
            unborn.errhandler->serves == OBJECT_SESSION ? MPI_SESSION_NULL : MPI_COMM_NULL;
        culprit = &unborn;
    }
    struct object departed = {.handle = blamed_handle, .errhandler = blamed_handler};
    blamed_handle = 0;
    blamed_handler = NULL;
    error_name_call(code, call);
    if (departed.errhandler)
        culprit = &departed;
    int elements[EVENT_ELEMENTS] = {code, MPI_ERR_UNKNOWN, culprit ? culprit->handle : 0};
    mpi_error_class(code, &elements[1]);
    event_raise(EVENT_ERROR_RAISED, elements);
    return departed.errhandler ? run_given_handler(call, departed.errhandler, culprit, code)
                               : run_handler(call, culprit, code);
}

int raise_unsupported(const char *call, int culprit_handle)
{
    raise_error(
        call, culprit_handle,
        fail(MPI_ERR_UNSUPPORTED_OPERATION, "Sinew does not offer this extension of MPICH"));
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

static int create(enum object_kind serves, MPI_Comm_errhandler_function *function,
                  struct errhandler **result)
{
    struct errhandler *errhandler = allocate(1, sizeof *errhandler);
    errhandler->serves = serves;
    errhandler->function = function;
    object_register(&errhandler->object, OBJECT_ERRHANDLER);
    *result = errhandler;
    return MPI_SUCCESS;
}

int mpi_comm_create_errhandler(MPI_Comm_errhandler_function *function,
                               struct errhandler **errhandler)
{
    return create(OBJECT_COMM, function, errhandler);
}

int mpi_win_create_errhandler(MPI_Win_errhandler_function *function, struct errhandler **errhandler)
{
    return create(OBJECT_WIN, function, errhandler);
}

int mpi_file_create_errhandler(MPI_File_errhandler_function *function,
                               struct errhandler **errhandler)
{
    return create(OBJECT_FILE, (MPI_Comm_errhandler_function *)(void *)function, errhandler);
}

int mpi_session_create_errhandler(MPI_Session_errhandler_function *function,
                                  struct errhandler **errhandler)
{
    return create(OBJECT_SESSION, function, errhandler);
}

#define DEFINE_CREATION_WITH_STATE(name, kind, function_type)                                      \
    int mpix_##name##_create_errhandler_x(function_type *function,                                 \
                                          MPIX_Destructor_function *destructor, void *state,       \
                                          struct errhandler **errhandler)                          \
    {                                                                                              \
        create(kind, (MPI_Comm_errhandler_function *)(void *)function, errhandler);                \
        (*errhandler)->state = (struct callback_state){true, state, destructor};                   \
        return MPI_SUCCESS;                                                                        \
    }

DEFINE_CREATION_WITH_STATE(comm, OBJECT_COMM, MPIX_Errhandler_function_x)
DEFINE_CREATION_WITH_STATE(file, OBJECT_FILE, MPIX_File_errhandler_function_x)
DEFINE_CREATION_WITH_STATE(session, OBJECT_SESSION, MPIX_Errhandler_function_x)
DEFINE_CREATION_WITH_STATE(win, OBJECT_WIN, MPIX_Errhandler_function_x)

int mpii_errhandler_set_cxx(struct errhandler *errhandler, MPII_Errhandler_proxy_function *proxy)
{
    errhandler->cxx_proxy = proxy;
    return MPI_SUCCESS;
}

int mpi_errhandler_free(struct errhandler **errhandler)
{
    errhandler_release(*errhandler);
    *errhandler = NULL;
    return MPI_SUCCESS;
}

int mpi_set_errhandler(struct object *object, struct errhandler *errhandler)
{
    if (errhandler->function && errhandler->serves != handle_kind(object->handle))
        return fail(MPI_ERR_ARG, "the error handler was made for another kind of object");
    lock_acquire(&attachment_lock);
    struct errhandler *old = object->errhandler;
    object->errhandler = object_retain(&errhandler->object);
    lock_release(&attachment_lock);
    errhandler_release(old);
    return MPI_SUCCESS;
}

int mpi_get_errhandler(struct object *object, struct errhandler **errhandler)
{
    *errhandler = errhandler_of(object);
    if (!*errhandler)
        *errhandler = &errors_are_fatal;
    return MPI_SUCCESS;
}

int mpi_call_errhandler(struct object *object, int errorcode)
{
    enum object_kind kind = handle_kind(object->handle);
    run_handler(kind == OBJECT_WIN       ? "MPI_Win_call_errhandler"
                : kind == OBJECT_SESSION ? "MPI_Session_call_errhandler"
                                         : "MPI_Comm_call_errhandler",
                object, errorcode);
    return MPI_SUCCESS;
}

int mpi_file_set_errhandler(struct file *file, struct errhandler *errhandler)
{
    return mpi_set_errhandler(file_or_defaults(file), errhandler);
}

int mpi_file_get_errhandler(struct file *file, struct errhandler **errhandler)
{
    return mpi_get_errhandler(file_or_defaults(file), errhandler);
}

int mpi_file_call_errhandler(struct file *fh, int errorcode)
{
    run_handler("MPI_File_call_errhandler", file_or_defaults(fh), errorcode);
    return MPI_SUCCESS;
}
