/* Starting and ending the tool interface, and its categories. It is independent of MPI_Init. */
#include "mpi/tool.h"

#include "calls/tool.h"
#include "core/statistics.h"
#include "mpi/checks.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int starts;

void tool_lock(void)
{
    pthread_mutex_lock(&lock);
}

void tool_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool tool_has_handle(const struct list *handles, const void *handle)
{
    for (const struct list *link = handles->next; link != handles; link = link->next)
        if (link == handle)
            return true;
    return false;
}

void tool_return_text(const char *text, char *buffer, int *length)
{
    if (length)
        *length = snprintf(buffer, buffer ? (size_t)MAX(*length, 0) : 0, "%s", text) + 1;
}

int tool_find_name(const char *name, const char *(*name_of)(int index), int count, int *index)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(name, name_of(i)) == 0) {
            *index = i;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

int check_tools_running(void)
{
    return starts > 0 ? MPI_SUCCESS : MPI_T_ERR_NOT_INITIALIZED;
}

/* The implementation returns bare classes. Any other code comes from a binding's checks. */
int tool_error(int code)
{
    return code <= MPI_T_ERR_NOT_ACCESSIBLE ? code : MPI_T_ERR_INVALID;
}

int mpi_t_init_thread(int required, int *provided)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, controls_start);
    datatypes_start();
    starts++;
    TOOL_RETURN(provided, CLAMP(required, MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE));
    return MPI_SUCCESS;
}

int mpi_t_finalize(void)
{
    if (--starts > 0)
        return MPI_SUCCESS;
    controls_stop();
    measurements_stop();
    events_stop();
    return MPI_SUCCESS;
}

/* Each group of counters is a category too, and those come first. */
enum {
    CATEGORY_SETTINGS = COUNTER_GROUPS,
    CATEGORY_EVENTS,
    CATEGORY_ROOT,
    CATEGORIES
};

static const struct {
    const char *name;
    const char *description;
} categories[CATEGORIES] = {
    [COUNTERS_OF_UDP] = {"udp", "This rank's packets, over UDP or libfabric."},
    [COUNTERS_OF_REFLEX] = {"reflex", "What the kernel has done with packets for this rank."},
    [COUNTERS_OF_MESSAGES] = {"messages", "Sends, receives and collectives, on every path."},
    [COUNTERS_OF_OFI] = {"ofi", "The one-sided operations of libfabric's provider."},
    [CATEGORY_SETTINGS] = {"settings", "The settings that environment variables also make."},
    [CATEGORY_EVENTS] = {"events", "What happens during the program's calls."},
    [CATEGORY_ROOT] = {"sinew", "Every other category."},
};

enum member_kind {
    MEMBER_CONTROL,
    MEMBER_MEASUREMENT,
    MEMBER_EVENT,
    MEMBER_CATEGORY,
};

static int count_of_kind(enum member_kind kind)
{
    int count = CATEGORY_ROOT;
    if (kind == MEMBER_CONTROL)
        mpi_t_cvar_get_num(&count);
    else if (kind == MEMBER_MEASUREMENT)
        mpi_t_pvar_get_num(&count);
    else if (kind == MEMBER_EVENT)
        mpi_t_event_get_num(&count);
    return count;
}

static int category_of(enum member_kind kind, int index)
{
    if (kind == MEMBER_MEASUREMENT)
        return (int)statistics_counters[index].group;
    return kind == MEMBER_CONTROL ? CATEGORY_SETTINGS
           : kind == MEMBER_EVENT ? CATEGORY_EVENTS
                                  : CATEGORY_ROOT;
}

/* Returns how many members there are, and stores the first `room` of them. */
static int find_members(int category, enum member_kind kind, int room, int indices[])
{
    int found = 0;
    for (int i = 0, count = count_of_kind(kind); i < count; i++)
        if (category_of(kind, i) == category && found++ < room)
            indices[found - 1] = i;
    return found;
}

static int list_members(int category, enum member_kind kind, int room, int indices[])
{
    TRY(tool_check_index(category, CATEGORIES));
    find_members(category, kind, room, indices);
    return MPI_SUCCESS;
}

int mpi_t_category_get_num(int *num_cat)
{
    *num_cat = CATEGORIES;
    return MPI_SUCCESS;
}

static const char *category_name(int index)
{
    return categories[index].name;
}

int mpi_t_category_get_index(const char *name, int *cat_index)
{
    return tool_find_name(name, category_name, CATEGORIES, cat_index);
}

int mpi_t_category_get_info(int cat_index, char *name, int *name_len, char *desc, int *desc_len,
                            int *num_cvars, int *num_pvars, int *num_categories)
{
    TRY(tool_check_index(cat_index, CATEGORIES));
    tool_return_text(categories[cat_index].name, name, name_len);
    tool_return_text(categories[cat_index].description, desc, desc_len);
    TOOL_RETURN(num_cvars, find_members(cat_index, MEMBER_CONTROL, 0, NULL));
    TOOL_RETURN(num_pvars, find_members(cat_index, MEMBER_MEASUREMENT, 0, NULL));
    TOOL_RETURN(num_categories, find_members(cat_index, MEMBER_CATEGORY, 0, NULL));
    return MPI_SUCCESS;
}

int mpi_t_category_get_num_events(int cat_index, int *num_events)
{
    TRY(tool_check_index(cat_index, CATEGORIES));
    *num_events = find_members(cat_index, MEMBER_EVENT, 0, NULL);
    return MPI_SUCCESS;
}

int mpi_t_category_get_cvars(int cat_index, int len, int indices[])
{
    return list_members(cat_index, MEMBER_CONTROL, len, indices);
}

int mpi_t_category_get_pvars(int cat_index, int len, int indices[])
{
    return list_members(cat_index, MEMBER_MEASUREMENT, len, indices);
}

int mpi_t_category_get_events(int cat_index, int len, int indices[])
{
    return list_members(cat_index, MEMBER_EVENT, len, indices);
}

int mpi_t_category_get_categories(int cat_index, int len, int indices[])
{
    return list_members(cat_index, MEMBER_CATEGORY, len, indices);
}

/* The categories are fixed. */
int mpi_t_category_changed(int *update_number)
{
    *update_number = 0;
    return MPI_SUCCESS;
}
