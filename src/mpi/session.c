/* Sessions, and their process sets. All of them share the one engine. */
#include "mpi/session.h"

#include "calls/error.h"
#include "calls/session.h"
#include "core/engine.h"
#include "mpi/buffered.h"
#include "mpi/checks.h"
#include "mpi/info.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum process_set {
    SET_WORLD,
    SET_SELF,
    SETS
};

static const char *const set_names[SETS] = {"mpi://WORLD", "mpi://SELF"};

static const char level_key[] = "thread_level";

static const struct {
    int level;
    const char *name;
} levels[] = {
    {MPI_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
    {MPI_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
    {MPI_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
    {MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"},
};

static int read_level(struct info *info, int *level)
{
    char value[MPI_MAX_INFO_VAL + 1];
    *level = MPI_THREAD_MULTIPLE;
    if (!info_get(info, level_key, value))
        return MPI_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        *level = levels[i].level;
        if (strcasecmp(value, levels[i].name) == 0)
            return MPI_SUCCESS;
    }
    return fail(MPI_ERR_INFO_VALUE, "%s is \"%.60s\"; it takes a name such as MPI_THREAD_MULTIPLE",
                level_key, value);
}

int mpi_session_init(struct info *info, struct errhandler *errhandler, struct session **session)
{
    int level;
    TRY(read_level(info, &level));
    struct session *made = *session = allocate(1, sizeof *made);
    object_register(&made->object, OBJECT_SESSION);
    made->thread_level = library_open_session(level);
    int code = mpi_set_errhandler(&made->object, errhandler);
    if (code != MPI_SUCCESS)
        mpi_session_finalize(session);
    return code;
}

int mpi_session_finalize(struct session **session)
{
    buffer_forget(&(*session)->object);
    object_unregister(&(*session)->object);
    free(*session);
    *session = NULL;
    library_close_session();
    return MPI_SUCCESS;
}

int mpi_session_get_info(struct session *session, struct info **info_used)
{
    *info_used = info_report(NULL);
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (levels[i].level == session->thread_level)
            info_set(*info_used, level_key, levels[i].name);
    return MPI_SUCCESS;
}

int mpi_session_get_num_psets(int *npset_names)
{
    *npset_names = SETS;
    return MPI_SUCCESS;
}

int mpi_session_get_nth_pset(int n, int *pset_len, char *pset_name)
{
    if (n < 0 || n >= SETS)
        return fail(MPI_ERR_ARG, "n is %d, but the process sets are 0 to %d", n, SETS - 1);
    TRY(check_natural("pset_len", *pset_len, MPI_ERR_ARG));
    TRY(check_array("pset_name", pset_name, *pset_len));
    *pset_len = snprintf(pset_name, (size_t)*pset_len, "%s", set_names[n]) + 1;
    return MPI_SUCCESS;
}

static int find_set(const char *name, enum process_set *set)
{
    for (*set = 0; *set < SETS; ++*set)
        if (strcasecmp(name, set_names[*set]) == 0)
            return MPI_SUCCESS;
    return fail(MPI_ERR_ARG, "\"%.60s\" is no process set; there are %s and %s", name,
                set_names[SET_WORLD], set_names[SET_SELF]);
}

int mpi_session_get_pset_info(const char *pset_name, struct info **info)
{
    enum process_set set;
    TRY(find_set(pset_name, &set));
    char size[16];
    snprintf(size, sizeof size, "%d", set == SET_WORLD ? engine.size : 1);
    *info = info_copy(NULL);
    info_set(*info, "mpi_size", size);
    return MPI_SUCCESS;
}

int mpi_group_from_session_pset(struct session *session, const char *pset_name,
                                struct group **newgroup)
{
    enum process_set set;
    TRY(find_set(pset_name, &set));
    int handle = session->object.handle;
    *newgroup = set == SET_WORLD ? group_of_job(handle) : group_new_in(handle, &engine.rank, 1);
    return MPI_SUCCESS;
}
