/* Error classes, codes and texts.
 *
 * A code of the library's holds its class in the low bits, and above them the serial number of the
 * failure, by which its cause is found in a ring of recent ones. The classes and codes that the
 * program adds are numbered from MPI_ERR_LASTCODE up. */
#include "mpi/error_code.h"

#include "base/array.h"
#include "base/lock.h"
#include "calls/error.h"
#include "mpi/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CLASS_BITS = 8,
    CLASS_MASK = (1 << CLASS_BITS) - 1,
    SERIAL_NUMBERS = MPI_ERR_LASTCODE >> CLASS_BITS,
    REMEMBERED_FAILURES = 64,
    VACANT = -1,
};

struct failure {
    int code;
    const char *call;
    char cause[256];
};

struct added_code {
    int error_class; /* VACANT once it has been removed. */
    char *text;
};

static struct {
    struct lock lock;
    int serial;
    struct failure recent[REMEMBERED_FAILURES];
    struct added_code *added;
    int added_count;
    size_t added_capacity;
} errors;

int error_last_used = MPI_ERR_LASTCODE;

#define CLASS(name, meaning) [MPI_##name] = meaning " (MPI_" #name ")"

static const char *const class_texts[CLASS_MASK + 1] = {
    CLASS(SUCCESS, "no error"),
    CLASS(ERR_BUFFER, "bad buffer"),
    CLASS(ERR_COUNT, "bad count"),
    CLASS(ERR_TYPE, "bad datatype"),
    CLASS(ERR_TAG, "bad tag"),
    CLASS(ERR_COMM, "bad communicator"),
    CLASS(ERR_RANK, "bad rank"),
    CLASS(ERR_ROOT, "bad root"),
    CLASS(ERR_GROUP, "bad group"),
    CLASS(ERR_OP, "bad operation"),
    CLASS(ERR_TOPOLOGY, "bad topology"),
    CLASS(ERR_DIMS, "bad dimensions"),
    CLASS(ERR_ARG, "bad argument"),
    CLASS(ERR_UNKNOWN, "unknown error"),
    CLASS(ERR_TRUNCATE, "message truncated"),
    CLASS(ERR_OTHER, "other error"),
    CLASS(ERR_INTERN, "internal error"),
    CLASS(ERR_IN_STATUS, "a status holds the error"),
    CLASS(ERR_PENDING, "request still pending"),
    CLASS(ERR_REQUEST, "bad request"),
    CLASS(ERR_ACCESS, "permission denied"),
    CLASS(ERR_AMODE, "bad access mode"),
    CLASS(ERR_BAD_FILE, "bad file name"),
    CLASS(ERR_CONVERSION, "data conversion failed"),
    CLASS(ERR_DUP_DATAREP, "data representation defined twice"),
    CLASS(ERR_FILE_EXISTS, "file exists"),
    CLASS(ERR_FILE_IN_USE, "file in use"),
    CLASS(ERR_FILE, "bad file handle"),
    CLASS(ERR_INFO, "bad info object"),
    CLASS(ERR_INFO_KEY, "bad info key"),
    CLASS(ERR_INFO_VALUE, "bad info value"),
    CLASS(ERR_INFO_NOKEY, "no such info key"),
    CLASS(ERR_IO, "input or output failed"),
    CLASS(ERR_NAME, "no such service name"),
    CLASS(ERR_NO_MEM, "out of memory"),
    CLASS(ERR_NOT_SAME, "ranks disagree on an argument"),
    CLASS(ERR_NO_SPACE, "out of space"),
    CLASS(ERR_NO_SUCH_FILE, "no such file"),
    CLASS(ERR_PORT, "bad port name"),
    CLASS(ERR_QUOTA, "quota exceeded"),
    CLASS(ERR_READ_ONLY, "file is read-only"),
    CLASS(ERR_SERVICE, "service not published"),
    CLASS(ERR_SPAWN, "processes not started"),
    CLASS(ERR_UNSUPPORTED_DATAREP, "unsupported data representation"),
    CLASS(ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(ERR_WIN, "bad window"),
    CLASS(ERR_BASE, "bad base address"),
    CLASS(ERR_LOCKTYPE, "bad lock type"),
    CLASS(ERR_KEYVAL, "bad attribute key"),
    CLASS(ERR_RMA_CONFLICT, "conflicting accesses to a window"),
    CLASS(ERR_RMA_SYNC, "wrong synchronization of a window"),
    CLASS(ERR_SIZE, "bad size"),
    CLASS(ERR_DISP, "bad displacement"),
    CLASS(ERR_ASSERT, "bad assertion"),
    CLASS(ERR_RMA_RANGE, "access outside a window"),
    CLASS(ERR_RMA_ATTACH, "memory cannot be attached"),
    CLASS(ERR_RMA_SHARED, "memory cannot be shared"),
    CLASS(ERR_RMA_FLAVOR, "wrong kind of window"),
    CLASS(T_ERR_MEMORY, "out of memory"),
    CLASS(T_ERR_NOT_INITIALIZED, "tool interface not initialized"),
    CLASS(T_ERR_CANNOT_INIT, "tool interface cannot be initialized"),
    CLASS(T_ERR_INVALID_INDEX, "bad index"),
    CLASS(T_ERR_INVALID_ITEM, "bad item"),
    CLASS(T_ERR_INVALID_HANDLE, "bad handle"),
    CLASS(T_ERR_OUT_OF_HANDLES, "out of handles"),
    CLASS(T_ERR_OUT_OF_SESSIONS, "out of sessions"),
    CLASS(T_ERR_INVALID_SESSION, "bad session"),
    CLASS(T_ERR_CVAR_SET_NOT_NOW, "variable cannot be set now"),
    CLASS(T_ERR_CVAR_SET_NEVER, "variable cannot be set"),
    CLASS(T_ERR_PVAR_NO_STARTSTOP, "variable cannot be started or stopped"),
    CLASS(T_ERR_PVAR_NO_WRITE, "variable cannot be written"),
    CLASS(T_ERR_PVAR_NO_ATOMIC, "variable cannot be read and reset at once"),
    CLASS(T_ERR_INVALID_NAME, "bad name"),
    CLASS(T_ERR_INVALID, "bad use of the tool interface"),
    CLASS(ERR_SESSION, "bad session"),
    CLASS(ERR_PROC_ABORTED, "a process has aborted"),
    CLASS(ERR_VALUE_TOO_LARGE, "value too large"),
    CLASS(T_ERR_NOT_SUPPORTED, "not supported"),
    CLASS(T_ERR_NOT_ACCESSIBLE, "not accessible now"),
    CLASS(ERR_ERRHANDLER, "bad error handler"),
    CLASS(ERR_ABI, "the Fortran ABI is set already"),
};

static struct failure *place_of(int code)
{
    return &errors.recent[((unsigned)code >> CLASS_BITS) % REMEMBERED_FAILURES];
}

int record_failure(int error_class, const char *format, ...)
{
    lock_acquire(&errors.lock);
    errors.serial = errors.serial % SERIAL_NUMBERS + 1;
    int code = errors.serial << CLASS_BITS | error_class;
    struct failure *failure = place_of(code);
    failure->code = code;
    failure->call = NULL;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->cause, sizeof failure->cause, format, arguments);
    va_end(arguments);
    lock_release(&errors.lock);
    return code;
}

void error_find_cause(int code, char cause[MPI_MAX_ERROR_STRING])
{
    lock_acquire(&errors.lock);
    const struct failure *failure = place_of(code);
    if (failure->code == code)
        stpcpy(cause, failure->cause);
    lock_release(&errors.lock);
}

void error_name_call(int code, const char *call)
{
    lock_acquire(&errors.lock);
    struct failure *failure = place_of(code);
    if (failure->code == code)
        failure->call = call;
    lock_release(&errors.lock);
}

/* This and the next need the lock. */
static struct added_code *find_added(int code)
{
    bool exists = code > MPI_ERR_LASTCODE && code - MPI_ERR_LASTCODE <= errors.added_count;
    struct added_code *added = exists ? &errors.added[code - MPI_ERR_LASTCODE - 1] : NULL;
    return added && added->error_class != VACANT ? added : NULL;
}

/* -1 if there is no such code. */
static int class_of(int code)
{
    if (code >= 0 && code < MPI_ERR_LASTCODE)
        return class_texts[code & CLASS_MASK] ? code & CLASS_MASK : -1;
    const struct added_code *added = find_added(code);
    return added ? added->error_class : code == MPI_ERR_LASTCODE ? MPI_ERR_UNKNOWN : -1;
}

int error_describe(int code, char text[MPI_MAX_ERROR_STRING])
{
    lock_acquire(&errors.lock);
    const struct added_code *added = find_added(code);
    const struct failure *failure = place_of(code);
    int error_class = class_of(code);
    if (added)
        snprintf(text, MPI_MAX_ERROR_STRING, "%s", added->text ? added->text : "");
    else if (error_class < 0)
        snprintf(text, MPI_MAX_ERROR_STRING, "unknown error code %d", code);
    else if (code == error_class || failure->code != code)
        snprintf(text, MPI_MAX_ERROR_STRING, "%s", class_texts[error_class]);
    else
        snprintf(text, MPI_MAX_ERROR_STRING, "%s%s%s: %s", failure->call ? failure->call : "",
                 failure->call ? ": " : "", class_texts[error_class], failure->cause);
    lock_release(&errors.lock);
    return (int)strlen(text);
}

int mpi_error_class(int errorcode, int *errorclass)
{
    lock_acquire(&errors.lock);
    int error_class = class_of(errorcode);
    lock_release(&errors.lock);
    if (error_class < 0)
        return fail(MPI_ERR_ARG, "%d is not an error code", errorcode);
    *errorclass = error_class;
    return MPI_SUCCESS;
}

int mpi_error_string(int errorcode, char *string, int *resultlen)
{
    int error_class;
    *resultlen = error_describe(errorcode, string);
    return mpi_error_class(errorcode, &error_class);
}

/* A class of -1 makes the new code a class of its own. */
static int add_code(int error_class)
{
    lock_acquire(&errors.lock);
    errors.added = array_make_room(errors.added, &errors.added_capacity,
                                   (size_t)++errors.added_count, sizeof *errors.added);
    int code = MPI_ERR_LASTCODE + errors.added_count;
    if (error_class < 0)
        error_last_used = error_class = code;
    errors.added[errors.added_count - 1] = (struct added_code){error_class, NULL};
    lock_release(&errors.lock);
    return code;
}

int mpi_add_error_class(int *errorclass)
{
    *errorclass = add_code(-1);
    return MPI_SUCCESS;
}

int mpi_add_error_code(int errorclass, int *errorcode)
{
    int found;
    TRY(mpi_error_class(errorclass, &found));
    if (found != errorclass)
        return fail(MPI_ERR_ARG, "%d is an error code, not a class", errorclass);
    *errorcode = add_code(errorclass);
    return MPI_SUCCESS;
}

int mpi_add_error_string(int errorcode, const char *string)
{
    if (strlen(string) >= MPI_MAX_ERROR_STRING)
        return fail(MPI_ERR_ARG, "the string is longer than MPI_MAX_ERROR_STRING allows");
    lock_acquire(&errors.lock);
    struct added_code *added = find_added(errorcode);
    if (added) {
        free(added->text);
        added->text = strdup(string);
    }
    lock_release(&errors.lock);
    return added ? MPI_SUCCESS : fail(MPI_ERR_ARG, "the program has not added code %d", errorcode);
}

/* Why the program may not remove that code or class, or NULL. This and the next need the lock. */
static const char *objection_to_removing(int code, bool is_class)
{
    const struct added_code *added = find_added(code);
    if (!added)
        return "the program has not added it";
    if (is_class != (added->error_class == code))
        return is_class ? "it is not a class" : "it is a class";
    if (added->text)
        return "it still has a string";
    for (const struct added_code *each = added + 1; each < errors.added + errors.added_count;
         each++)
        if (each->error_class == code)
            return "it still has codes";
    return NULL;
}

/* Only the highest numbers are used again, so a code is always above its class. */
static void vacate(int code)
{
    errors.added[code - MPI_ERR_LASTCODE - 1].error_class = VACANT;
    while (errors.added_count > 0 && errors.added[errors.added_count - 1].error_class == VACANT)
        errors.added_count--;
    while (error_last_used > MPI_ERR_LASTCODE && class_of(error_last_used) != error_last_used)
        error_last_used--;
}

static int remove_code(int code, bool is_class)
{
    lock_acquire(&errors.lock);
    const char *objection = objection_to_removing(code, is_class);
    if (!objection)
        vacate(code);
    lock_release(&errors.lock);
    return objection ? fail(MPI_ERR_ARG, "%d cannot be removed: %s", code, objection) : MPI_SUCCESS;
}

int mpi_remove_error_class(int errorclass)
{
    return remove_code(errorclass, true);
}

int mpi_remove_error_code(int errorcode)
{
    return remove_code(errorcode, false);
}

int mpi_remove_error_string(int errorcode)
{
    lock_acquire(&errors.lock);
    struct added_code *added = find_added(errorcode);
    bool had_text = added && added->text;
    if (had_text) {
        free(added->text);
        added->text = NULL;
    }
    lock_release(&errors.lock);
    return had_text ? MPI_SUCCESS
                    : fail(MPI_ERR_ARG, "the program has given code %d no string", errorcode);
}
