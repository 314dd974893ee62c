/* A file's hints. Rank 0's count, and one whose value makes no sense is ignored. */
#include "calls/file.h"
#include "coll/coll.h"
#include "mpi/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BOTH_WAYS_KEY "collective_buffering"
#define PERMISSIONS_KEY "file_perm"
#define BLANKS " \t\r\n"

enum {
    FEWEST_AGGREGATORS = 4,
    RANKS_PER_AGGREGATOR = 16,
};

/* In the order of their enums. */
static const char *const gathering_words[] = {"disable", "enable", "automatic", NULL};
static const char *const locking_words[] = {"nothing", "writes", "everything", NULL};
static const char *const truth_words[] = {"false", "true", NULL};

static const struct hint {
    const char *key;
    size_t field;
    const char *const *words; /* Without them it is a size or a count. */
    bool is_fixed_by_open;
} known_hints[] = {
    {"cb_buffer_size", offsetof(struct file_hints, buffer_bytes), NULL, false},
    {"cb_nodes", offsetof(struct file_hints, aggregators), NULL, false},
    {"striping_unit", offsetof(struct file_hints, stripe_bytes), NULL, false},
    {"romio_cb_read", offsetof(struct file_hints, gathering[false]), gathering_words, false},
    {"romio_cb_write", offsetof(struct file_hints, gathering[true]), gathering_words, false},
    {"sinew_locking", offsetof(struct file_hints, locking), locking_words, true},
};

static long *field_of(struct file_hints *hints, const struct hint *hint)
{
    return (long *)(void *)((char *)hints + hint->field);
}

/* The value without the blanks around it, which Fortran adds; or "". */
static const char *find_value(struct info *info, const char *key, char value[MPI_MAX_INFO_VAL + 1])
{
    if (!info_get(info, key, value))
        return "";
    for (size_t end = strlen(value); end > 0 && strchr(BLANKS, value[end - 1]); end--)
        value[end - 1] = '\0';
    return value + strspn(value, BLANKS);
}

/* This and the next give -1 for what they cannot read. */
static long find_word(struct info *info, const char *key, const char *const *words)
{
    char buffer[MPI_MAX_INFO_VAL + 1];
    const char *value = find_value(info, key, buffer);
    for (long i = 0; words[i]; i++)
        if (strcasecmp(value, words[i]) == 0)
            return i;
    return -1;
}

static long find_number(struct info *info, const char *key, int base, long least, long most)
{
    char buffer[MPI_MAX_INFO_VAL + 1];
    const char *value = find_value(info, key, buffer);
    char *end;
    long number = strtol(value, &end, base);
    return end != value && !*end && number >= least && number <= most ? number : -1;
}

unsigned file_hinted_permissions(struct info *info)
{
    long permissions = find_number(info, PERMISSIONS_KEY, 8, 0, 0777);
    return permissions >= 0 ? (unsigned)permissions : 0666;
}

static void take_hints(struct file *file, struct info *info, bool is_opening)
{
    struct file_hints *hints = &file->hints;
    long gathers = find_word(info, BOTH_WAYS_KEY, truth_words);
    for (size_t i = 0; i < COUNT_OF(hints->gathering) && gathers >= 0; i++)
        hints->gathering[i] = gathers ? GATHER_IF_FASTER : GATHER_NEVER;
    for (const struct hint *hint = known_hints; hint < known_hints + COUNT_OF(known_hints);
         hint++) {
        long value = hint->words ? find_word(info, hint->key, hint->words)
                                 : find_number(info, hint->key, 10, 1, (long)GIB);
        if (value >= 0 && (is_opening || !hint->is_fixed_by_open))
            *field_of(hints, hint) = value;
    }
    hints->aggregators = MIN(hints->aggregators, file->comm->size);
    coll_broadcast(file->comm->local, hints, hints, sizeof *hints, 0);
}

void file_start_hints(struct file *file, struct info *info)
{
    static const enum storage_locking usual_locking[] = {[STORAGE_LOCAL] = LOCK_WRITES,
                                                         [STORAGE_COHERENT] = LOCK_NOTHING,
                                                         [STORAGE_CACHING] = LOCK_EVERYTHING};
    bool is_local = file->storage.kind == STORAGE_LOCAL;
    file->hints = (struct file_hints){
        .buffer_bytes = is_local ? MIB : 16 * MIB,
        .stripe_bytes = is_local ? 64 * KIB : MIB,
        .aggregators = FEWEST_AGGREGATORS + file->comm->size / RANKS_PER_AGGREGATOR,
        .gathering = {GATHER_IF_FASTER, GATHER_IF_FASTER},
        .locking = usual_locking[file->storage.kind],
    };
    take_hints(file, info, true);
    file->storage.locking = (enum storage_locking)file->hints.locking;
}

int mpi_file_set_info(struct file *fh, struct info *info)
{
    file_drain(fh);
    take_hints(fh, info, false);
    return MPI_SUCCESS;
}

int mpi_file_get_info(struct file *fh, struct info **info_used)
{
    struct info *info = *info_used = info_report(NULL);
    char text[MPI_MAX_INFO_VAL];
    for (const struct hint *hint = known_hints; hint < known_hints + COUNT_OF(known_hints);
         hint++) {
        long value = *field_of(&fh->hints, hint);
        snprintf(text, sizeof text, "%ld", value);
        info_set(info, hint->key, hint->words ? hint->words[value] : text);
    }
    const long *gathering = fh->hints.gathering;
    info_set(info, BOTH_WAYS_KEY,
             truth_words[gathering[false] != GATHER_NEVER || gathering[true] != GATHER_NEVER]);
    if (strlen(fh->storage.path) < sizeof text)
        info_set(info, "filename", fh->storage.path);
    return MPI_SUCCESS;
}
