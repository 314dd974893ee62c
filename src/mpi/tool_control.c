/* Control variables: the rows of the settings table. The words of a choice are an enumeration. */
#include "base/clock.h"
#include "calls/tool.h"
#include "core/engine.h"
#include "mpi/checks.h"
#include "mpi/tool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TEXT_BYTES = 1024
};

static const MPI_Datatype datatypes[] = {
    [SETTING_CHOICE] = MPI_INT,
    [SETTING_SIZE] = MPI_UNSIGNED_LONG_LONG,
    [SETTING_TIME] = MPI_DOUBLE,
    [SETTING_TEXT] = MPI_CHAR,
};

struct MPIR_T_cvar_handle_s {
    struct list link;
    int index;
};

struct MPIR_T_enum_s {
    struct list link;
    int index;
};

static struct {
    struct list handles;
    struct list enumerations;
    struct MPIR_T_enum_s *enumeration_of; /* By index. */
    /* The first tool came before the engine, which reads most settings only as it starts. */
    bool came_early;
} controls = {.handles = {&controls.handles, &controls.handles},
              .enumerations = {&controls.enumerations, &controls.enumerations}};

static bool engine_has_started(void)
{
    return engine.size > 0;
}

void controls_start(void)
{
    controls.came_early = !engine_has_started();
    controls.enumeration_of = allocate((size_t)settings_count(), sizeof *controls.enumeration_of);
    for (int i = 0; i < settings_count(); i++) {
        controls.enumeration_of[i].index = i;
        if (setting_facts(i).type == SETTING_CHOICE)
            list_append(&controls.enumerations, &controls.enumeration_of[i].link);
    }
}

void controls_stop(void)
{
    tool_lock();
    LIST_EACH (struct MPIR_T_cvar_handle_s, handle, &controls.handles, link)
        free(handle);
    list_init(&controls.handles);
    tool_unlock();
}

int mpi_t_cvar_get_num(int *num_cvar)
{
    *num_cvar = settings_count();
    return MPI_SUCCESS;
}

static const char *name_of(int index)
{
    return setting_facts(index).name;
}

int mpi_t_cvar_get_index(const char *name, int *cvar_index)
{
    return tool_find_name(name, name_of, settings_count(), cvar_index);
}

static int scope_of(struct setting_facts facts)
{
    if (facts.is_live)
        return MPI_T_SCOPE_LOCAL;
    return controls.came_early ? MPI_T_SCOPE_ALL_EQ : MPI_T_SCOPE_READONLY;
}

int mpi_t_cvar_get_info(int cvar_index, char *name, int *name_len, int *verbosity,
                        struct datatype **datatype, MPI_T_enum *enumtype, char *desc, int *desc_len,
                        int *bind, int *scope)
{
    TRY(tool_check_index(cvar_index, settings_count()));
    struct setting_facts facts = setting_facts(cvar_index);
    tool_return_text(facts.name, name, name_len);
    tool_return_text(facts.help, desc, desc_len);
    TOOL_RETURN(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    TOOL_RETURN(datatype, datatype_find(datatypes[facts.type]));
    TOOL_RETURN(enumtype, facts.type == SETTING_CHOICE ? &controls.enumeration_of[cvar_index]
                                                       : MPI_T_ENUM_NULL);
    TOOL_RETURN(bind, MPI_T_BIND_NO_OBJECT);
    TOOL_RETURN(scope, scope_of(facts));
    return MPI_SUCCESS;
}

int mpi_t_cvar_handle_alloc(int cvar_index, MPI_T_cvar_handle *handle, int *count)
{
    TRY(tool_check_index(cvar_index, settings_count()));
    *handle = allocate(1, sizeof **handle);
    (*handle)->index = cvar_index;
    *count = setting_facts(cvar_index).type == SETTING_TEXT ? TEXT_BYTES : 1;
    tool_lock();
    list_append(&controls.handles, &(*handle)->link);
    tool_unlock();
    return MPI_SUCCESS;
}

int mpi_t_cvar_handle_free(MPI_T_cvar_handle *handle)
{
    tool_lock();
    bool exists = tool_has_handle(&controls.handles, *handle);
    if (exists) {
        list_remove(&(*handle)->link);
        free(*handle);
        *handle = MPI_T_CVAR_HANDLE_NULL;
    }
    tool_unlock();
    return exists ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

static int read_setting(int index, void *value)
{
    struct settings unused_yet;
    const struct settings *settings = engine_has_started() ? &engine.settings : &unused_yet;
    if (!engine_has_started() && !setting_load(index, &unused_yet))
        return MPI_T_ERR_INVALID;
    switch (setting_facts(index).type) {
    case SETTING_CHOICE:
        *(int *)value = (int)setting_number(index, settings);
        break;
    case SETTING_SIZE:
        *(unsigned long long *)value = setting_number(index, settings);
        break;
    case SETTING_TIME:
        *(double *)value = (double)setting_number(index, settings) / SECOND_NS;
        break;
    case SETTING_TEXT:
        snprintf(value, TEXT_BYTES, "%s", setting_text(index));
        break;
    }
    return MPI_SUCCESS;
}

int mpi_t_cvar_read(MPI_T_cvar_handle handle, void *buf)
{
    tool_lock();
    int code = tool_has_handle(&controls.handles, handle) ? read_setting(handle->index, buf)
                                                          : MPI_T_ERR_INVALID_HANDLE;
    tool_unlock();
    return code;
}

/* Copies one of the words of a choice. Returns whether there are that many. */
static bool spell_choice(int index, int choice, char word[TEXT_BYTES])
{
    const char *words = setting_facts(index).accepts;
    for (int i = 0; i < choice && *words; i++) {
        words += strcspn(words, ",");
        words += strspn(words, ", ");
    }
    snprintf(word, TEXT_BYTES, "%.*s", (int)strcspn(words, ","), words);
    return choice >= 0 && *word;
}

/* Writes a value as a user would in the environment. */
static bool spell(int index, const void *value, char text[TEXT_BYTES])
{
    switch (setting_facts(index).type) {
    case SETTING_CHOICE:
        return spell_choice(index, *(const int *)value, text);
    case SETTING_SIZE:
        return snprintf(text, TEXT_BYTES, "%llu", *(const unsigned long long *)value) > 0;
    case SETTING_TIME:
        /* With no fraction, the locale does not matter. */
        return snprintf(text, TEXT_BYTES, "%.0fus",
                        *(const double *)value * SECOND_NS / MICROSECOND_NS) > 0;
    default:
        return snprintf(text, TEXT_BYTES, "%s", (const char *)value) < TEXT_BYTES;
    }
}

static int write_setting(int index, const void *value)
{
    if (engine_has_started() && !setting_facts(index).is_live)
        return MPI_T_ERR_CVAR_SET_NEVER;
    char text[TEXT_BYTES];
    if (!spell(index, value, text) || !setting_override(index, text))
        return MPI_T_ERR_INVALID;
    if (engine_has_started())
        setting_load(index, &engine.settings);
    return MPI_SUCCESS;
}

int mpi_t_cvar_write(MPI_T_cvar_handle handle, const void *buf)
{
    tool_lock();
    int code = tool_has_handle(&controls.handles, handle) ? write_setting(handle->index, buf)
                                                          : MPI_T_ERR_INVALID_HANDLE;
    tool_unlock();
    return code;
}

/* The list of enumerations is constant, so these two take no lock. */
int mpi_t_enum_get_info(MPI_T_enum enumtype, int *num, char *name, int *name_len)
{
    if (!tool_has_handle(&controls.enumerations, enumtype))
        return MPI_T_ERR_INVALID_HANDLE;
    char word[TEXT_BYTES];
    int count = 0;
    while (spell_choice(enumtype->index, count, word))
        count++;
    TOOL_RETURN(num, count);
    tool_return_text(name_of(enumtype->index), name, name_len);
    return MPI_SUCCESS;
}

int mpi_t_enum_get_item(MPI_T_enum enumtype, int indx, int *value, char *name, int *name_len)
{
    if (!tool_has_handle(&controls.enumerations, enumtype))
        return MPI_T_ERR_INVALID_HANDLE;
    char word[TEXT_BYTES];
    if (!spell_choice(enumtype->index, indx, word))
        return MPI_T_ERR_INVALID_INDEX;
    TOOL_RETURN(value, indx);
    tool_return_text(word, name, name_len);
    return MPI_SUCCESS;
}
