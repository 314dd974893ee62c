/* Info objects: ordered lists of keys and values. */
#pragma once

#include "mpi/object.h"

#include <mpi.h>

struct info;

void infos_start(void);

/* A copy; of NULL, an empty one. */
struct info *info_copy(struct info *info);

/* A copy of an object's hints for the program, with the kinds of memory that it may use. */
struct info *info_report(struct info *hints);

/* Ignores NULL. */
void info_release(struct info *info);

void info_set(struct info *info, const char *key, const char *value);

/* Returns whether the key is there. `info` may be NULL. */
bool info_get(struct info *info, const char *key, char value[MPI_MAX_INFO_VAL + 1]);
