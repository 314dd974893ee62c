/* Keeps this rank's copies coherent with the masters, by release consistency, and runs the thread
 * that serves page faults. Any thread may call these. In a job on one host there are no copies, and
 * a release or an acquire is only a fence. */
#pragma once

#include "dsm/api.h"

/* Does nothing once it has succeeded. */
bool coherence_open(const char *call, struct error *error);

void coherence_attach(struct block *block);

/* Afterwards this rank has no operation on the block under way, and starts none. */
void coherence_detach(struct block *block);

/* The attached block in whose slices an address lies, or NULL. */
struct block *coherence_find(const void *address);

/* Returns when whoever acquires next will see this rank's writes, and gives the count of pages
 * written back as it then stands. */
uint64_t coherence_release(void);

/* Returns when the master copy has this rank's writes to these bytes, which lie in one page. */
void coherence_update_master(struct block *block, const void *address, size_t bytes);

/* Drops the pages that others had changed when they released. It waits for no other rank, unless
 * such a page is written here too or is on its way. */
void coherence_acquire(void);

void coherence_prefetch(struct block *block, const char *start, size_t bytes);
void coherence_describe(struct block *block, const void *address, struct sinew_dsm_page *page);
struct sinew_dsm_counters coherence_counters(void);
