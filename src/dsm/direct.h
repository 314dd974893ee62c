/* Direct groups. A rank's own pages go through its cache like any others, which is how it learns of
 * its writes: userfaultfd cannot watch the reflex's memory. Where that would be wasted work it maps
 * the master copy itself. Such a group costs no faults and no room in the cache, but all of it
 * counts as written at every release. Every call needs the lock of coherence.c. */
#pragma once

#include "dsm/block.h"

/* On a fault: makes the group direct, if that should pay. */
void direct_consider(struct group *group, unsigned page, bool is_write);

/* Announces every direct group, and hands back to the cache those that others should be able to
 * keep. Not for the thread that serves faults. */
void direct_release(void);

void direct_forget_block(const struct block *block);
