/* An outbox gathers a run of small writes from one thread, which takes no lock to add one. Whoever
 * holds the urgent lane's lock may empty it into that lane: its thread when it is full or the run
 * is over, and otherwise any round of progress. */
#pragma once

#include "udp/lane.h"

struct outbox;

/* What passes through it is entered in this ledger of the urgent lane. */
struct outbox *outbox_create(struct ledger *ledger);

/* It must be empty. */
void outbox_destroy(struct outbox *outbox);

/* Takes an atomic update or, with `update` NULL, a put of up to a word. Returns false, doing
 * nothing, if the write is not part of a run that the lane would hold back, or there is no room. */
bool outbox_add(struct outbox *outbox, int rank, uint64_t address, const void *source,
                size_t length, const struct atomic *update);

/* Passes on all that it holds. The outbox's thread calls this before any other operation. */
void outbox_empty(struct outbox *outbox);

/* Whether any outbox may hold something. */
bool outboxes_are_due(void);
void outboxes_empty(void);
