/* What algorithms write schedules with. Peers are indexes into a party. */
#pragma once

#include "base/compiler.h"
#include "coll/schedule.h"

struct builder {
    struct schedule *schedule;
    const struct shape *shape;
    const struct thresholds *thresholds;
    const struct coll_call *call;
    int member;
    bool crowded;
    bool reproducible;

    /* In place, the two are equal. */
    struct place source;
    struct place destination;

    uint32_t sends; /* Begun so far. */
    uint32_t receives;
    uint32_t awaited_sends;
    uint32_t awaited_receives;

    /* Scratch is a stack. To free what lies above a mark, set this back, once nothing uses it. */
    size_t scratch_top;
};

/* Messages of no bytes are left out, except in a barrier. */
void add_send(struct builder *builder, const struct party *party, int peer, struct place from,
              size_t bytes);
void add_receive(struct builder *builder, const struct party *party, int peer, struct place to,
                 size_t bytes);

void add_await(struct builder *builder, uint32_t sends, uint32_t receives);
void add_await_all(struct builder *builder);
void add_copy(struct builder *builder, struct place to, struct place from, size_t bytes);
void add_combine(struct builder *builder, struct place to, struct place left, struct place right,
                 size_t bytes);

struct place take_scratch(struct builder *builder, size_t bytes);

/* Brackets the phase between hosts. See struct crossing. */
void begin_crossing(struct builder *builder, const struct party *party, struct place output,
                    struct place input);
void end_crossing(struct builder *builder);

/* The stage of a pipeline among this party, in whole elements. */
size_t segment_bytes(const struct builder *builder, const struct party *party);

static inline struct place place_at(struct place place, size_t offset)
{
    return (struct place){place.space, place.offset + (ptrdiff_t)offset};
}

static inline bool place_equals(struct place a, struct place b)
{
    return a.space == b.space && a.offset == b.offset;
}

/* Whether members share hosts, and there is more than one host. */
static inline bool has_two_levels(const struct shape *shape)
{
    return shape->host_count > 1 && shape->host_count < shape->size;
}

/* A buffer with a block for each index of a party. */
struct layout {
    struct place base;
    const struct coll_block *blocks; /* If NULL, they are as follows. */
    size_t stride_bytes;
    size_t block_bytes;
    size_t total_bytes; /* Blocks that would pass this are cut short. */
};

static inline struct layout layout_of(struct place base, const struct coll_block *blocks,
                                      size_t block_bytes)
{
    return (struct layout){base, blocks, block_bytes, block_bytes, SIZE_MAX};
}

/* Every index has the same block. */
static inline struct layout layout_shared(struct place base, size_t bytes)
{
    return (struct layout){base, NULL, 0, bytes, SIZE_MAX};
}

static inline struct coll_block block_of(const struct layout *layout, int index)
{
    if (layout->blocks)
        return layout->blocks[index];
    size_t offset = MIN((size_t)index * layout->stride_bytes, layout->total_bytes);
    return (struct coll_block){(ptrdiff_t)offset,
                               MIN(layout->block_bytes, layout->total_bytes - offset)};
}

static inline struct place block_place(const struct layout *layout, int index)
{
    return place_at(layout->base, (size_t)block_of(layout, index).offset);
}

static inline size_t block_bytes(const struct layout *layout, int index)
{
    return block_of(layout, index).bytes;
}

/* Of the blocks from `first` up to `end`, which must be packed in order. */
static inline size_t span_bytes(const struct layout *layout, int first, int end)
{
    return (size_t)(block_place(layout, end - 1).offset - block_place(layout, first).offset) +
           block_bytes(layout, end - 1);
}
