/* All-to-all. Blocks go straight to their owners, except that many tiny ones are forwarded in
 * bundles, by Bruck's algorithm. */
#include "coll/algorithms.h"

enum {
    /* With fewer, forwarding saves too few messages to pay for its steps. */
    MEMBERS_TO_FORWARD = 12
};

/* Each index starts with a different peer, so that no one is everybody's target at once. A batch is
 * awaited only after the next has begun, which keeps the links busy. */
void add_exchange(struct builder *builder, const struct party *party, const struct layout *in,
                  const struct layout *out)
{
    int count = party->count;
    for (int first = 1; first < count; first += builder->thresholds->window) {
        int end = MIN(first + builder->thresholds->window, count);
        uint32_t earlier_sends = builder->sends;
        uint32_t earlier_receives = builder->receives;
        for (int distance = first; distance < end; distance++) {
            int peer = (party->me + distance) % count;
            add_send(builder, party, peer, block_place(out, peer), block_bytes(out, peer));
        }
        for (int distance = first; distance < end; distance++) {
            int peer = (party->me + count - distance) % count;
            add_receive(builder, party, peer, block_place(in, peer), block_bytes(in, peer));
        }
        if (end < count)
            add_await(builder, earlier_sends, earlier_receives);
    }
}

/* Copies the blocks whose numbers have the bit `distance` into a bundle, or back out of it.
 * Returns the bundle's size. */
static size_t copy_bundle(struct builder *builder, int count, int distance, struct place blocks,
                          struct place bundle, bool packs)
{
    size_t block = builder->call->bytes;
    size_t used = 0;
    for (int first = distance; first < count; first += 2 * distance) {
        size_t bytes = (size_t)MIN(distance, count - first) * block;
        struct place loose = place_at(blocks, (size_t)first * block);
        struct place packed = place_at(bundle, used);
        add_copy(builder, packs ? packed : loose, packs ? loose : packed, bytes);
        used += bytes;
    }
    return used;
}

/* Block i of the work buffer has i places to go, and covers them one bit of i at a time. */
static void forward_in_bundles(struct builder *builder, const struct party *party)
{
    int count = party->count;
    size_t block = builder->call->bytes;
    size_t total = (size_t)count * block;
    size_t before_mine = (size_t)party->me * block;
    struct place work = take_scratch(builder, total);
    struct place out = take_scratch(builder, total / 2);
    struct place in = take_scratch(builder, total / 2);

    add_copy(builder, work, place_at(builder->source, before_mine), total - before_mine);
    add_copy(builder, place_at(work, total - before_mine), builder->source, before_mine);
    for (int distance = 1; distance < count; distance *= 2) {
        size_t bytes = copy_bundle(builder, count, distance, work, out, true);
        add_send(builder, party, (party->me + distance) % count, out, bytes);
        add_receive(builder, party, (party->me + count - distance) % count, in, bytes);
        add_await_all(builder);
        copy_bundle(builder, count, distance, work, in, false);
    }
    for (int i = 0; i < count; i++) {
        size_t sender = (size_t)((party->me + count - i) % count);
        add_copy(builder, place_at(builder->destination, sender * block),
                 place_at(work, (size_t)i * block), block);
    }
}

/* Pairs of members swap blocks, so only a few need to be set aside at once. In round r, the two
 * whose numbers add up to r are a pair. */
static void swap_in_place(struct builder *builder, const struct party *party,
                          const struct layout *blocks)
{
    for (int round = 0; round < party->count; round++) {
        int peer = (round + party->count - party->me) % party->count;
        if (peer == party->me)
            continue;
        size_t bytes = block_bytes(blocks, peer);
        struct place aside = take_scratch(builder, bytes);
        add_copy(builder, aside, block_place(blocks, peer), bytes);
        add_send(builder, party, peer, aside, bytes);
        add_receive(builder, party, peer, block_place(blocks, peer), bytes);
        if (builder->scratch_top >= segment_bytes(builder, party)) {
            add_await_all(builder);
            builder->scratch_top = 0;
        }
    }
}

void build_all_to_all(struct builder *builder)
{
    const struct coll_call *call = builder->call;
    struct party all = party_of_all(builder->shape, builder->member, 0);
    struct layout in = layout_of(builder->destination, call->destination_blocks, call->bytes);
    struct layout out = layout_of(builder->source, call->source_blocks, call->bytes);
    bool is_crowded = all.on_one_host && builder->crowded;

    if (!call->varies && !is_crowded && all.count >= MEMBERS_TO_FORWARD &&
        call->bytes <= builder->thresholds->tiny_block_bytes) {
        forward_in_bundles(builder, &all);
    } else if (place_equals(in.base, out.base) && !call->source_blocks) {
        swap_in_place(builder, &all, &in);
    } else {
        add_exchange(builder, &all, &in, &out);
        add_copy(builder, block_place(&in, all.me), block_place(&out, all.me),
                 block_bytes(&in, all.me));
    }
}

static void add_links(struct builder *builder, const struct coll_links *links, bool sends)
{
    struct party all = party_of_all(builder->shape, builder->member, 0);
    struct layout blocks =
        layout_of(sends ? builder->source : builder->destination, links->blocks, 0);
    for (int turn = 0; turn < links->count; turn++) {
        int i = turn ^ links->crosses;
        if (links->members[i] >= 0)
            (sends ? add_send : add_receive)(builder, &all, links->members[i],
                                             block_place(&blocks, i), block_bytes(&blocks, i));
    }
}

void build_exchange(struct builder *builder)
{
    add_links(builder, &builder->call->links[1], false);
    add_links(builder, &builder->call->links[0], true);
}
