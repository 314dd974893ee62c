/* Exposed memory: blocks that a rank allocates by itself, in any size, and that other ranks reach
 * as they do symmetric memory, through a mapping or through the wire and the reflex. Any thread may
 * make these calls. */
#pragma once

#include "shm/host_group.h"

/* `alignment` is a power of two, or 0. The contents are undefined. Returns NULL with the cause if
 * there is no room. */
void *exposed_allocate(size_t bytes, size_t alignment, struct error *error);

/* Returns false unless this is a block. */
bool exposed_free(void *block);

/* Zeroes the start of a block, without committing more memory. */
void exposed_clear(void *block, size_t bytes);

/* Whether the range is exposed memory, and if so its name on the wire. */
bool exposed_find(const void *memory, size_t bytes, uint64_t *address);

/* Collective over a group on this host, which all give the range that member `root` has exposed at
 * `address`. Each of the others gets a mapping of it, for exposed_unmap. */
bool exposed_share(struct host_group *group, int root, uint64_t address, size_t bytes,
                   char **mapped, struct error *error);
void exposed_unmap(char *mapped, size_t bytes);

/* The same for whole pages, which replace those at `view`. A member that has no view, or cannot map
 * them, fails without holding up the others. */
bool exposed_place(struct host_group *group, int root, uint64_t address, size_t bytes, char *view,
                   struct error *error);

/* Replaces the pages at `view` with a second mapping of this rank's own. */
bool exposed_alias(uint64_t address, size_t bytes, char *view, struct error *error);
