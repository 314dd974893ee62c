/* How a call fails. The implementation returns fail(...), and the binding raises that code, which
 * runs an error handler. */
#pragma once

#include "base/error.h"
#include "mpi/object.h"

#include <mpi.h>

/* Returns an error code of that class. MPI_Error_string gives its cause, until many more calls have
 * failed. It is a macro so that the compiler knows that the code is not MPI_SUCCESS. */
#define fail(error_class, ...) known_failure(record_failure(error_class, __VA_ARGS__))

PRINTF_LIKE(2) COLD int record_failure(int error_class, const char *format, ...);

ALWAYS_INLINE int known_failure(int code)
{
    if (code == MPI_SUCCESS)
        __builtin_unreachable();
    return code;
}

/* Returns from the calling function if the expression is an error code. */
#define TRY(expression)                                                                            \
    do {                                                                                           \
        int failure_ = (expression);                                                               \
        if (UNLIKELY(failure_ != MPI_SUCCESS))                                                     \
            return failure_;                                                                       \
    } while (0)

/* A failure goes to the handler of the call's communicator or window. In a call that has neither,
 * such as MPI_Wait, this names one for the failure that the calling thread is about to return. */
void blame(const struct object *culprit);

/* The same for a file that the failing call is about to free. */
void blame_departing(struct object *culprit);

COLD int raise_error(const char *call, int culprit_handle, int code);
COLD int raise_unsupported(const char *call, int culprit_handle);

/* A new reference to the object's error handler, or NULL. */
struct errhandler *errhandler_of(struct object *object);

/* Ignores NULL. */
void errhandler_release(struct errhandler *errhandler);
