/* The hosts that a batch system has given to the job script that this process runs in. */
#pragma once

#include "cli/hosts.h"

bool allocation_is_slurms(void);

/* Leaves the list empty if there are none. */
bool allocation_read(struct host_list *list, struct error *error);

/* Reads Slurm's forms: `nodes` such as "n[01-03,7],gpu1", and `counts` such as "4(x3),2,8". Counts
 * that are NULL, or that do not fit the nodes, leave one slot on each. */
bool allocation_parse_nodes(struct host_list *list, const char *nodes, struct error *error);
bool allocation_parse_counts(struct host_list *list, const char *counts);
