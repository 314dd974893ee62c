/* Keeps layouts in a normal form: adjacent runs are joined, evenly spaced bodies become one loop,
 * and a loop that just continues the loop inside it is merged with that. */
#include "mpi/layout_builder.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

static uint32_t append(struct layout_loops *list, const struct layout_loop *loops, size_t count)
{
    size_t first = list->count;
    list->count += count;
    if (list->count > UINT32_MAX)
        fatal(NULL, "no memory for a datatype of %zu irregular blocks", list->count);
    list->loops = array_make_room(list->loops, &list->capacity, list->count, sizeof *loops);
    memcpy(list->loops + first, loops, count * sizeof *loops);
    return (uint32_t)first;
}

static bool is_one_basic_run(const struct layout_loop *loop)
{
    return loop->children == 0 && loop->count == 1;
}

/* Whether a further body of the loop would lie `distance` after its first. */
static bool continues_at(const struct layout_loop *loop, ptrdiff_t distance)
{
    ptrdiff_t span;
    return !__builtin_mul_overflow(loop->stride, loop->count, &span) && span == distance;
}

/* Makes a sequence the body of a loop that runs once. Changes the sequence. */
static struct layout_loop enclose(struct layout_builder *builder, struct layout_loop *sequence,
                                  size_t count)
{
    struct layout_loop loop = {.offset = sequence->offset,
                               .count = 1,
                               .children = (uint32_t)count,
                               .basic = sequence->basic,
                               .dense = true};
    for (struct layout_loop *child = sequence; child < sequence + count; child++) {
        child->offset -= loop.offset;
        child->bytes_before = loop.body_bytes;
        loop.dense &= layout_loop_is_run(child) && child->offset == (ptrdiff_t)loop.body_bytes;
        loop.basic = child->basic == loop.basic ? loop.basic : 0;
        loop.body_bytes += child->count * child->body_bytes;
    }
    if (loop.dense && loop.basic)
        loop.children = 0;
    else
        loop.first_child = append(&builder->inner, sequence, count);
    return loop;
}

static struct layout_loop repeat(struct layout_builder *builder, struct layout_loop loop,
                                 size_t count, ptrdiff_t stride)
{
    if (count == 1)
        return loop;
    if (loop.count > 1 && !continues_at(&loop, stride))
        loop = enclose(builder, &loop, 1);
    if (loop.count == 1)
        loop.stride = stride;
    loop.count *= count;
    if (loop.children == 0 && layout_loop_is_run(&loop)) {
        loop.body_bytes *= loop.count;
        loop.count = 1;
    }
    return loop;
}

/* Returns the item's root, with its body among the builder's loops. */
static struct layout_loop import(struct layout_builder *builder, const struct layout *item)
{
    struct layout_loop root = item->root;
    if (root.children == 0)
        return root;
    struct layout_import *known = &builder->imports[(uintptr_t)item % LAYOUT_IMPORTS];
    if (known->layout != item) {
        known->layout = item;
        known->first = append(&builder->inner, item->loops, item->loop_count);
        for (size_t i = known->first; i < builder->inner.count; i++)
            if (builder->inner.loops[i].children > 0)
                builder->inner.loops[i].first_child += known->first;
    }
    root.first_child += known->first;
    return root;
}

/* Lets `loop` take over the bodies of `next`, if they are like its own and keep its pace. */
static bool absorb(struct layout_loop *loop, const struct layout_loop *next)
{
    if (loop->first_child != next->first_child || loop->children != next->children ||
        loop->body_bytes != next->body_bytes || loop->basic != next->basic)
        return false;
    ptrdiff_t distance = next->offset - loop->offset;
    ptrdiff_t stride = loop->count == 1 ? distance : loop->stride;
    if ((loop->count > 1 && !continues_at(loop, distance)) ||
        (next->count > 1 && next->stride != stride))
        return false;
    loop->stride = stride;
    loop->count += next->count;
    return true;
}

static void settle_last(struct layout_builder *builder)
{
    struct layout_loops *outer = &builder->outer;
    if (builder->last.count > 0 &&
        (outer->count == 0 || !absorb(&outer->loops[outer->count - 1], &builder->last)))
        append(outer, &builder->last, 1);
}

void layout_add(struct layout_builder *builder, struct layout_part part, const struct layout *item)
{
    if (part.blocks == 0 || part.length == 0 || item->root.count == 0)
        return;
    struct layout_loop block = repeat(builder, import(builder, item), part.length, item->extent);
    struct layout_loop loop = repeat(builder, block, part.blocks, part.stride);
    loop.offset += part.offset;

    struct layout_loop *last = &builder->last;
    if (is_one_basic_run(last) && is_one_basic_run(&loop) && last->basic == loop.basic &&
        last->offset + (ptrdiff_t)last->body_bytes == loop.offset) {
        last->body_bytes += loop.body_bytes;
        return;
    }
    settle_last(builder);
    *last = loop;
}

struct layout *layout_finish(struct layout_builder *builder, ptrdiff_t extent)
{
    settle_last(builder);
    struct layout_loop root = {0};
    if (builder->outer.count == 1)
        root = builder->outer.loops[0];
    else if (builder->outer.count > 1)
        root = enclose(builder, builder->outer.loops, builder->outer.count);

    size_t loop_count = root.children > 0 ? builder->inner.count : 0;
    struct layout *layout = allocate(1, sizeof *layout + loop_count * sizeof root);
    layout->extent = extent;
    layout->loop_count = loop_count;
    layout->root = root;
    if (loop_count > 0)
        memcpy(layout->loops, builder->inner.loops, loop_count * sizeof root);
    free(builder->inner.loops);
    free(builder->outer.loops);
    return layout;
}

struct layout *layout_of_basic(layout_basic basic)
{
    size_t bytes = LAYOUT_BASIC_BYTES(basic);
    struct layout_builder builder = {
        .last = {.count = bytes > 0, .body_bytes = bytes, .basic = basic, .dense = true}};
    return layout_finish(&builder, (ptrdiff_t)bytes);
}
