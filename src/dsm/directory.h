/* The books that each rank keeps for a block, which others change only with one-sided atomics.
 *
 * The directory has an entry for each group of the rank's slice: for every rank a word of the pages
 * that it shares, and then for every rank a word of those that it has written. The notices have a
 * word for each group of the whole block: the pages that others have changed.
 *
 * A reader joins the sharers and then reads. A writer writes and then looks at the sharers. So the
 * reader gets either the new bytes or a notice. Only a sharer takes itself off the list: a writer
 * that did so would hide it from the next writer while its own notice was still on the way. */
#pragma once

#include "core/rma.h"
#include "dsm/api.h"

size_t directory_bytes(size_t slice_groups);

void directory_open(void);

/* Joins the sharers of a run of pages. Returns where their master copy is mapped; or else starts to
 * get it, on the context, and returns NULL. */
const char *directory_join(struct rma_context *context, struct group *group, uint64_t run,
                           char *destination);

/* Starts to join, so that a directory_join for those pages need not. */
void directory_join_ahead(struct group *group, uint64_t pages);

/* Only for pages that are neither present nor coming. */
void directory_leave(struct group *group, uint64_t pages);

/* Completes every call of those two. */
void directory_settle(void);

/* After the context's puts to these pages: joins their writers, and starts to get every rank's word
 * of sharers. A home that needs no copy of those may give NULL. */
void directory_record_writes(struct rma_context *context, const struct group *group, uint64_t pages,
                             uint64_t *sharers);

/* The words of sharers of a group whose home is here. */
const uint64_t *directory_own_sharers(const struct group *group);

/* The pages that other ranks share. */
uint64_t directory_shared_pages(const uint64_t *sharers);

/* Starts to send notices to the other sharers of these pages. */
void directory_notify(struct rma_context *context, const struct group *group, uint64_t pages,
                      const uint64_t *sharers);

/* Takes the block's notices that have come. */
void directory_take_notices(struct block *block, void (*take)(struct group *group, uint64_t pages));

void directory_describe(const struct group *group, unsigned page, struct sinew_dsm_page *result);
