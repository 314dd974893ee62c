/* A lock-free queue of records in shared memory, with many writers and one reader. Each rank has
 * one, so neither its memory nor the cost of polling grows with the number of neighbours.
 *
 * A record is a run of cache lines that begins with a stamp of its position. The reader polls the
 * line where the next record will begin, so a short record and its flag arrive together.
 *
 * That line may still hold an old record's contents. Stamps count from a random 64-bit origin that
 * no program sees, so contents do not spell one; checking each line would slow long copies by a
 * third. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define RING_LINES 4096
#define RING_MAX_RECORD_BYTES (17 * KIB)
#define RING_MAX_WRITERS 65536
#define RING_PREPARED_LINES 34
#define RING_LINES_READ_AHEAD 8
#define RING_FIRST_LINE_BYTES (CACHE_LINE_BYTES - 16)

/* Processors fetch lines in pairs, so what different ranks write is kept this far apart. */
#define RING_APART_BYTES (2 * CACHE_LINE_BYTES)

/* The first line of a record. Its contents run on through the lines that follow. */
struct ring_record {
    _Atomic uint64_t stamp;
    uint32_t bytes;
    uint32_t writer;
    char contents[RING_FIRST_LINE_BYTES];
};

/* Zeroed memory is an empty ring. Positions count lines, and never wrap. */
struct ring {
    _Alignas(RING_APART_BYTES) _Atomic uint64_t reserved; /* Advanced by writers. */
    _Alignas(RING_APART_BYTES) _Atomic uint64_t consumed; /* Advanced by the reader. */

    /* Set by writers that found no room, and cleared by the reader. */
    _Alignas(RING_APART_BYTES) _Atomic bool has_stalled;
    _Atomic uint64_t stalled[RING_MAX_WRITERS / 64];

    /* A record that begins near the end runs past it, in place of the lines at the start. */
    _Alignas(RING_APART_BYTES) struct ring_record
        lines[RING_LINES + RING_MAX_RECORD_BYTES / CACHE_LINE_BYTES];
};

/* One writer's private view of a ring. */
struct ring_writer {
    struct ring *ring;
    uint64_t origin;
    uint64_t consumed; /* As last seen, which spares most writes a read of the reader's line. */
    uint16_t identity;
    bool is_alone;   /* The ring has no other writer. */
    bool must_alert; /* It was the first to stall. Its owner wakes the reader and clears this. */
};

/* A record that is being filled. Later records wait behind it until it is published. */
struct ring_slot {
    char *contents; /* 8-byte aligned. */
    uint64_t stamp;
};

/* Whether records with so many bytes in all, none of them short, would fit now. */
bool ring_has_room(struct ring_writer *writer, size_t bytes);

/* Looks again for room for a record. If there is none, ring_wake_stalled will name this
 * writer once the reader has moved. */
bool ring_find_room(struct ring_writer *writer, size_t bytes);

/* The reader calls this after making room. It names each writer refused since the last time. */
void ring_wake_stalled(struct ring *ring, int writers, void (*wake)(int writer));

ALWAYS_INLINE bool ring_has_stalled(struct ring *ring)
{
    return atomic_load_explicit(&ring->has_stalled, memory_order_relaxed);
}

/* The reader and the writers must all have the same. It is far from zero, and from wrapping. */
ALWAYS_INLINE uint64_t ring_origin(uint64_t random)
{
    return random >> 2 | UINT64_C(1) << 62;
}

ALWAYS_INLINE uint64_t ring_lines_for(size_t bytes)
{
    return (offsetof(struct ring_record, contents) + bytes + CACHE_LINE_BYTES - 1) /
           CACHE_LINE_BYTES;
}

ALWAYS_INLINE char *ring_contents(struct ring_record *record)
{
    return (char *)record + offsetof(struct ring_record, contents);
}

/* Returns false if the ring was too full when this writer last looked. */
ALWAYS_INLINE bool ring_try_reserve(struct ring_writer *writer, size_t bytes,
                                    struct ring_slot *slot)
{
    struct ring *ring = writer->ring;
    uint64_t position = atomic_load_explicit(&ring->reserved, memory_order_relaxed);
    for (;;) {
        uint64_t end = position + ring_lines_for(bytes);
        if (UNLIKELY(end > writer->consumed + RING_LINES))
            return false;
        /* On x86 an atomic instruction waits until the last record has left this core. */
        if (writer->is_alone)
            atomic_store_explicit(&ring->reserved, end, memory_order_relaxed);
        else if (!atomic_compare_exchange_weak_explicit(&ring->reserved, &position, end,
                                                        memory_order_relaxed, memory_order_relaxed))
            continue;
        break;
    }
    *slot = (struct ring_slot){ring_contents(&ring->lines[position % RING_LINES]),
                               writer->origin + position};
    return true;
}

/* Returns false if the ring is too full. */
ALWAYS_INLINE bool ring_reserve(struct ring_writer *writer, size_t bytes, struct ring_slot *slot)
{
    while (UNLIKELY(!ring_try_reserve(writer, bytes, slot)))
        if (!ring_find_room(writer, bytes))
            return false;
    return true;
}

ALWAYS_INLINE void ring_publish(struct ring_writer *writer, struct ring_slot slot, size_t bytes)
{
    struct ring_record *record = CONTAINER_OF(slot.contents, struct ring_record, contents);
    record->bytes = (uint32_t)bytes;
    record->writer = writer->identity;
    /* Pairs with the acquire load in ring_peek. */
    atomic_store_explicit(&record->stamp, slot.stamp, memory_order_release);
}

/* Takes the lines that another record of this size would fill out of the reader's cache. Except
 * where the reader gets there first, writing it then waits for no transfer. A long copy does
 * not fetch the lines that it overwrites. */
ALWAYS_INLINE void ring_prepare_next(struct ring_writer *writer, size_t bytes)
{
    uint64_t position = atomic_load_explicit(&writer->ring->reserved, memory_order_relaxed);
    const struct ring_record *line = &writer->ring->lines[position % RING_LINES];
    uint64_t lines = ring_lines_for(bytes);
    for (uint64_t count = lines <= RING_PREPARED_LINES ? lines : 0; count > 0; count--) {
#ifdef __x86_64__
        __asm__ volatile("prefetchw %0" : : "m"(*line++)); /* The builtin asks only to read. */
#else
        __builtin_prefetch(line++, 1);
#endif
    }
}

/* The oldest record, or NULL. Any of the reader's threads may ask, but the answer is only a hint
 * to one that does not hold the reader's lock. */
ALWAYS_INLINE struct ring_record *ring_peek(struct ring *ring, uint64_t origin)
{
    uint64_t position = atomic_load_explicit(&ring->consumed, memory_order_relaxed);
    struct ring_record *record = &ring->lines[position % RING_LINES];
    uint64_t stamp = atomic_load_explicit(&record->stamp, memory_order_acquire);
    return stamp == origin + position ? record : NULL;
}

/* Whether there is no record, not even one that is still being written. */
ALWAYS_INLINE bool ring_is_empty(struct ring *ring)
{
    return atomic_load(&ring->reserved) == atomic_load(&ring->consumed);
}

/* For a reader that is behind: starts to fetch the lines that it will come to shortly. */
ALWAYS_INLINE void ring_read_ahead(struct ring *ring)
{
    uint64_t position = atomic_load_explicit(&ring->consumed, memory_order_relaxed);
    for (uint64_t line = 1; line <= RING_LINES_READ_AHEAD; line++)
        __builtin_prefetch(&ring->lines[(position + line) % RING_LINES]);
}

/* Frees the record that ring_peek gave. */
ALWAYS_INLINE void ring_consume(struct ring *ring, const struct ring_record *record)
{
    uint64_t position = atomic_load_explicit(&ring->consumed, memory_order_relaxed);
    uint64_t end = position + ring_lines_for(record->bytes);
    /* Pairs with the loads in ring_find_room. */
    atomic_store_explicit(&ring->consumed, end, memory_order_release);
}
