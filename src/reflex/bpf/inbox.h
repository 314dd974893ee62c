/* The reflex's end of the inbox. */
#pragma once

#include "reflex/bpf/maps.h"

enum {
    RESERVE_ATTEMPTS = 2
};

/* Reserves a record for a packet, or returns NULL. */
SHARED_INLINE uint64_t *inbox_reserve(struct reflex_rank *rank, uint32_t length, uint64_t *position)
{
#pragma unroll
    for (int attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++) {
        uint64_t tail = *position = SHARED_LOAD(&rank->inbox_tail);
        uint64_t end = tail + inbox_record_bytes(length);
        if (end - SHARED_LOAD(&rank->inbox_head) > INBOX_BYTES)
            return NULL;
        if (__sync_val_compare_and_swap(&rank->inbox_tail, tail, end) == tail)
            return inbox_record(rank, tail);
    }
    return NULL;
}

/* Reserves a record and copies the packet being handled there; or returns NULL. */
SHARED_INLINE uint64_t *inbox_fill(struct visit *visit)
{
    uint32_t length = visit->scratch->packet.header.length;
    uint64_t *record = inbox_reserve(visit->rank, length, &visit->scratch->record_position);
    if (record)
        load_bytes(visit->skb, visit->scratch->offset, record + 1, length);
    return record;
}

SHARED_INLINE void inbox_publish(uint64_t *record, uint32_t kind, uint32_t length, uint32_t detail)
{
    SHARED_EXCHANGE(record, (uint64_t)detail << 32 | kind << 16 | length);
}

SHARED_INLINE bool rank_sleeps(const struct reflex_rank *rank)
{
    return SHARED_LOAD(&rank->waiter_sleeps) || SHARED_LOAD(&rank->thread_sleeps);
}
