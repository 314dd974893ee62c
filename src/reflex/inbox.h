/* The rank's end of the inbox, the ring in which the reflex leaves packets for it to read. One
 * thread reads at a time. */
#pragma once

#include "reflex/layout.h"

/* The length of the oldest packet, or 0 if there is none yet. Any thread may ask. */
static inline size_t inbox_peek(struct reflex_rank *rank)
{
    /* Pairs with the exchange that publishes a record. */
    return SHARED_LOAD_ACQUIRE(inbox_record(rank, SHARED_LOAD(&rank->inbox_head)));
}

static inline const void *inbox_packet(struct reflex_rank *rank)
{
    return (char *)inbox_record(rank, rank->inbox_head) + INBOX_PREFIX_BYTES;
}

static inline void inbox_pop(struct reflex_rank *rank, size_t length)
{
    uint64_t end = rank->inbox_head + inbox_record_bytes((uint32_t)length);
    for (uint64_t position = rank->inbox_head; position < end; position += INBOX_UNIT_BYTES)
        SHARED_STORE(inbox_record(rank, position), 0);
    SHARED_STORE(&rank->inbox_head, end);
}
