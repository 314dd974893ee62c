/* The rank's end of the inbox, the ring in which the reflex leaves packets for it to read. One
 * thread reads at a time. */
#pragma once

#include "reflex/layout.h"

struct record {
    enum record_kind kind;
    uint32_t detail;
    const void *packet;
    size_t length;
};

/* Any thread may ask. */
static inline bool inbox_has_record(struct reflex_rank *rank)
{
    /* Pairs with the exchange that publishes a record. */
    return SHARED_LOAD_ACQUIRE(inbox_record(rank, SHARED_LOAD(&rank->inbox_head))) != 0;
}

/* The oldest record, which must exist. */
static inline struct record inbox_front(struct reflex_rank *rank)
{
    const uint64_t *word = inbox_record(rank, rank->inbox_head);
    return (struct record){(uint16_t)(*word >> 16), (uint32_t)(*word >> 32), word + 1,
                           (uint16_t)*word};
}

static inline void inbox_pop(struct reflex_rank *rank, const struct record *front)
{
    uint64_t end = rank->inbox_head + inbox_record_bytes((uint32_t)front->length);
    for (uint64_t position = rank->inbox_head; position < end; position += INBOX_UNIT_BYTES)
        SHARED_STORE(inbox_record(rank, position), 0);
    SHARED_STORE(&rank->inbox_head, end);
}
