/* Open MPI's rankfile, which gives each rank a host and cores: rank N=HOST [slot=CORES] */
#pragma once

#include "cli/hosts.h"

/* A zeroed one is empty. */
struct rankfile {
    struct rankfile_entry *entries; /* By rank. */
    int count;                      /* One more than the highest rank. */
};

/* Free it whether or not this succeeds. */
bool rankfile_read(struct rankfile *file, const char *path, struct error *error);

/* +nK in the file stands for the Kth of `hosts`, which also give the user. `cores` may become NULL.
 * The texts last as long as the file and the hosts. */
bool rankfile_find(const struct rankfile *file, int rank, const struct host_list *hosts,
                   struct host *host, const char **cores, struct error *error);

void rankfile_free(struct rankfile *file);
