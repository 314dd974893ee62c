/* Hash tables of first-in, first-out queues, and the matching rules over them. */
#include "core/message/match.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    EXACT = 0,
    ANY_RANK = 1,
    ANY_TAG = 2,
};

enum {
    FIRST_BUCKET_BITS = 6
};

static size_t bucket_count(const struct match_table *table)
{
    return (size_t)1 << (64 - table->shift);
}

static void table_init(struct match_table *table, unsigned shift)
{
    *table = (struct match_table){.shift = shift};
    table->buckets = allocate(bucket_count(table), sizeof(struct match_link *));
}

/* Where the oldest link with this key is recorded, or would be. */
ALWAYS_INLINE struct match_link **table_find(const struct match_table *table, struct match_key key)
{
    /* The top bits of a product with a large odd number depend on every bit of the factor. */
    uint64_t hash = key.context * UINT64_C(0xd6e8feb86659fd93) +
                    (uint32_t)key.rank * UINT64_C(0xc2b2ae3d27d4eb4f) +
                    (uint32_t)key.tag * UINT64_C(0x9e3779b97f4a7c15);
    struct match_link **place = &table->buckets[hash >> table->shift];
    while (*place && ((*place)->key.tag != key.tag || (*place)->key.rank != key.rank ||
                      (*place)->key.context != key.context))
        place = &(*place)->next_in_bucket;
    return place;
}

COLD static void table_grow(struct match_table *table)
{
    struct match_table old = *table;
    table_init(table, old.shift - 1);
    table->queues = old.queues;
    for (size_t bucket = 0; bucket < bucket_count(&old); bucket++) {
        for (struct match_link *link = old.buckets[bucket], *next; link; link = next) {
            next = link->next_in_bucket;
            link->next_in_bucket = NULL;
            *table_find(table, link->key) = link;
        }
    }
    free(old.buckets);
}

ALWAYS_INLINE void table_add(struct match_table *table, struct match_link *link,
                             struct match_key key)
{
    struct match_link **place = table_find(table, key);
    link->key = key;
    link->next_in_bucket = NULL;
    if (*place) {
        list_append(&(*place)->queue, &link->queue);
        return;
    }
    list_init(&link->queue);
    *place = link;
    if (UNLIKELY(++table->queues > bucket_count(table) / 2))
        table_grow(table);
}

/* `place` is what table_find gives for the link's key. */
ALWAYS_INLINE void table_remove_at(struct match_table *table, struct match_link **place,
                                   struct match_link *link)
{
    if (list_is_empty(&link->queue)) {
        *place = link->next_in_bucket;
        table->queues--;
        return;
    }
    if (*place == link) {
        *place = CONTAINER_OF(link->queue.next, struct match_link, queue);
        (*place)->next_in_bucket = link->next_in_bucket;
    }
    list_remove(&link->queue);
}

static void table_remove(struct match_table *table, struct match_link *link)
{
    table_remove_at(table, table_find(table, link->key), link);
}

static unsigned pattern_of(struct match_key key)
{
    return (key.rank == MATCH_ANY ? ANY_RANK : 0) | (key.tag == MATCH_ANY ? ANY_TAG : 0);
}

static struct match_key widen(struct match_key key, unsigned pattern)
{
    return (struct match_key){key.context, pattern & ANY_RANK ? MATCH_ANY : key.rank,
                              pattern & ANY_TAG ? MATCH_ANY : key.tag};
}

void matcher_init(struct matcher *matcher)
{
    *matcher = (struct matcher){.indexed = 1U << EXACT};
    table_init(&matcher->receives, 64 - FIRST_BUCKET_BITS);
    table_init(&matcher->messages, 64 - FIRST_BUCKET_BITS);
    list_init(&matcher->line);
    list_init(&matcher->arrivals);
}

void matcher_destroy(struct matcher *matcher)
{
    free(matcher->receives.buckets);
    free(matcher->messages.buckets);
}

static struct match_receive *receive_at(struct match_link **place)
{
    return CONTAINER_OF(*place, struct match_receive, link);
}

ALWAYS_INLINE void unpost(struct matcher *matcher, struct match_link **place,
                          struct match_receive *receive)
{
    receive->order = 0;
    matcher->queued[pattern_of(receive->link.key)]--;
    matcher->queued_by_context[match_context_class(receive->link.key)]--;
    table_remove_at(&matcher->receives, place, &receive->link);
}

void match_remove_receive(struct matcher *matcher, struct match_receive *receive)
{
    if (receive->order <= matcher->last_queued_order) {
        unpost(matcher, table_find(&matcher->receives, receive->link.key), receive);
        return;
    }
    list_remove(&receive->link.queue);
    receive->order = 0;
}

size_t match_count_receives(const struct matcher *matcher)
{
    size_t count = 0;
    for (unsigned pattern = 0; pattern < MATCH_PATTERNS; pattern++)
        count += matcher->queued[pattern];
    for (const struct list *link = matcher->line.next; link != &matcher->line; link = link->next)
        count++;
    return count;
}

static struct match_receive *take_from_table(struct matcher *matcher, struct match_key key)
{
    struct match_link **oldest = NULL;
    for (unsigned pattern = 0; pattern < MATCH_PATTERNS; pattern++) {
        if (matcher->queued[pattern] == 0)
            continue;
        struct match_link **place = table_find(&matcher->receives, widen(key, pattern));
        if (*place && (!oldest || receive_at(place)->order < receive_at(oldest)->order))
            oldest = place;
    }
    if (!oldest)
        return NULL;
    struct match_receive *receive = receive_at(oldest);
    unpost(matcher, oldest, receive);
    return receive;
}

static void queue_first_in_line(struct matcher *matcher)
{
    struct match_receive *first =
        CONTAINER_OF(matcher->line.next, struct match_receive, link.queue);
    list_remove(&first->link.queue);
    matcher->last_queued_order = first->order;
    matcher->queued[pattern_of(first->link.key)]++;
    matcher->queued_by_context[match_context_class(first->link.key)]++;
    table_add(&matcher->receives, &first->link, first->link.key);
}

struct match_receive *match_take_receive(struct matcher *matcher, struct match_key key)
{
    struct match_receive *receive = take_from_table(matcher, key);
    while (!receive && !list_is_empty(&matcher->line))
        if (!(receive = match_take_first_in_line(matcher, key)))
            queue_first_in_line(matcher);
    return receive;
}

void match_add_message(struct matcher *matcher, struct match_message *message, struct match_key key)
{
    list_append(&matcher->arrivals, &message->arrival);
    for (unsigned pattern = 0; matcher->indexed >> pattern; pattern++)
        if (matcher->indexed >> pattern & 1)
            table_add(&matcher->messages, &message->links[pattern], widen(key, pattern));
}

void match_remove_message(struct matcher *matcher, struct match_message *message)
{
    list_remove(&message->arrival);
    for (unsigned pattern = 0; matcher->indexed >> pattern; pattern++)
        if (matcher->indexed >> pattern & 1)
            table_remove(&matcher->messages, &message->links[pattern]);
}

COLD static void index_pattern(struct matcher *matcher, unsigned pattern)
{
    matcher->indexed |= 1U << pattern;
    LIST_EACH (struct match_message, message, &matcher->arrivals, arrival)
        table_add(&matcher->messages, &message->links[pattern],
                  widen(message->links[EXACT].key, pattern));
}

struct match_message *match_find_message(struct matcher *matcher, struct match_key key)
{
    if (list_is_empty(&matcher->arrivals))
        return NULL;
    unsigned pattern = pattern_of(key);
    if (UNLIKELY(!(matcher->indexed >> pattern & 1)))
        index_pattern(matcher, pattern);
    struct match_link *link = *table_find(&matcher->messages, key);
    return link ? CONTAINER_OF(link - pattern, struct match_message, links) : NULL;
}

struct match_message *match_next_message(struct matcher *matcher, struct match_message *message)
{
    struct match_link *link = &message->links[EXACT];
    struct match_link *next = CONTAINER_OF(link->queue.next, struct match_link, queue);
    if (next == *table_find(&matcher->messages, link->key))
        return NULL;
    return CONTAINER_OF(next, struct match_message, links);
}
