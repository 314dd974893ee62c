/* Performance variables: the rows of the counters' table. The engine counts all the time, so a
 * handle only remembers where it started, and tools do not disturb each other. */
#include "calls/tool.h"
#include "core/statistics.h"
#include "mpi/checks.h"
#include "mpi/tool.h"

#include <stdlib.h>
#include <string.h>

struct MPIR_T_pvar_session_s {
    struct list link;
    struct list handles;
};

struct MPIR_T_pvar_handle_s {
    struct list link;
    const struct counter *counter;
    bool is_running;
    uint64_t banked; /* Its value when it was last started, stopped or written. */
    uint64_t mark;   /* The counter's, then. */
};

static struct MPIR_T_pvar_handle_s all_handles;
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = &all_handles;

static struct list sessions = {&sessions, &sessions};

static int class_of(const struct counter *counter)
{
    if (counter->is_level)
        return MPI_T_PVAR_CLASS_LEVEL;
    return strstr(counter->name, "bytes") ? MPI_T_PVAR_CLASS_AGGREGATE : MPI_T_PVAR_CLASS_COUNTER;
}

int mpi_t_pvar_get_num(int *num_pvar)
{
    *num_pvar = statistics_counter_count;
    return MPI_SUCCESS;
}

static const char *name_of(int index)
{
    return statistics_counters[index].name;
}

int mpi_t_pvar_get_index(const char *name, int var_class, int *pvar_index)
{
    int index = 0;
    TRY(tool_find_name(name, name_of, statistics_counter_count, &index));
    if (class_of(&statistics_counters[index]) != var_class)
        return MPI_T_ERR_INVALID_NAME;
    *pvar_index = index;
    return MPI_SUCCESS;
}

int mpi_t_pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
                        struct datatype **datatype, MPI_T_enum *enumtype, char *desc, int *desc_len,
                        int *bind, int *readonly, int *continuous, int *atomic)
{
    TRY(tool_check_index(pvar_index, statistics_counter_count));
    const struct counter *counter = &statistics_counters[pvar_index];
    tool_return_text(counter->name, name, name_len);
    tool_return_text(counter->help, desc, desc_len);
    TOOL_RETURN(verbosity, counter->group == COUNTERS_OF_MESSAGES ? MPI_T_VERBOSITY_USER_BASIC
                                                                  : MPI_T_VERBOSITY_TUNER_BASIC);
    TOOL_RETURN(var_class, class_of(counter));
    TOOL_RETURN(datatype, datatype_find(MPI_UNSIGNED_LONG_LONG));
    TOOL_RETURN(enumtype, MPI_T_ENUM_NULL);
    TOOL_RETURN(bind, MPI_T_BIND_NO_OBJECT);
    TOOL_RETURN(readonly, counter->is_level);
    TOOL_RETURN(continuous, counter->is_level);
    TOOL_RETURN(atomic, !counter->is_level);
    return MPI_SUCCESS;
}

int mpi_t_pvar_session_create(MPI_T_pvar_session *session)
{
    *session = allocate(1, sizeof **session);
    list_init(&(*session)->handles);
    tool_lock();
    list_append(&sessions, &(*session)->link);
    tool_unlock();
    return MPI_SUCCESS;
}

static void destroy_session(MPI_T_pvar_session session)
{
    LIST_EACH (struct MPIR_T_pvar_handle_s, handle, &session->handles, link)
        free(handle);
    list_remove(&session->link);
    free(session);
}

void measurements_stop(void)
{
    tool_lock();
    LIST_EACH (struct MPIR_T_pvar_session_s, session, &sessions, link)
        destroy_session(session);
    tool_unlock();
}

static int check_session(MPI_T_pvar_session session)
{
    return tool_has_handle(&sessions, session) ? MPI_SUCCESS : MPI_T_ERR_INVALID_SESSION;
}

static int check_session_and_handle(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    TRY(check_session(session));
    return tool_has_handle(&session->handles, handle) ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

int mpi_t_pvar_session_free(MPI_T_pvar_session *session)
{
    tool_lock();
    int code = check_session(*session);
    if (code == MPI_SUCCESS) {
        destroy_session(*session);
        *session = MPI_T_PVAR_SESSION_NULL;
    }
    tool_unlock();
    return code;
}

int mpi_t_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, MPI_T_pvar_handle *handle,
                            int *count)
{
    TRY(tool_check_index(pvar_index, statistics_counter_count));
    tool_lock();
    int code = check_session(session);
    if (code == MPI_SUCCESS) {
        *handle = allocate(1, sizeof **handle);
        (*handle)->counter = &statistics_counters[pvar_index];
        (*handle)->is_running = (*handle)->counter->is_level;
        list_append(&session->handles, &(*handle)->link);
        *count = 1;
    }
    tool_unlock();
    return code;
}

int mpi_t_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle)
{
    tool_lock();
    int code = check_session_and_handle(session, *handle);
    if (code == MPI_SUCCESS) {
        list_remove(&(*handle)->link);
        free(*handle);
        *handle = MPI_T_PVAR_HANDLE_NULL;
    }
    tool_unlock();
    return code;
}

/* What a call does to a handle, in this order. */
struct action {
    int refusal; /* What it returns for a level, if that is an error. */
    bool takes_all_handles;
    unsigned long long *read;
    const unsigned long long *write;
    bool starts;
    bool stops;
};

static int act(MPI_T_pvar_handle handle, const struct action *action)
{
    if (handle->counter->is_level)
        TRY(action->refusal);
    uint64_t now = statistics_read(handle->counter);
    if (handle->is_running)
        handle->banked += now - handle->mark;
    handle->mark = now;
    TOOL_RETURN(action->read, handle->banked);
    if (action->write)
        handle->banked = *action->write;
    handle->is_running = (handle->is_running || action->starts) && !action->stops;
    return MPI_SUCCESS;
}

/* With all handles, those that refuse are passed over. */
static int act_on_all(MPI_T_pvar_session session, const struct action *action)
{
    TRY(check_session(session));
    LIST_EACH (struct MPIR_T_pvar_handle_s, handle, &session->handles, link)
        act(handle, action);
    return MPI_SUCCESS;
}

static int act_on_one(MPI_T_pvar_session session, MPI_T_pvar_handle handle,
                      const struct action *action)
{
    TRY(check_session_and_handle(session, handle));
    return act(handle, action);
}

static int perform(MPI_T_pvar_session session, MPI_T_pvar_handle handle, struct action action)
{
    tool_lock();
    int code = action.takes_all_handles && handle == MPI_T_PVAR_ALL_HANDLES
                   ? act_on_all(session, &action)
                   : act_on_one(session, handle, &action);
    tool_unlock();
    return code;
}

static const unsigned long long zero;

int mpi_t_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return perform(session, handle,
                   (struct action){.refusal = MPI_T_ERR_PVAR_NO_STARTSTOP,
                                   .takes_all_handles = true,
                                   .starts = true});
}

int mpi_t_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return perform(session, handle,
                   (struct action){.refusal = MPI_T_ERR_PVAR_NO_STARTSTOP,
                                   .takes_all_handles = true,
                                   .stops = true});
}

int mpi_t_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return perform(session, handle,
                   (struct action){.refusal = MPI_T_ERR_PVAR_NO_WRITE,
                                   .takes_all_handles = true,
                                   .write = &zero});
}

int mpi_t_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    return perform(session, handle, (struct action){.read = buf});
}

int mpi_t_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf)
{
    return perform(session, handle,
                   (struct action){.refusal = MPI_T_ERR_PVAR_NO_WRITE, .write = buf});
}

int mpi_t_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    return perform(
        session, handle,
        (struct action){.refusal = MPI_T_ERR_PVAR_NO_WRITE, .read = buf, .write = &zero});
}
