/* Matching messages with receives, by MPI's rules, at a cost that does not depend on how many
 * unrelated ones are waiting. It holds no lock, and allocates only to grow its tables.
 *
 * A receive has one of four patterns, by which wildcards it uses. It waits in a queue for exactly
 * its own key, and a message looks in the four queues that could want it. A message that must wait
 * joins the four queues in which a receive could look. Patterns not in use are skipped.
 *
 * Most messages are for the oldest receive. So receives first wait in a plain line, and go to their
 * queues only when a message passes them by. */
#pragma once

#include "base/list.h"

#include <stdint.h>

/* As a receive's rank or tag. A message's own are never negative. */
#define MATCH_ANY (-1)

#define MATCH_PATTERNS 4
#define MATCH_CONTEXT_CLASSES 64

struct match_key {
    uint64_t context;
    int32_t rank;
    int32_t tag;
};

/* A place in the queue for one key. The oldest of a queue stands for it in a hash bucket. */
struct match_link {
    struct match_key key;
    struct list queue; /* Circular, with no separate head. */
    struct match_link *next_in_bucket;
};

struct match_table {
    struct match_link **buckets;
    unsigned shift; /* Turns a 64-bit hash into a bucket. */
    size_t queues;
};

struct match_receive {
    struct match_link link;
    uint64_t order; /* Of posting. 0 unless it is posted. */
};

struct match_message {
    struct match_link links[MATCH_PATTERNS]; /* The first has the message's own key. */
    struct list arrival;
};

struct matcher {
    struct match_table receives;
    size_t queued[MATCH_PATTERNS];
    size_t queued_by_context[MATCH_CONTEXT_CLASSES];
    uint64_t last_queued_order;
    struct list line; /* Receives that are newer than all in the table. */
    uint64_t last_order;

    struct match_table messages;
    struct list arrivals;
    unsigned indexed; /* A bit for each pattern by which a message has ever been sought. */
};

static inline unsigned match_context_class(struct match_key key)
{
    return (unsigned)(key.context * UINT64_C(0x9e3779b97f4a7c15) >> 58);
}

void matcher_init(struct matcher *matcher);

/* Frees the tables, not what is in them. */
void matcher_destroy(struct matcher *matcher);

ALWAYS_INLINE void match_add_receive(struct matcher *matcher, struct match_receive *receive,
                                     struct match_key key)
{
    receive->link.key = key;
    receive->order = ++matcher->last_order;
    list_append(&matcher->line, &receive->link.queue);
}

void match_remove_receive(struct matcher *matcher, struct match_receive *receive);

/* Removes and returns the oldest receive that accepts a message with this key, or NULL. */
struct match_receive *match_take_receive(struct matcher *matcher, struct match_key key);

/* Removes and returns the first receive in line, if it accepts the key. */
ALWAYS_INLINE struct match_receive *match_take_first_in_line(struct matcher *matcher,
                                                             struct match_key key)
{
    if (list_is_empty(&matcher->line))
        return NULL;
    struct match_receive *first =
        CONTAINER_OF(matcher->line.next, struct match_receive, link.queue);
    struct match_key wanted = first->link.key;
    if (wanted.context != key.context || (wanted.rank != key.rank && wanted.rank != MATCH_ANY) ||
        (wanted.tag != key.tag && wanted.tag != MATCH_ANY))
        return NULL;
    list_remove(&first->link.queue);
    first->order = 0;
    return first;
}

/* A quick match_take_receive, which may give NULL unless the context's oldest receive is first in
 * line. */
ALWAYS_INLINE struct match_receive *match_take_oldest_receive(struct matcher *matcher,
                                                              struct match_key key)
{
    return matcher->queued_by_context[match_context_class(key)] == 0
               ? match_take_first_in_line(matcher, key)
               : NULL;
}

size_t match_count_receives(const struct matcher *matcher);

void match_add_message(struct matcher *matcher, struct match_message *message,
                       struct match_key key);
void match_remove_message(struct matcher *matcher, struct match_message *message);

/* The oldest message that a receive with this key accepts, or NULL. */
struct match_message *match_find_message(struct matcher *matcher, struct match_key key);

/* The next message with the very same key, or NULL. */
struct match_message *match_next_message(struct matcher *matcher, struct match_message *message);

static inline bool match_has_receives(const struct matcher *matcher)
{
    return !list_is_empty(&matcher->line) || matcher->receives.queues > 0;
}
