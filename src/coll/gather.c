/* Gather, scatter and allgather. Scatter is gather with every message turned around. Where blocks
 * travel together they are packed host after host, so that each host's share is one message. */
#include "coll/algorithms.h"
#include "coll/tree.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    /* Up to this many, a root deals with everybody itself. */
    FEW_MEMBERS = 4
};

/* A message to or from a peer that is further from the root, or nearer to it. */
static void add_with_child(struct builder *builder, const struct party *party,
                           enum direction direction, int peer, struct place place, size_t bytes)
{
    (direction == TO_ROOT ? add_receive : add_send)(builder, party, peer, place, bytes);
}

static void add_with_parent(struct builder *builder, const struct party *party,
                            enum direction direction, int peer, struct place place, size_t bytes)
{
    (direction == TO_ROOT ? add_send : add_receive)(builder, party, peer, place, bytes);
}

/* A copy between a member's own block and its place among the others. */
static void add_own(struct builder *builder, enum direction direction, struct place among,
                    struct place own, size_t bytes)
{
    add_copy(builder, direction == TO_ROOT ? among : own, direction == TO_ROOT ? own : among,
             bytes);
}

void funnel_directly(struct builder *builder, const struct party *party, enum direction direction,
                     const struct layout *all, struct place mine, size_t my_bytes)
{
    if (party->me != party->root) {
        add_with_parent(builder, party, direction, party->root, mine, my_bytes);
        add_await_all(builder);
        return;
    }
    for (int distance = 1; distance < party->count; distance++) {
        int peer = (party->root + distance) % party->count;
        add_with_child(builder, party, direction, peer, block_place(all, peer),
                       block_bytes(all, peer));
        if (distance % builder->thresholds->window == 0)
            add_await_all(builder);
    }
    add_own(builder, direction, block_place(all, party->me), mine, block_bytes(all, party->me));
    add_await_all(builder);
}

/* Every index has a buffer like `all`, which is packed, and uses the part that its subtree owns. */
static void funnel_by_tree(struct builder *builder, const struct party *party,
                           enum direction direction, const struct layout *all)
{
    struct tree_path path = tree_path_of(party->count, party->me, party->root);
    const struct tree_meeting *parent = &path.parent;
    for (int turn = 0; turn < 2; turn++) {
        bool is_childrens_turn = (turn == 0) == (direction == TO_ROOT);
        for (int i = 0; is_childrens_turn && i < path.child_count; i++) {
            const struct tree_meeting *child = &path.children[i];
            add_with_child(builder, party, direction, child->peer, block_place(all, child->first),
                           span_bytes(all, child->first, child->end));
        }
        if (!is_childrens_turn && parent->peer >= 0)
            add_with_parent(builder, party, direction, parent->peer,
                            block_place(all, parent->first),
                            span_bytes(all, parent->first, parent->end));
        add_await_all(builder);
    }
}

/* The members' blocks, packed host after host. */
struct packing {
    struct coll_block *blocks; /* For each place in shape.by_host, then for each host. */
    struct layout members;
    struct layout hosts;
    struct layout my_host; /* By index in its party. */
    size_t bytes;
};

static bool is_packed(const struct shape *shape, const struct layout *layout)
{
    ptrdiff_t end = 0;
    for (int member = 0; member < shape->size; member++) {
        struct coll_block block = block_of(layout, member);
        if (block.offset != end)
            return false;
        end += (ptrdiff_t)block.bytes;
    }
    return shape->is_in_blocks;
}

/* The packing lies in `layout` itself, if `may_use_it` and it is packed already. */
static struct packing plan_packing(struct builder *builder, const struct layout *layout,
                                   bool may_use_it)
{
    const struct shape *shape = builder->shape;
    struct coll_block *members =
        allocate((size_t)shape->size + (size_t)shape->host_count, sizeof *members);
    struct coll_block *hosts = members + shape->size;
    size_t bytes = 0;
    for (int host = 0; host < shape->host_count; host++) {
        hosts[host].offset = (ptrdiff_t)bytes;
        for (int i = shape->host_start[host]; i < shape->host_start[host + 1]; i++) {
            members[i] =
                (struct coll_block){(ptrdiff_t)bytes, block_bytes(layout, shape->by_host[i])};
            bytes += members[i].bytes;
        }
        hosts[host].bytes = bytes - (size_t)hosts[host].offset;
    }
    struct place base =
        may_use_it && is_packed(shape, layout) ? layout->base : take_scratch(builder, bytes);
    int my_start = shape->host_start[shape->host_of[builder->member]];
    return (struct packing){members, layout_of(base, members, 0), layout_of(base, hosts, 0),
                            layout_of(base, members + my_start, 0), bytes};
}

/* TO_ROOT unpacks into `layout`; FROM_ROOT packs from it. */
static void repack(struct builder *builder, enum direction direction, const struct layout *layout,
                   const struct packing *packing)
{
    for (int i = 0; i < builder->shape->size; i++)
        add_own(builder, direction, block_place(layout, builder->shape->by_host[i]),
                block_place(&packing->members, i), block_bytes(&packing->members, i));
}

static void funnel_packed(struct builder *builder, enum direction direction,
                          const struct layout *all, struct place mine)
{
    int root = builder->call->root;
    bool is_root = builder->member == root;
    struct party host = party_of_host(builder->shape, builder->member, root);
    struct party leaders = party_of_leaders(builder->shape, builder->member, root);
    struct packing packing = plan_packing(builder, all, is_root);

    if (direction == TO_ROOT)
        funnel_directly(builder, &host, direction, &packing.my_host, mine, all->block_bytes);
    else if (is_root)
        repack(builder, direction, all, &packing);
    if (leaders.me >= 0)
        funnel_by_tree(builder, &leaders, direction, &packing.hosts);
    if (direction == FROM_ROOT)
        funnel_directly(builder, &host, direction, &packing.my_host, mine, all->block_bytes);
    else if (is_root)
        repack(builder, direction, all, &packing);
    free(packing.blocks);
}

/* Large blocks gain nothing from being forwarded, and of varying ones only the root knows all. */
void build_gather_or_scatter(struct builder *builder)
{
    const struct coll_call *call = builder->call;
    const struct shape *shape = builder->shape;
    enum direction direction = call->kind == COLL_GATHER ? TO_ROOT : FROM_ROOT;
    struct place mine = direction == TO_ROOT ? builder->source : builder->destination;
    struct layout all = direction == TO_ROOT
                            ? layout_of(builder->destination, call->destination_blocks, call->bytes)
                            : layout_of(builder->source, call->source_blocks, call->bytes);

    if (!call->varies && shape->size > FEW_MEMBERS && shape->host_count > 1 &&
        call->bytes <= builder->thresholds->small_bytes / FEW_MEMBERS) {
        funnel_packed(builder, direction, &all, mine);
        return;
    }
    struct party party = party_of_all(shape, builder->member, call->root);
    funnel_directly(builder, &party, direction, &all, mine, call->bytes);
}

/* A message of `length` blocks from `first` on; two, if they wrap around the end. */
static void add_wrapping(struct builder *builder, const struct party *party, bool sends, int peer,
                         const struct layout *all, int first, int length)
{
    for (first %= party->count; length > 0; first = 0) {
        int end = MIN(first + length, party->count);
        (sends ? add_send : add_receive)(builder, party, peer % party->count,
                                         block_place(all, first), span_bytes(all, first, end));
        length -= end - first;
    }
}

/* Each index holds a run of blocks that begins with its own, and doubles it in every step. */
static void allgather_by_doubling(struct builder *builder, const struct party *party,
                                  const struct layout *all)
{
    int me = party->me;
    for (int held = 1; held < party->count; held *= 2) {
        int length = MIN(held, party->count - held);
        add_wrapping(builder, party, true, me + party->count - held, all, me, length);
        add_wrapping(builder, party, false, me + held, all, me + held, length);
        add_await(builder, 0, builder->receives);
    }
}

/* Each link carries one block at a time, so no switch port is asked for more than it has. */
static void allgather_by_ring(struct builder *builder, const struct party *party,
                              const struct layout *all)
{
    int me = party->me;
    for (int step = 0; step < party->count - 1; step++) {
        uint32_t earlier_sends = builder->sends;
        add_wrapping(builder, party, true, me + party->count - 1, all, me + step, 1);
        add_wrapping(builder, party, false, me + 1, all, me + step + 1, 1);
        add_await(builder, earlier_sends, builder->receives);
    }
}

static bool has_large_blocks(const struct builder *builder, const struct party *party, size_t bytes)
{
    return bytes / (size_t)party->count > builder->thresholds->small_bytes;
}

/* Whether each index should simply send its block to all of the others. */
static bool allgathers_directly(const struct builder *builder, const struct party *party,
                                size_t bytes)
{
    int few = builder->crowded ? builder->thresholds->crowd_limit : FEW_MEMBERS;
    return party->on_one_host && (party->count <= few || has_large_blocks(builder, party, bytes));
}

void allgather_among(struct builder *builder, const struct party *party, const struct layout *all)
{
    size_t bytes = span_bytes(all, 0, party->count);
    if (allgathers_directly(builder, party, bytes)) {
        struct layout mine =
            layout_shared(block_place(all, party->me), block_bytes(all, party->me));
        add_exchange(builder, party, all, &mine);
    } else if (has_large_blocks(builder, party, bytes)) {
        allgather_by_ring(builder, party, all);
    } else {
        allgather_by_doubling(builder, party, all);
    }
    add_await_all(builder);
}

static void allgather_packed(struct builder *builder, const struct layout *all, size_t my_bytes)
{
    struct party host = party_of_host(builder->shape, builder->member, 0);
    struct party leaders = party_of_leaders(builder->shape, builder->member, 0);
    struct packing packing = plan_packing(builder, all, true);

    if (leaders.count == 1) {
        add_copy(builder, block_place(&packing.members, host.me), builder->source, my_bytes);
        allgather_among(builder, &host, &packing.members);
    } else {
        funnel_directly(builder, &host, TO_ROOT, &packing.my_host, builder->source, my_bytes);
        if (leaders.me >= 0)
            allgather_among(builder, &leaders, &packing.hosts);
        broadcast_among(builder, &host, packing.members.base, packing.members.base, packing.bytes);
    }
    repack(builder, TO_ROOT, all, &packing);
    free(packing.blocks);
}

void build_allgather(struct builder *builder)
{
    const struct coll_call *call = builder->call;
    struct party party = party_of_all(builder->shape, builder->member, 0);
    struct layout all = layout_of(builder->destination, call->destination_blocks, call->bytes);
    size_t my_bytes = block_bytes(&all, party.me);
    size_t bytes = 0;
    for (int member = 0; member < party.count; member++)
        bytes += block_bytes(&all, member);

    if (!allgathers_directly(builder, &party, bytes)) {
        allgather_packed(builder, &all, my_bytes);
        return;
    }
    struct layout mine = layout_shared(builder->source, my_bytes);
    add_exchange(builder, &party, &all, &mine);
    add_copy(builder, block_place(&all, party.me), builder->source, my_bytes);
}
