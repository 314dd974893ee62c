/* Collectives between the two sides of a group. Each side works among itself, and only its first
 * member, its leader, deals with the other. */
#include "coll/algorithms.h"

#include "base/error.h"

#include <stdlib.h>

struct sides {
    struct party all;
    struct party mine;
    int other_leader;
};

static struct sides find_sides(const struct builder *builder)
{
    int boundary = builder->call->boundary;
    bool is_first = builder->member < boundary;
    int leader = is_first ? 0 : boundary;
    struct sides sides = {.all = party_of_all(builder->shape, builder->member, 0),
                          .other_leader = is_first ? boundary : 0};
    int count = is_first ? boundary : sides.all.count - boundary;
    int *members = allocate((size_t)count, sizeof *members);
    for (int i = 0; i < count; i++)
        members[i] = leader + i;
    sides.mine = (struct party){.count = count,
                                .me = builder->member - leader,
                                .members = members,
                                .on_one_host = sides.all.on_one_host,
                                .root_member = leader};
    return sides;
}

static void forget_sides(struct sides *sides)
{
    free((int *)sides->mine.members);
}

/* Combines this side's operands, and has its leader begin to send the result to a member. */
static void reduce_and_send(struct builder *builder, const struct sides *sides, int member,
                            size_t bytes)
{
    if (bytes == 0)
        return;
    bool leads = sides->mine.me == 0;
    struct place result = take_scratch(builder, leads ? bytes : 0);
    reduce_among(builder, &sides->mine, result, builder->source, bytes);
    if (leads)
        add_send(builder, &sides->all, member, result, bytes);
}

static void receive_on_leader(struct builder *builder, const struct sides *sides, int member,
                              struct place to, size_t bytes)
{
    if (sides->mine.me == 0)
        add_receive(builder, &sides->all, member, to, bytes);
    add_await_all(builder);
}

void build_broadcast_across(struct builder *builder)
{
    const struct coll_call *call = builder->call;
    struct place data = builder->destination;
    struct sides sides = find_sides(builder);
    if (call->root == builder->member) {
        add_send(builder, &sides.all, sides.other_leader, builder->source, call->bytes);
    } else if (call->root >= 0) {
        receive_on_leader(builder, &sides, call->root, data, call->bytes);
        broadcast_among(builder, &sides.mine, data, data, call->bytes);
    }
    forget_sides(&sides);
}

void build_reduce_across(struct builder *builder)
{
    const struct coll_call *call = builder->call;
    struct sides sides = find_sides(builder);
    if (call->root == builder->member)
        add_receive(builder, &sides.all, sides.other_leader, builder->destination, call->bytes);
    else if (call->root >= 0)
        reduce_and_send(builder, &sides, call->root, call->bytes);
    forget_sides(&sides);
}

void build_allreduce_across(struct builder *builder)
{
    size_t bytes = builder->call->bytes;
    struct sides sides = find_sides(builder);
    reduce_and_send(builder, &sides, sides.other_leader, bytes);
    receive_on_leader(builder, &sides, sides.other_leader, builder->destination, bytes);
    broadcast_among(builder, &sides.mine, builder->destination, builder->destination, bytes);
    forget_sides(&sides);
}

void build_reduce_scatter_across(struct builder *builder)
{
    struct sides sides = find_sides(builder);
    struct layout blocks = layout_of(builder->source, builder->call->source_blocks, 0);
    size_t bytes = span_bytes(&blocks, 0, sides.mine.count);
    reduce_and_send(builder, &sides, sides.other_leader, bytes);
    blocks.base = take_scratch(builder, sides.mine.me == 0 ? bytes : 0);
    receive_on_leader(builder, &sides, sides.other_leader, blocks.base, bytes);
    funnel_directly(builder, &sides.mine, FROM_ROOT, &blocks, builder->destination,
                    block_bytes(&blocks, sides.mine.me));
    forget_sides(&sides);
}
