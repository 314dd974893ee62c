/* Calls a tool's callbacks with the standard ABI's levels of safety. */
#include "mpi/standard/adapters.h"

#include <pthread.h>

struct callback {
    struct listener *listener;
    void *function;
    void *user_data;
};

/* What a tool has given for one registration. A later one at the same address takes it over. */
struct listener {
    struct listener *next;
    MPI_T_event_registration registration;
    struct callback on_event[MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE + 1];
    struct callback on_free;
    MPI_T_event_dropped_cb_function *on_drops;
};

static struct listener *listener_of(MPI_T_event_registration registration)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct listener *listeners;
    pthread_mutex_lock(&lock);
    struct listener *listener = listeners;
    while (listener && listener->registration != registration)
        listener = listener->next;
    if (!listener) {
        listener = MPII_Allocate(sizeof *listener);
        listener->next = listeners;
        listener->registration = registration;
        listeners = listener;
    }
    pthread_mutex_unlock(&lock);
    return listener;
}

static void tell_event(MPI_T_event_instance event, MPI_T_event_registration registration,
                       MPI_T_cb_safety safety, void *state)
{
    const struct callback *callback = state;
    MPI_T_event_cb_function *function = callback->function;
    function(event, registration, cb_safety_out((int)safety), callback->user_data);
}

static void tell_freeing(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *state)
{
    const struct callback *callback = state;
    MPI_T_event_free_cb_function *function = callback->function;
    if (function)
        function(registration, cb_safety_out((int)safety), callback->user_data);
}

static void tell_drops(MPI_Count count, MPI_T_event_registration registration, int source,
                       MPI_T_cb_safety safety, void *state)
{
    const struct callback *callback = state;
    callback->listener->on_drops(count, registration, source, cb_safety_out((int)safety),
                                 callback->user_data);
}

int adapt_t_event_register_callback(MPI_T_event_registration event_registration,
                                    MPI_T_cb_safety cb_safety, MPI_Info info, void *user_data,
                                    MPI_T_event_cb_function *event_cb_function)
{
    struct listener *listener = listener_of(event_registration);
    struct callback *callback = NULL;
    if ((unsigned)cb_safety < COUNT_OF(listener->on_event)) {
        callback = &listener->on_event[cb_safety];
        *callback = (struct callback){listener, event_cb_function, user_data};
    }
    return NATIVE(MPI_T_event_register_callback)(event_registration, cb_safety, info, callback,
                                                 event_cb_function ? tell_event : NULL);
}

int adapt_t_event_set_dropped_handler(MPI_T_event_registration event_registration,
                                      MPI_T_event_dropped_cb_function *dropped_cb_function)
{
    if (dropped_cb_function)
        listener_of(event_registration)->on_drops = dropped_cb_function;
    return NATIVE(MPI_T_event_set_dropped_handler)(event_registration,
                                                   dropped_cb_function ? tell_drops : NULL);
}

int adapt_t_event_handle_free(MPI_T_event_registration event_registration, void *user_data,
                              MPI_T_event_free_cb_function *free_cb_function)
{
    struct listener *listener = listener_of(event_registration);
    listener->on_free = (struct callback){listener, free_cb_function, user_data};
    return NATIVE(MPI_T_event_handle_free)(event_registration, &listener->on_free, tell_freeing);
}
