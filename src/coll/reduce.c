/* Reduce, allreduce, reduce-scatter, and the barrier, which is an allreduce of nothing. Every
 * algorithm here combines a party's operands in the order of coll/tree.h. In each, `to` may equal
 * `from`. */
#include "coll/algorithms.h"
#include "coll/tree.h"

enum {
    /* Up to this many, writing to everybody takes less time than a second step would. */
    FEW_ON_HOST = 4,
    FEW_HOSTS = 3,
};

static size_t element_bytes(const struct builder *builder)
{
    return builder->call->reduction ? builder->call->reduction->element_bytes : 1;
}

/* Cuts a vector into a slice of whole elements for each index. */
static struct layout slices_of(const struct builder *builder, const struct party *party,
                               struct place base, size_t bytes)
{
    size_t unit = element_bytes(builder) * (size_t)party->count;
    struct layout slices = layout_of(base, NULL, ROUND_UP(bytes, unit) / (size_t)party->count);
    slices.total_bytes = bytes;
    return slices;
}

/* Room in scratch for an operand from each index. This index's own is at `mine` instead. */
struct operands {
    const struct party *party;
    struct layout room;
    struct place mine;
};

static struct operands make_room(struct builder *builder, const struct party *party,
                                 struct place mine, size_t bytes)
{
    struct place room = take_scratch(builder, bytes * (size_t)party->count);
    return (struct operands){party, layout_of(room, NULL, bytes), mine};
}

/* Combines the operands under a node, into `to` if that is given. Returns where the result is. */
static struct place combine_node(struct builder *builder, const struct operands *operands,
                                 int first, int end, const struct place *to)
{
    struct place room = block_place(&operands->room, first);
    if (end - first == 1)
        return first == operands->party->me ? operands->mine : room;
    int middle = tree_middle(operands->party->count, first, end);
    struct place left = combine_node(builder, operands, first, middle, NULL);
    struct place right = combine_node(builder, operands, middle, end, NULL);
    add_combine(builder, to ? *to : room, left, right, operands->room.block_bytes);
    return to ? *to : room;
}

static void combine_operands(struct builder *builder, const struct operands *operands,
                             struct place to)
{
    struct place result = combine_node(builder, operands, 0, operands->party->count, &to);
    add_copy(builder, to, result, operands->room.block_bytes);
}

/* Each index collects every operand of its own block of `from`, and combines them. */
static void reduce_directly(struct builder *builder, const struct party *party, struct place to,
                            const struct layout *from)
{
    size_t mark = builder->scratch_top;
    struct operands operands =
        make_room(builder, party, block_place(from, party->me), block_bytes(from, party->me));
    add_exchange(builder, party, &operands.room, from);
    add_await_all(builder);
    combine_operands(builder, &operands, to);
    builder->scratch_top = mark;
}

/* One step, in which the root hears from everybody. */
static void reduce_at_root(struct builder *builder, const struct party *party, struct place to,
                           struct place from, size_t bytes)
{
    size_t mark = builder->scratch_top;
    struct operands operands = make_room(builder, party, from, bytes);
    struct place mine = party->me == party->root ? block_place(&operands.room, party->me) : from;
    funnel_directly(builder, party, TO_ROOT, &operands.room, mine, bytes);
    if (party->me == party->root)
        combine_operands(builder, &operands, to);
    builder->scratch_top = mark;
}

static void reduce_up_tree(struct builder *builder, const struct party *party, struct place to,
                           struct place from, size_t bytes)
{
    size_t mark = builder->scratch_top;
    struct tree_path path = tree_path_of(party->count, party->me, party->root);
    struct place rooms[TREE_MAX_DEPTH];
    uint32_t receives = builder->receives;
    for (int i = path.child_count - 1; i >= 0; i--) {
        rooms[i] = take_scratch(builder, bytes);
        add_receive(builder, party, path.children[i].peer, rooms[i], bytes);
    }
    for (int i = path.child_count - 1; i >= 0; i--) {
        add_await(builder, 0, ++receives);
        struct place result = i == 0 && path.parent.peer < 0 ? to : rooms[i];
        bool is_left = party->me < path.children[i].peer;
        add_combine(builder, result, is_left ? from : rooms[i], is_left ? rooms[i] : from, bytes);
        from = result;
    }
    if (path.parent.peer >= 0)
        add_send(builder, party, path.parent.peer, from, bytes);
    else
        add_copy(builder, to, from, bytes);
    add_await_all(builder);
    builder->scratch_top = mark;
}

/* Whether each index should combine one slice of the vector. Two would move as many bytes that way,
 * in twice the steps. */
static bool is_worth_slicing(const struct builder *builder, const struct party *party, size_t bytes)
{
    return party->count > 2 && bytes / (size_t)party->count >= builder->thresholds->slice_bytes;
}

static bool is_crowded(const struct builder *builder, const struct party *party)
{
    return party->on_one_host && builder->crowded;
}

void reduce_among(struct builder *builder, const struct party *party, struct place to,
                  struct place from, size_t bytes)
{
    if (is_worth_slicing(builder, party, bytes)) {
        size_t mark = builder->scratch_top;
        struct layout sources = slices_of(builder, party, from, bytes);
        struct layout results = slices_of(builder, party, to, bytes);
        size_t my_bytes = block_bytes(&sources, party->me);
        struct place mine = party->me == party->root ? block_place(&results, party->me)
                                                     : take_scratch(builder, my_bytes);
        reduce_directly(builder, party, mine, &sources);
        funnel_directly(builder, party, TO_ROOT, &results, mine, my_bytes);
        builder->scratch_top = mark;
    } else if (is_crowded(builder, party) && bytes <= builder->thresholds->small_bytes) {
        reduce_at_root(builder, party, to, from, bytes);
    } else {
        reduce_up_tree(builder, party, to, from, bytes);
    }
}

/* Recursive doubling among the first index of each slot, from `distance` on. While the vector is
 * long, partners each keep half of it, and swap the results on the way back. */
static void butterfly(struct builder *builder, const struct party *party, int distance,
                      struct place to, struct place from, size_t bytes)
{
    int width = tree_width(party->count);
    if (distance == width) {
        add_copy(builder, to, from, bytes);
        return;
    }
    int peer = tree_slot_start(party->count, tree_slot_of(party->count, party->me) ^ distance);
    bool is_left = party->me < peer;

    /* Halving in the last step moves as many bytes, in twice the steps. */
    bool halves = bytes / 2 >= builder->thresholds->slice_bytes && 2 * distance < width;
    size_t cut = ROUND_UP(bytes / 2, element_bytes(builder));
    struct coll_block lower = {0, halves ? cut : bytes};
    struct coll_block upper = halves ? (struct coll_block){(ptrdiff_t)cut, bytes - cut} : lower;
    struct coll_block kept = is_left ? lower : upper;
    struct coll_block given = is_left ? upper : lower;
    struct place mine = place_at(from, (size_t)kept.offset);
    struct place result = place_at(to, (size_t)kept.offset);

    size_t mark = builder->scratch_top;
    struct place theirs = place_equals(to, from) ? take_scratch(builder, kept.bytes) : result;
    add_send(builder, party, peer, place_at(from, (size_t)given.offset), given.bytes);
    add_receive(builder, party, peer, theirs, kept.bytes);
    add_await(builder, place_equals(to, from) ? builder->sends : 0, builder->receives);
    add_combine(builder, result, is_left ? mine : theirs, is_left ? theirs : mine, kept.bytes);
    builder->scratch_top = mark;

    butterfly(builder, party, 2 * distance, result, result, kept.bytes);
    if (halves) {
        add_send(builder, party, peer, result, kept.bytes);
        add_receive(builder, party, peer, place_at(to, (size_t)given.offset), given.bytes);
    }
    add_await_all(builder);
}

/* The second index of a slot leaves its operand with the first, and gets the result back. */
static void allreduce_by_doubling(struct builder *builder, const struct party *party,
                                  struct place to, struct place from, size_t bytes)
{
    int slot = tree_slot_of(party->count, party->me);
    int first = tree_slot_start(party->count, slot);
    bool is_pair = tree_slot_start(party->count, slot + 1) - first == 2;
    if (party->me != first) {
        add_send(builder, party, first, from, bytes);
        add_await_all(builder);
        add_receive(builder, party, first, to, bytes);
    } else if (is_pair) {
        size_t mark = builder->scratch_top;
        struct place theirs = take_scratch(builder, bytes);
        add_receive(builder, party, first + 1, theirs, bytes);
        add_await_all(builder);
        add_combine(builder, to, from, theirs, bytes);
        builder->scratch_top = mark;
        butterfly(builder, party, 1, to, to, bytes);
        add_send(builder, party, first + 1, to, bytes);
    } else {
        butterfly(builder, party, 1, to, from, bytes);
    }
    add_await_all(builder);
}

static void allreduce_among(struct builder *builder, const struct party *party, struct place to,
                            struct place from, size_t bytes)
{
    size_t small_bytes = builder->thresholds->small_bytes;
    int few = party->on_one_host ? FEW_ON_HOST : FEW_HOSTS;

    if (party->count > 2 && is_crowded(builder, party) && bytes <= small_bytes) {
        /* Ranks that share a CPU need only one turn each, and all but the root a short one. */
        reduce_at_root(builder, party, to, from, bytes);
        broadcast_among(builder, party, to, to, bytes);
    } else if (party->count > 2 && party->count <= few &&
               bytes * (size_t)party->count <= small_bytes) {
        struct layout whole = layout_shared(from, bytes);
        reduce_directly(builder, party, to, &whole);
    } else if (is_worth_slicing(builder, party, bytes)) {
        struct layout sources = slices_of(builder, party, from, bytes);
        struct layout results = slices_of(builder, party, to, bytes);
        reduce_directly(builder, party, block_place(&results, party->me), &sources);
        allgather_among(builder, party, &results);
    } else {
        allreduce_by_doubling(builder, party, to, from, bytes);
    }
}

/* Whether each host may combine its own operands first. */
static bool reduces_by_host(const struct builder *builder)
{
    const struct coll_reduction *reduction = builder->call->reduction;
    if (!has_two_levels(builder->shape))
        return false;
    return !reduction || ((reduction->commutes || builder->shape->is_in_blocks) &&
                          (reduction->exact || !builder->reproducible));
}

/* A long vector is done a round at a time, which bounds scratch and keeps the work in cache. */
static size_t round_bytes(const struct builder *builder, const struct party *all)
{
    size_t least = ROUND_UP(builder->thresholds->slice_bytes, element_bytes(builder));
    size_t segment = segment_bytes(builder, all);
    return MAX(2 * segment, least * (size_t)all->count);
}

static void allreduce_across_hosts(struct builder *builder, const struct party *party,
                                   struct place to, struct place from, size_t bytes)
{
    bool is_crossing = party->count > 1 && party->count == builder->shape->host_count &&
                       builder->call->kind != COLL_REDUCE_SCATTER &&
                       builder->call->bytes <= builder->thresholds->small_bytes;
    if (is_crossing)
        begin_crossing(builder, party, to, from);
    allreduce_among(builder, party, to, from, bytes);
    if (is_crossing)
        end_crossing(builder);
}

static void allreduce_to(struct builder *builder, struct place destination, size_t total)
{
    struct party all = party_of_all(builder->shape, builder->member, 0);
    struct party host = party_of_host(builder->shape, builder->member, 0);
    struct party leaders = party_of_leaders(builder->shape, builder->member, 0);
    size_t offset = 0;
    do {
        size_t bytes = MIN(total - offset, round_bytes(builder, &all));
        struct place to = place_at(destination, offset);
        struct place from = place_at(builder->source, offset);
        if (reduces_by_host(builder)) {
            reduce_among(builder, &host, to, from, bytes);
            if (leaders.me >= 0)
                allreduce_across_hosts(builder, &leaders, to, to, bytes);
            broadcast_among(builder, &host, to, to, bytes);
        } else {
            allreduce_across_hosts(builder, &all, to, from, bytes);
        }
        offset += bytes;
    } while (offset < total);
}

void build_allreduce(struct builder *builder)
{
    allreduce_to(builder, builder->destination, builder->call->bytes);
}

void build_reduce(struct builder *builder)
{
    int root = builder->call->root;
    size_t total = builder->call->bytes;
    struct party all = party_of_all(builder->shape, builder->member, root);
    struct party host = party_of_host(builder->shape, builder->member, root);
    struct party leaders = party_of_leaders(builder->shape, builder->member, root);
    size_t round = MIN(total, round_bytes(builder, &all));
    bool by_host = reduces_by_host(builder);
    struct place partial = take_scratch(builder, by_host && leaders.me >= 0 ? round : 0);

    for (size_t offset = 0; offset < total; offset += round) {
        size_t bytes = MIN(total - offset, round);
        struct place to = place_at(builder->destination, offset);
        struct place from = place_at(builder->source, offset);
        if (!by_host) {
            reduce_among(builder, &all, to, from, bytes);
            continue;
        }
        reduce_among(builder, &host, partial, from, bytes);
        if (leaders.me >= 0)
            reduce_among(builder, &leaders, to, partial, bytes);
    }
}

void build_reduce_scatter(struct builder *builder)
{
    const struct coll_call *call = builder->call;
    struct party all = party_of_all(builder->shape, builder->member, 0);
    struct layout blocks = layout_of(builder->source, call->source_blocks, call->bytes);
    size_t total = span_bytes(&blocks, 0, all.count);
    size_t my_bytes = block_bytes(&blocks, all.me);
    if (total == 0)
        return;
    if (total <= builder->thresholds->small_bytes) {
        blocks.base = take_scratch(builder, total);
        allreduce_to(builder, blocks.base, total);
        add_copy(builder, builder->destination, block_place(&blocks, all.me), my_bytes);
        return;
    }
    /* In place, the result may partly overlap this member's operand. */
    bool in_place = place_equals(builder->source, builder->destination);
    struct place result = in_place ? take_scratch(builder, my_bytes) : builder->destination;
    reduce_directly(builder, &all, result, &blocks);
    add_copy(builder, builder->destination, result, my_bytes);
}
