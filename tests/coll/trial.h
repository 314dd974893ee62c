/* A trial: one collective call on every member, with inputs made from a seed, and the plain
 * reference that each member's output is checked against. */
#pragma once

#include "base/error.h"
#include "coll/call.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    TRIAL_KINDS = COLL_ALL_TO_ALL + 1,
    UNTOUCHED = 0xA5,
};

static inline uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 29) * UINT64_C(0xd6e8feb86659fd93);
    return x ^ x >> 32;
}

static inline size_t draw(uint64_t *state, size_t limit)
{
    return (size_t)(scramble(++*state) % limit);
}

/* Composes maps of the form x * scale + shift, which is associative and does not commute. */
static inline void compose(const struct coll_reduction *self, void *result, const void *left,
                           const void *right, size_t count)
{
    (void)self;
    for (size_t i = 0; i < 3 * count; i += 3) {
        const uint32_t *a = (const uint32_t *)left + i;
        const uint32_t *b = (const uint32_t *)right + i;
        uint32_t c[3] = {(a[0] | 1) * (b[0] | 1), a[1] * (b[0] | 1) + b[1], a[2] + b[2]};
        memcpy((uint32_t *)result + i, c, sizeof c);
    }
}

static const struct coll_reduction composition = {
    compose, 3 * sizeof(uint32_t), COLL_TYPES, COLL_OPERATORS, false, true, false};

struct trial {
    uint64_t seed;
    int size;
    enum coll_kind kind;
    int root;
    bool varies;
    bool in_place;
    size_t count; /* Of elements in a buffer or block; the most, if they vary. */
    const struct coll_reduction *reduction;
};

static inline bool kind_reduces(enum coll_kind kind)
{
    return kind >= COLL_REDUCE && kind <= COLL_EXCLUSIVE_SCAN;
}

static inline struct trial trial_make(uint64_t seed, int size, enum coll_kind kind, size_t count)
{
    uint64_t state = seed;
    struct trial trial = {.seed = scramble(seed), .size = size, .kind = kind};
    if (kind == COLL_BARRIER)
        return trial;
    trial.count = count;
    trial.in_place = draw(&state, 2);
    if (kind == COLL_BROADCAST || kind == COLL_REDUCE || kind == COLL_GATHER ||
        kind == COLL_SCATTER)
        trial.root = (int)draw(&state, (size_t)size);
    if (kind == COLL_REDUCE_SCATTER || kind >= COLL_GATHER)
        trial.varies = draw(&state, 2);
    if (kind_reduces(kind))
        trial.reduction = draw(&state, 2) ? &composition : coll_reduction(COLL_SUM, COLL_UINT32);
    return trial;
}

/* The size of the block that goes from one member to another. */
static inline size_t trial_block_bytes(const struct trial *trial, int from, int to)
{
    size_t element = trial->reduction ? trial->reduction->element_bytes : 1;
    if (!trial->varies)
        return trial->count * element;
    int name = trial->kind == COLL_GATHER || trial->kind == COLL_ALLGATHER ? from : to;
    if (trial->kind == COLL_ALL_TO_ALL)
        name = trial->in_place ? from * to + from + to : from * trial->size + to;
    uint64_t state = trial->seed + (uint64_t)name * 2;
    return draw(&state, 4) == 0 ? 0 : draw(&state, trial->count + 1) * element;
}

/* The contents of that block. Some kinds send the same one to everybody. */
static inline void trial_fill(const struct trial *trial, int from, int to, char *block)
{
    bool differs = trial->kind == COLL_REDUCE_SCATTER || trial->kind == COLL_SCATTER ||
                   trial->kind == COLL_ALL_TO_ALL;
    uint64_t word = scramble(trial->seed + (uint64_t)from * 8191 + (uint64_t)(differs ? to : 0));
    size_t bytes = trial_block_bytes(trial, from, to);
    size_t whole = bytes - bytes % sizeof word;
    for (size_t i = 0; i < whole; i += sizeof word, word = word * 6364136223846793005U + 1)
        memcpy(block + i, &word, sizeof word);
    memcpy(block + whole, &word, bytes - whole);
}

/* One member's call, and what it must leave in its buffers. */
struct part {
    struct coll_call call;
    struct coll_block *source_blocks;
    struct coll_block *destination_blocks;
    char *memory; /* The source, then the destination. */
    char *expected;
    size_t bytes;
};

/* Returns the buffer's size. Where they may, varying blocks run backwards with gaps between. */
static inline size_t lay_out(const struct trial *trial, int member, bool outgoing,
                             struct coll_block *blocks)
{
    bool scrambled = trial->varies && trial->kind != COLL_REDUCE_SCATTER && trial->seed % 2;
    size_t end = 0;
    for (int i = 0; i < trial->size; i++) {
        int peer = scrambled ? trial->size - 1 - i : i;
        size_t bytes = trial_block_bytes(trial, outgoing ? member : peer, outgoing ? peer : member);
        blocks[peer] = (struct coll_block){(ptrdiff_t)end, bytes};
        end += bytes + (scrambled ? 3 : 0);
    }
    return end;
}

/* Combines the blocks for `to` from the first `members` members, from left to right. */
static inline void expect_fold(const struct trial *trial, int members, int to, char *result)
{
    size_t bytes = trial_block_bytes(trial, 0, to);
    char *operand = allocate(1, bytes + 1);
    for (int from = 0; from < members; from++) {
        trial_fill(trial, from, to, from == 0 ? result : operand);
        if (from > 0)
            trial->reduction->apply(trial->reduction, result, result, operand,
                                    bytes / trial->reduction->element_bytes);
    }
    free(operand);
}

static inline void expect_output(const struct trial *trial, int member, const struct part *part)
{
    char *output = part->expected + ((char *)part->call.destination - part->memory);
    enum coll_kind kind = trial->kind;
    if (kind == COLL_BARRIER ||
        ((kind == COLL_REDUCE || kind == COLL_GATHER) && member != trial->root))
        return;
    if (kind == COLL_BROADCAST || kind == COLL_SCATTER)
        trial_fill(trial, trial->root, member, output);
    else if (kind == COLL_SCAN || kind == COLL_EXCLUSIVE_SCAN)
        expect_fold(trial, member + (kind == COLL_SCAN), member, output);
    else if (kind_reduces(kind))
        expect_fold(trial, trial->size, member, output);
    else
        for (int from = 0; from < trial->size; from++)
            trial_fill(trial, from, member, output + part->destination_blocks[from].offset);
}

static inline void place_buffers(const struct trial *trial, int member, struct part *part,
                                 size_t destination_offset)
{
    char *source = part->memory;
    char *destination = part->memory + destination_offset;
    bool is_root = member == trial->root;
    if (trial->in_place) {
        if (trial->kind == COLL_ALLGATHER || (trial->kind == COLL_GATHER && is_root))
            source = destination + part->destination_blocks[member].offset;
        else if (trial->kind == COLL_SCATTER && is_root)
            destination = source + part->source_blocks[member].offset;
        else if (trial->kind != COLL_GATHER && trial->kind != COLL_SCATTER)
            destination = source;
    }
    part->call.source = source;
    part->call.destination = destination;
}

/* `take` gives the memory for the buffers. */
static inline struct part part_make(const struct trial *trial, int member, void *(*take)(size_t))
{
    enum coll_kind kind = trial->kind;
    bool is_root = member == trial->root;
    bool splits =
        kind == COLL_REDUCE_SCATTER || kind == COLL_ALL_TO_ALL || (kind == COLL_SCATTER && is_root);
    bool joins = kind >= COLL_ALLGATHER || (kind == COLL_GATHER && is_root);
    size_t own = trial_block_bytes(trial, member, member);

    struct part part = {
        .call = {.kind = kind, .root = trial->root, .reduction = trial->reduction},
        .source_blocks = allocate(splits ? (size_t)trial->size : 1, sizeof(struct coll_block)),
        .destination_blocks = allocate(joins ? (size_t)trial->size : 1, sizeof(struct coll_block))};
    size_t out = splits ? lay_out(trial, member, true, part.source_blocks) : own;
    size_t in = joins ? lay_out(trial, member, false, part.destination_blocks) : own;
    out = ROUND_UP(out + 1, 16);
    part.bytes = out + in + 16;
    part.memory = memset(take(part.bytes), UNTOUCHED, part.bytes);
    place_buffers(trial, member, &part, out);

    part.call.varies = trial->varies;
    if (!trial->varies || kind == COLL_GATHER || kind == COLL_SCATTER)
        part.call.bytes = own;
    if (trial->varies && splits && !(kind == COLL_ALL_TO_ALL && trial->in_place))
        part.call.source_blocks = part.source_blocks;
    if (trial->varies && joins)
        part.call.destination_blocks = part.destination_blocks;

    for (int to = 0; to < (splits ? trial->size : 1); to++)
        if (is_root || (kind != COLL_BROADCAST && kind != COLL_SCATTER))
            trial_fill(trial, member, to, (char *)part.call.source + part.source_blocks[to].offset);
    part.expected = memcpy(allocate(1, part.bytes), part.memory, part.bytes);
    expect_output(trial, member, &part);
    return part;
}

/* Both that the output is right and that nothing else has changed. */
static inline bool part_is_right(const struct part *part)
{
    return memcmp(part->memory, part->expected, part->bytes) == 0;
}

/* Leaves `memory` to the caller. */
static inline void part_destroy(struct part *part)
{
    free(part->source_blocks);
    free(part->destination_blocks);
    free(part->expected);
}
