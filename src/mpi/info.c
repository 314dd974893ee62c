/* Info objects. They may be used before MPI_Init and after MPI_Finalize. */
#include "mpi/info.h"

#include "base/list.h"
#include "base/lock.h"
#include "boot/launcher.h"
#include "calls/info.h"
#include "core/engine.h"
#include "mpi/failure.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

struct entry {
    struct list link;
    char *value;
    char key[];
};

struct info {
    struct object object;
    struct list entries;
};

static struct lock entries_lock; /* Guards those of every info object. */

static struct info environment = {.entries = {&environment.entries, &environment.entries}};

static struct entry *find_entry(struct info *info, const char *key)
{
    LIST_EACH (struct entry, entry, &info->entries, link)
        if (strcmp(entry->key, key) == 0)
            return entry;
    return NULL;
}

static void remove_entry(struct entry *entry)
{
    list_remove(&entry->link);
    free(entry->value);
    free(entry);
}

static void set_entry(struct info *info, const char *key, const char *value)
{
    struct entry *entry = find_entry(info, key);
    if (!entry) {
        entry = allocate(1, sizeof *entry + strlen(key) + 1);
        memcpy(entry->key, key, strlen(key) + 1);
        list_append(&info->entries, &entry->link);
    }
    size_t length = strnlen(value, MPI_MAX_INFO_VAL);
    free(entry->value);
    entry->value = allocate_text(value, length);
}

void info_set(struct info *info, const char *key, const char *value)
{
    lock_acquire(&entries_lock);
    set_entry(info, key, value);
    lock_release(&entries_lock);
}

bool info_get(struct info *info, const char *key, char value[MPI_MAX_INFO_VAL + 1])
{
    lock_acquire(&entries_lock);
    const struct entry *entry = info ? find_entry(info, key) : NULL;
    if (entry)
        snprintf(value, MPI_MAX_INFO_VAL + 1, "%s", entry->value);
    lock_release(&entries_lock);
    return entry;
}

struct info *info_copy(struct info *info)
{
    struct info *copy = allocate(1, sizeof *copy);
    list_init(&copy->entries);
    object_register(&copy->object, OBJECT_INFO);
    if (!info)
        return copy;
    lock_acquire(&entries_lock);
    LIST_EACH (struct entry, entry, &info->entries, link)
        set_entry(copy, entry->key, entry->value);
    lock_release(&entries_lock);
    return copy;
}

struct info *info_report(struct info *hints)
{
    struct info *report = info_copy(hints);
    info_set(report, "mpi_memory_alloc_kinds", "mpi,system");
    return report;
}

void info_release(struct info *info)
{
    if (!info || !object_release(&info->object))
        return;
    LIST_EACH (struct entry, entry, &info->entries, link)
        remove_entry(entry);
    object_unregister(&info->object);
    free(info);
}

static void describe_environment(struct info *info, const char *command)
{
    char text[MPI_MAX_INFO_VAL + 1];
    info_set(info, "command", command);
    snprintf(text, sizeof text, "%d",
             engine.size > 0 ? engine.size : MAX(launcher_hints().size, 1));
    info_set(info, "maxprocs", text);
    struct utsname machine;
    if (uname(&machine) == 0) {
        info_set(info, "host", machine.nodename);
        info_set(info, "arch", machine.machine);
    }
    if (getcwd(text, sizeof text))
        info_set(info, "wdir", text);
}

void infos_start(void)
{
    object_predefine(&environment.object, MPI_INFO_ENV);
    describe_environment(&environment, program_invocation_name);
}

int mpi_info_create_env(int argc, char **argv, struct info **info)
{
    *info = info_copy(NULL);
    describe_environment(*info, argv && argc > 0 ? argv[0] : program_invocation_name);
    char words[MPI_MAX_INFO_VAL + 1];
    size_t length = 0;
    for (int i = 1; argv && i < argc && length < sizeof words; i++)
        length +=
            (size_t)snprintf(words + length, sizeof words - length, i > 1 ? " %s" : "%s", argv[i]);
    if (length > 0)
        info_set(*info, "argv", words);
    return MPI_SUCCESS;
}

int mpi_info_create(struct info **info)
{
    *info = info_copy(NULL);
    return MPI_SUCCESS;
}

int mpi_info_dup(struct info *info, struct info **newinfo)
{
    *newinfo = info_copy(info);
    return MPI_SUCCESS;
}

int mpi_info_free(struct info **info)
{
    if (*info == &environment)
        return fail(MPI_ERR_INFO, "MPI_INFO_ENV cannot be freed");
    info_release(*info);
    *info = NULL;
    return MPI_SUCCESS;
}

static int check_key(const char *key)
{
    if (*key && strlen(key) <= MPI_MAX_INFO_KEY)
        return MPI_SUCCESS;
    return fail(MPI_ERR_INFO_KEY, "a key must have 1 to %d characters", MPI_MAX_INFO_KEY);
}

int mpi_info_set(struct info *info, const char *key, const char *value)
{
    TRY(check_key(key));
    if (strlen(value) > MPI_MAX_INFO_VAL)
        return fail(MPI_ERR_INFO_VALUE, "a value may have at most %d characters", MPI_MAX_INFO_VAL);
    info_set(info, key, value);
    return MPI_SUCCESS;
}

int mpi_info_delete(struct info *info, const char *key)
{
    TRY(check_key(key));
    lock_acquire(&entries_lock);
    struct entry *entry = find_entry(info, key);
    bool was_there = entry;
    if (entry)
        remove_entry(entry);
    lock_release(&entries_lock);
    return was_there ? MPI_SUCCESS : fail(MPI_ERR_INFO_NOKEY, "the key \"%s\" is not set", key);
}

/* Copies what fits, with its terminator, in `capacity` bytes, and tells the whole length. */
static int read_value(struct info *info, const char *key, char *value, size_t capacity, int *length,
                      int *flag)
{
    TRY(check_key(key));
    char found[MPI_MAX_INFO_VAL + 1];
    *flag = info_get(info, key, found);
    if (*flag)
        *length = snprintf(value, capacity, "%s", found);
    return MPI_SUCCESS;
}

int mpi_info_get(struct info *info, const char *key, int valuelen, char *value, int *flag)
{
    int length;
    return read_value(info, key, value, (size_t)valuelen + 1, &length, flag);
}

int mpi_info_get_valuelen(struct info *info, const char *key, int *valuelen, int *flag)
{
    return read_value(info, key, NULL, 0, valuelen, flag);
}

int mpi_info_get_string(struct info *info, const char *key, int *buflen, char *value, int *flag)
{
    if (*buflen < 0 || (*buflen > 0 && !value))
        return fail(MPI_ERR_ARG, "buflen is %d, and value is %p", *buflen, (void *)value);
    TRY(read_value(info, key, value, (size_t)*buflen, buflen, flag));
    *buflen += *flag; /* The terminator. */
    return MPI_SUCCESS;
}

/* Returns the number of keys. */
static int read_key(struct info *info, int index, char *key)
{
    int count = 0;
    lock_acquire(&entries_lock);
    LIST_EACH (struct entry, entry, &info->entries, link)
        if (count++ == index)
            memcpy(key, entry->key, strlen(entry->key) + 1);
    lock_release(&entries_lock);
    return count;
}

int mpi_info_get_nkeys(struct info *info, int *nkeys)
{
    *nkeys = read_key(info, -1, NULL);
    return MPI_SUCCESS;
}

int mpi_info_get_nthkey(struct info *info, int n, char *key)
{
    int count = read_key(info, n, key);
    return n < count ? MPI_SUCCESS : fail(MPI_ERR_ARG, "n is %d, but there are %d keys", n, count);
}
