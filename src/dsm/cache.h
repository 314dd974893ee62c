/* The copies of pages that this rank has at their shared addresses: fetching them, reading ahead,
 * and evicting. Every call needs the lock of coherence.c. */
#pragma once

#include "dsm/block.h"

/* It spends at most this much on pages and on buffers for them. */
void cache_open(size_t bytes);

size_t cache_capacity_pages(void);

/* Starts to fetch those of the pages that are neither present nor coming. */
void cache_request(struct group *group, uint64_t pages);

/* Requests what follows a page, if what precedes it is present. */
void cache_read_ahead(struct group *group, unsigned page);

/* Returns when the page is present, and in a long scan some that follow it. */
void cache_bring(struct group *group, unsigned page);

/* Afterwards none of the pages is present or coming. What was written to them is published. */
void cache_drop(struct group *group, uint64_t pages);
void cache_drop_block(const struct block *block);
