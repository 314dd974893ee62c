/* Writes to cached pages. Before the first, a page is copied to a twin. Publishing sends the home
 * just the bytes that differ from it, so any number of ranks may write one page at once. Every call
 * needs the lock of coherence.c. */
#pragma once

#include "dsm/block.h"

/* It spends at most this much on twins. */
void writes_open(size_t bytes);

/* Makes a present page writable, and some that follow it if those before it are. */
void writes_allow(struct group *group, unsigned page);

/* Whether some of these bytes of a page have a new value that is not yet published. */
bool writes_have_changed(const struct group *group, unsigned page, const char *start, size_t bytes);

/* Sends notices for all of a group's pages, whose home is here. writes_publish completes that. */
void writes_announce(const struct group *group);

/* Returns when the homes have all that was written, and the other sharers have their notices. No
 * page is writable then. */
void writes_publish(void);
