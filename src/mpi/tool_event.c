/* Events, their one source, and the callbacks that tools register for them. */
#include "mpi/tool_event.h"

#include "base/clock.h"
#include "calls/tool.h"
#include "mpi/checks.h"
#include "mpi/info.h"
#include "mpi/tool.h"

#include <stdlib.h>
#include <string.h>

enum {
    SOURCES = 1,
    SAFETY_LEVELS = MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE + 1
};

static const struct {
    const char *name;
    const char *description;
} types[EVENT_TYPES] = {
    [EVENT_COMMUNICATOR_CREATED] = {"communicator_created",
                                    "A communicator has been made, by the program or for a window "
                                    "or file: its handle as an int, its size, and this rank."},
    [EVENT_COMMUNICATOR_DESTROYED] = {"communicator_destroyed",
                                      "A freed communicator's last use has ended: its handle as an "
                                      "int, its size, and this rank."},
    [EVENT_ERROR_RAISED] = {"error_raised",
                            "An error handler is about to run: the error code, its class, and the "
                            "handle of the handler's object as an int, or 0."},
};

struct MPIR_T_event_instance_s {
    const int *elements;
    uint64_t time_ns;
};

struct callback {
    MPI_T_event_cb_function *function;
    void *user_data;
};

struct MPIR_T_event_registration_s {
    struct list link;
    uint64_t serial;
    enum event_type type;
    int references; /* The tool's, and one for each callback that is running. */
    struct callback callbacks[SAFETY_LEVELS];
    MPI_T_event_dropped_cb_function *on_drops;
    MPI_Count drops; /* Since on_drops last heard. */
    MPI_T_event_free_cb_function *on_free;
    void *free_data;
};

static struct {
    struct list all; /* In order of serial. */
    _Atomic uint64_t last_serial;
} registrations = {.all = {&registrations.all, &registrations.all}};

/* A callback runs inside a call, and perhaps in several threads at once. */
static MPI_T_cb_safety required_safety(void)
{
    return mpi_library.is_threaded ? MPI_T_CB_REQUIRE_THREAD_SAFE : MPI_T_CB_REQUIRE_MPI_RESTRICTED;
}

/* The least demanding one that is safe enough. Needs the lock. */
static struct callback choose_callback(MPI_T_event_registration registration)
{
    int level = (int)required_safety();
    while (level < SAFETY_LEVELS - 1 && !registration->callbacks[level].function)
        level++;
    return registration->callbacks[level];
}

/* This and the next two need the lock, and release it around a callback. */
static void report_drops(MPI_T_event_registration registration, void *user_data)
{
    MPI_T_event_dropped_cb_function *on_drops = registration->on_drops;
    MPI_Count drops = registration->drops;
    registration->drops = 0;
    if (!on_drops || drops == 0)
        return;
    tool_unlock();
    on_drops(drops, registration, 0, required_safety(), user_data);
    tool_lock();
}

static void release(MPI_T_event_registration registration)
{
    if (--registration->references > 0)
        return;
    report_drops(registration, registration->free_data);
    tool_unlock();
    if (registration->on_free)
        registration->on_free(registration, required_safety(), registration->free_data);
    free(registration);
    tool_lock();
}

static void deliver(MPI_T_event_registration registration, MPI_T_event_instance instance)
{
    struct callback callback = choose_callback(registration);
    if (!callback.function) {
        registration->drops++;
        return;
    }
    registration->references++;
    report_drops(registration, callback.user_data);
    tool_unlock();
    callback.function(instance, registration, required_safety(), callback.user_data);
    tool_lock();
    release(registration);
}

static MPI_T_event_registration next_listener(enum event_type type, uint64_t after_serial)
{
    LIST_EACH (struct MPIR_T_event_registration_s, registration, &registrations.all, link)
        if (registration->type == type && registration->serial > after_serial)
            return registration;
    return NULL;
}

/* Callbacks may change the list, so it is searched again after each. */
void event_raise(enum event_type type, const int elements[EVENT_ELEMENTS])
{
    if (registrations.last_serial == 0)
        return;
    struct MPIR_T_event_instance_s instance = {elements, clock_now_ns()};
    tool_lock();
    uint64_t serial = 0;
    for (MPI_T_event_registration registration; (registration = next_listener(type, serial));) {
        serial = registration->serial;
        deliver(registration, &instance);
    }
    tool_unlock();
}

void events_stop(void)
{
    tool_lock();
    for (MPI_T_event_registration registration;
         (registration =
              LIST_FIRST_OF(&registrations.all, struct MPIR_T_event_registration_s, link));) {
        list_remove(&registration->link);
        registration->on_drops = NULL;
        release(registration);
    }
    tool_unlock();
}

int mpi_t_source_get_num(int *num_sources)
{
    *num_sources = SOURCES;
    return MPI_SUCCESS;
}

int mpi_t_source_get_info(int source_index, char *name, int *name_len, char *desc, int *desc_len,
                          MPI_T_source_order *ordering, MPI_Count *ticks_per_second,
                          MPI_Count *max_ticks, struct info **info)
{
    TRY(tool_check_index(source_index, SOURCES));
    tool_return_text("calls", name, name_len);
    tool_return_text("The program's calls, timed by the clock of MPI_Wtime.", desc, desc_len);
    TOOL_RETURN(ordering, MPI_T_SOURCE_UNORDERED); /* Threads may overtake each other. */
    TOOL_RETURN(ticks_per_second, SECOND_NS);
    TOOL_RETURN(max_ticks, INT64_MAX);
    TOOL_RETURN(info, info_copy(NULL));
    return MPI_SUCCESS;
}

int mpi_t_source_get_timestamp(int source_index, MPI_Count *timestamp)
{
    TRY(tool_check_index(source_index, SOURCES));
    *timestamp = (MPI_Count)clock_now_ns();
    return MPI_SUCCESS;
}

int mpi_t_event_get_num(int *num_events)
{
    *num_events = EVENT_TYPES;
    return MPI_SUCCESS;
}

static const char *name_of(int index)
{
    return types[index].name;
}

int mpi_t_event_get_index(const char *name, int *event_index)
{
    return tool_find_name(name, name_of, EVENT_TYPES, event_index);
}

int mpi_t_event_get_info(int event_index, char *name, int *name_len, int *verbosity,
                         MPI_Datatype array_of_datatypes[], MPI_Aint array_of_displacements[],
                         int *num_elements, MPI_T_enum *enumtype, struct info **info, char *desc,
                         int *desc_len, int *bind)
{
    TRY(tool_check_index(event_index, EVENT_TYPES));
    tool_return_text(types[event_index].name, name, name_len);
    tool_return_text(types[event_index].description, desc, desc_len);
    for (int i = 0; num_elements && i < MIN(*num_elements, EVENT_ELEMENTS); i++) {
        if (array_of_datatypes)
            array_of_datatypes[i] = MPI_INT;
        if (array_of_displacements)
            array_of_displacements[i] = i * (MPI_Aint)sizeof(int);
    }
    TOOL_RETURN(num_elements, EVENT_ELEMENTS);
    TOOL_RETURN(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    TOOL_RETURN(enumtype, MPI_T_ENUM_NULL);
    TOOL_RETURN(info, info_copy(NULL));
    TOOL_RETURN(bind, MPI_T_BIND_NO_OBJECT);
    return MPI_SUCCESS;
}

int mpi_t_event_handle_alloc(int event_index, MPI_T_event_registration *event_registration)
{
    TRY(tool_check_index(event_index, EVENT_TYPES));
    MPI_T_event_registration registration = allocate(1, sizeof *registration);
    registration->type = (enum event_type)event_index;
    registration->references = 1;
    tool_lock();
    registration->serial = ++registrations.last_serial;
    list_append(&registrations.all, &registration->link);
    tool_unlock();
    *event_registration = registration;
    return MPI_SUCCESS;
}

/* Takes the lock, unless it fails. */
static int lock_registration(MPI_T_event_registration registration)
{
    tool_lock();
    if (tool_has_handle(&registrations.all, registration))
        return MPI_SUCCESS;
    tool_unlock();
    return MPI_T_ERR_INVALID_HANDLE;
}

static int check_safety(MPI_T_cb_safety safety)
{
    return (unsigned)safety < SAFETY_LEVELS ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

int mpi_t_event_handle_free(MPI_T_event_registration event_registration, void *user_data,
                            MPI_T_event_free_cb_function free_cb_function)
{
    TRY(lock_registration(event_registration));
    list_remove(&event_registration->link);
    event_registration->on_free = free_cb_function;
    event_registration->free_data = user_data;
    release(event_registration);
    tool_unlock();
    return MPI_SUCCESS;
}

int mpi_t_event_register_callback(MPI_T_event_registration event_registration,
                                  MPI_T_cb_safety cb_safety, void *user_data,
                                  MPI_T_event_cb_function event_cb_function)
{
    TRY(check_safety(cb_safety));
    TRY(lock_registration(event_registration));
    event_registration->callbacks[cb_safety] = (struct callback){event_cb_function, user_data};
    tool_unlock();
    return MPI_SUCCESS;
}

int mpi_t_event_set_dropped_handler(MPI_T_event_registration event_registration,
                                    MPI_T_event_dropped_cb_function dropped_cb_function)
{
    TRY(lock_registration(event_registration));
    event_registration->on_drops = dropped_cb_function;
    tool_unlock();
    return MPI_SUCCESS;
}

/* No hint is known, so none is kept. */
int mpi_t_event_handle_set_info(MPI_T_event_registration event_registration)
{
    TRY(lock_registration(event_registration));
    tool_unlock();
    return MPI_SUCCESS;
}

int mpi_t_event_handle_get_info(MPI_T_event_registration event_registration,
                                struct info **info_used)
{
    TRY(mpi_t_event_handle_set_info(event_registration));
    *info_used = info_copy(NULL);
    return MPI_SUCCESS;
}

int mpi_t_event_callback_set_info(MPI_T_event_registration event_registration,
                                  MPI_T_cb_safety cb_safety)
{
    TRY(check_safety(cb_safety));
    return mpi_t_event_handle_set_info(event_registration);
}

int mpi_t_event_callback_get_info(MPI_T_event_registration event_registration,
                                  MPI_T_cb_safety cb_safety, struct info **info_used)
{
    TRY(check_safety(cb_safety));
    return mpi_t_event_handle_get_info(event_registration, info_used);
}

static int check_instance(MPI_T_event_instance instance)
{
    return instance ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

int mpi_t_event_read(MPI_T_event_instance event_instance, int element_index, void *buffer)
{
    TRY(check_instance(event_instance));
    TRY(tool_check_index(element_index, EVENT_ELEMENTS));
    memcpy(buffer, &event_instance->elements[element_index], sizeof(int));
    return MPI_SUCCESS;
}

int mpi_t_event_copy(MPI_T_event_instance event_instance, void *buffer)
{
    TRY(check_instance(event_instance));
    memcpy(buffer, event_instance->elements, EVENT_ELEMENTS * sizeof(int));
    return MPI_SUCCESS;
}

int mpi_t_event_get_timestamp(MPI_T_event_instance event_instance, MPI_Count *event_timestamp)
{
    TRY(check_instance(event_instance));
    *event_timestamp = (MPI_Count)event_instance->time_ns;
    return MPI_SUCCESS;
}

int mpi_t_event_get_source(MPI_T_event_instance event_instance, int *source_index)
{
    TRY(check_instance(event_instance));
    *source_index = 0;
    return MPI_SUCCESS;
}
