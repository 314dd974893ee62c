/* Traverses layouts. One descent cuts any range of the packed stream into whole bodies and pieces
 * of runs; packing, walking and counting differ only in what they do with those. */
#include "mpi/layout.h"

#include "base/copy.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* Small bodies are copied a field at a time, over as many of them as stay in the nearest cache. */
#define TILE_BYTES (4 * KIB)

/* Some consecutive bodies of a loop. */
struct bodies {
    const struct layout_loop *loop;
    const struct layout_loop *children;
    uintptr_t address; /* Of the first. */
    size_t count;
};

struct traversal {
    const struct layout_loop *loops;
    void (*take)(struct traversal *self, struct bodies bodies);
};

static uintptr_t step(uintptr_t address, size_t count, ptrdiff_t stride)
{
    return address + count * (size_t)stride;
}

static struct bodies bodies_of(const struct layout_loop *loops, const struct layout_loop *loop,
                               uintptr_t around)
{
    return (struct bodies){loop, loops + loop->first_child, around + (uintptr_t)loop->offset,
                           loop->count};
}

static const struct layout_loop *child_holding(struct bodies body, size_t byte)
{
    const struct layout_loop *child = body.children;
    for (size_t left = body.loop->children; left > 1; left -= left / 2)
        if (child[left / 2].bytes_before <= byte)
            child += left / 2;
    return child;
}

static void traverse_loop(struct traversal *traversal, struct bodies all, size_t first,
                          size_t bytes);

static void traverse_body(struct traversal *traversal, struct bodies body, size_t first,
                          size_t bytes)
{
    if (body.loop->children == 0) {
        struct layout_loop piece = {.body_bytes = bytes, .basic = body.loop->basic, .dense = true};
        traversal->take(traversal, (struct bodies){&piece, NULL, body.address + first, 1});
        return;
    }
    const struct layout_loop *child = child_holding(body, first);
    for (first -= child->bytes_before; bytes > 0; child++, first = 0) {
        size_t here = MIN(bytes, child->count * child->body_bytes - first);
        traverse_loop(traversal, bodies_of(traversal->loops, child, body.address), first, here);
        bytes -= here;
    }
}

static void traverse_loop(struct traversal *traversal, struct bodies all, size_t first,
                          size_t bytes)
{
    size_t body_bytes = all.loop->body_bytes;
    ptrdiff_t stride = all.loop->stride;
    if (first > 0) {
        all.address = step(all.address, first / body_bytes, stride);
        first %= body_bytes;
    }
    if (first > 0) {
        size_t head = MIN(bytes, body_bytes - first);
        traverse_body(traversal, all, first, head);
        all.address = step(all.address, 1, stride);
        bytes -= head;
    }
    all.count = bytes / body_bytes;
    if (all.count > 0)
        traversal->take(traversal, all);
    all.address = step(all.address, all.count, stride);
    if (bytes % body_bytes > 0)
        traverse_body(traversal, all, 0, bytes % body_bytes);
}

static void traverse(struct traversal *traversal, const struct layout *layout, const void *buffer,
                     size_t first, size_t bytes)
{
    if (bytes == 0)
        return;
    traversal->loops = layout->loops;

    /* The items are one more loop, which merges with the root if that runs once. */
    struct layout_loop root = layout->root;
    struct layout_loop items = root;
    struct bodies all = bodies_of(layout->loops, &items, (uintptr_t)buffer);
    items.stride = layout->extent;
    if (root.count > 1) {
        root.offset = 0;
        items.body_bytes *= root.count;
        items.children = 1;
        items.dense = layout_loop_is_run(&root);
        all.children = &root;
    }
    traverse_loop(traversal, all, first, bytes);
}

/* Equal pieces, evenly spaced on both sides. */
struct strided {
    uintptr_t to;
    ptrdiff_t to_stride;
    uintptr_t from;
    ptrdiff_t from_stride;
    size_t count;
};

ALWAYS_INLINE void copy_ends(struct strided pieces, size_t bytes, size_t width)
{
    for (; pieces.count > 0; pieces.count--) {
        char *to = (char *)pieces.to;
        const char *from = (const char *)pieces.from;
        if (bytes == width)
            memcpy(to, from, width);
        else
            copy_both_ends(to, from, bytes, width);
        pieces.to += (size_t)pieces.to_stride;
        pieces.from += (size_t)pieces.from_stride;
    }
}

ALWAYS_INLINE void copy_strided(struct strided pieces, size_t bytes)
{
    if (bytes == 8)
        copy_ends(pieces, 8, 8);
    else if (bytes == 4)
        copy_ends(pieces, 4, 4);
    else if (bytes > 64)
        copy_ends(pieces, bytes, bytes);
    else if (bytes > 32)
        copy_ends(pieces, bytes, 32);
    else if (bytes >= 16)
        copy_ends(pieces, bytes, 16);
    else if (bytes > 8)
        copy_ends(pieces, bytes, 8);
    else if (bytes > 4)
        copy_ends(pieces, bytes, 4);
    else if (bytes > 1)
        copy_ends(pieces, bytes, 2);
    else
        copy_ends(pieces, 1, 1);
}

struct copying {
    struct traversal traversal;
    uintptr_t packed;
    bool packs;
};

ALWAYS_INLINE void copy_dense(const struct copying *copying, uintptr_t address, ptrdiff_t stride,
                              uintptr_t packed, size_t packed_stride, size_t count, size_t bytes)
{
    struct strided pack = {packed, (ptrdiff_t)packed_stride, address, stride, count};
    struct strided unpack = {address, stride, packed, (ptrdiff_t)packed_stride, count};
    copy_strided(copying->packs ? pack : unpack, bytes);
}

static void copy_bodies(const struct copying *copying, struct bodies bodies, uintptr_t packed);

/* Copies one child of each of the bodies. */
ALWAYS_INLINE void copy_child(const struct copying *copying, struct bodies tile,
                              const struct layout_loop *child, uintptr_t packed)
{
    const struct layout_loop *loop = tile.loop;
    struct bodies inner = bodies_of(copying->traversal.loops, child, tile.address);
    packed += child->bytes_before;
    if (child->dense && tile.count == 1) {
        copy_dense(copying, inner.address, child->stride, packed, child->body_bytes, child->count,
                   child->body_bytes);
    } else if (child->dense && child->count < tile.count) {
        for (size_t i = 0; i < child->count; i++)
            copy_dense(copying, step(inner.address, i, child->stride), loop->stride,
                       packed + i * child->body_bytes, loop->body_bytes, tile.count,
                       child->body_bytes);
    } else {
        for (size_t i = 0; i < tile.count; i++) {
            copy_bodies(copying, inner, packed + i * loop->body_bytes);
            inner.address = step(inner.address, 1, loop->stride);
        }
    }
}

static void copy_bodies(const struct copying *copying, struct bodies bodies, uintptr_t packed)
{
    const struct layout_loop *loop = bodies.loop;
    size_t bytes = loop->body_bytes;
    if (loop->dense) {
        bool joined = loop->stride == (ptrdiff_t)bytes;
        copy_dense(copying, bodies.address, loop->stride, packed, bytes, joined ? 1 : bodies.count,
                   joined ? bodies.count * bytes : bytes);
        return;
    }
    size_t most = bodies.count == 1 ? 1 : MAX(TILE_BYTES / MAX(bytes, CACHE_LINE_BYTES), 1);
    for (size_t left = bodies.count; left > 0; left -= bodies.count) {
        bodies.count = MIN(left, most);
        for (uint32_t i = 0; i < loop->children; i++)
            copy_child(copying, bodies, &bodies.children[i], packed);
        bodies.address = step(bodies.address, bodies.count, loop->stride);
        packed += bodies.count * bytes;
    }
}

static void take_for_copy(struct traversal *traversal, struct bodies bodies)
{
    struct copying *copying = CONTAINER_OF(traversal, struct copying, traversal);
    copy_bodies(copying, bodies, copying->packed);
    copying->packed += bodies.count * bodies.loop->body_bytes;
}

void layout_pack(const struct layout *layout, const void *buffer, size_t first, size_t bytes,
                 void *packed)
{
    struct copying copying = {{.take = take_for_copy}, (uintptr_t)packed, true};
    traverse(&copying.traversal, layout, buffer, first, bytes);
}

void layout_unpack(const struct layout *layout, void *buffer, size_t first, size_t bytes,
                   const void *packed)
{
    struct copying copying = {{.take = take_for_copy}, (uintptr_t)packed, false};
    traverse(&copying.traversal, layout, buffer, first, bytes);
}

struct walking {
    struct traversal traversal;
    bool typed;
    layout_visitor *visit;
    void *context;

    /* The run that may yet grow. */
    uintptr_t offset;
    size_t bytes;
    layout_basic basic;
};

static void end_run(struct walking *walking)
{
    if (walking->bytes > 0)
        walking->visit(walking->context, (ptrdiff_t)walking->offset, walking->bytes,
                       walking->basic);
    walking->bytes = 0;
}

static void add_run(struct walking *walking, uintptr_t offset, size_t bytes, layout_basic basic)
{
    if (offset != walking->offset + walking->bytes || basic != walking->basic) {
        end_run(walking);
        walking->offset = offset;
        walking->basic = basic;
    }
    walking->bytes += bytes;
}

static void take_for_walk(struct traversal *traversal, struct bodies bodies)
{
    struct walking *walking = CONTAINER_OF(traversal, struct walking, traversal);
    const struct layout_loop *loop = bodies.loop;
    layout_basic basic = walking->typed ? (layout_basic)loop->basic : 0;
    bool is_run = loop->children == 0 || (loop->dense && !walking->typed);
    if (is_run && loop->stride == (ptrdiff_t)loop->body_bytes) {
        add_run(walking, bodies.address, bodies.count * loop->body_bytes, basic);
        return;
    }
    for (size_t i = 0; i < bodies.count; i++) {
        uintptr_t address = step(bodies.address, i, loop->stride);
        if (is_run)
            add_run(walking, address, loop->body_bytes, basic);
        for (uint32_t child = 0; child < loop->children && !is_run; child++)
            take_for_walk(traversal, bodies_of(traversal->loops, &bodies.children[child], address));
    }
}

void layout_walk(const struct layout *layout, size_t first, size_t bytes, bool typed,
                 layout_visitor *visit, void *context)
{
    struct walking walking = {
        .traversal.take = take_for_walk, .typed = typed, .visit = visit, .context = context};
    traverse(&walking.traversal, layout, NULL, first, bytes);
    end_run(&walking);
}

static size_t elements_in_body(const struct layout_loop *loops, struct bodies body)
{
    if (body.loop->basic)
        return body.loop->body_bytes / LAYOUT_BASIC_BYTES(body.loop->basic);
    size_t elements = 0;
    for (uint32_t i = 0; i < body.loop->children; i++) {
        struct bodies inner = bodies_of(loops, &body.children[i], 0);
        elements += inner.count * elements_in_body(loops, inner);
    }
    return elements;
}

struct counting {
    struct traversal traversal;
    size_t elements;
    bool splits;
};

static void take_for_count(struct traversal *traversal, struct bodies bodies)
{
    struct counting *counting = CONTAINER_OF(traversal, struct counting, traversal);
    const struct layout_loop *loop = bodies.loop;
    counting->elements += bodies.count * elements_in_body(traversal->loops, bodies);
    counting->splits |= loop->basic && loop->body_bytes % LAYOUT_BASIC_BYTES(loop->basic) != 0;
}

bool layout_count_elements(const struct layout *layout, size_t bytes, size_t *elements)
{
    if (bytes > 0 && layout->root.count == 0)
        return false;
    struct counting counting = {.traversal.take = take_for_count};
    traverse(&counting.traversal, layout, NULL, 0, bytes);
    *elements = counting.elements;
    return !counting.splits;
}

/* The loop is taken to go on for as long as there are elements. */
static size_t bytes_of_elements(const struct layout_loop *loops, const struct layout_loop *loop,
                                size_t elements)
{
    if (loop->basic)
        return elements * LAYOUT_BASIC_BYTES(loop->basic);
    size_t in_body = elements_in_body(loops, bodies_of(loops, loop, 0));
    size_t bytes = elements / MAX(in_body, 1) * loop->body_bytes;
    elements %= MAX(in_body, 1);
    for (const struct layout_loop *child = loops + loop->first_child; elements > 0; child++) {
        size_t in_child = child->count * elements_in_body(loops, bodies_of(loops, child, 0));
        if (elements <= in_child)
            return bytes + child->bytes_before + bytes_of_elements(loops, child, elements);
        elements -= in_child;
    }
    return bytes;
}

size_t layout_bytes_of_elements(const struct layout *layout, size_t elements)
{
    return bytes_of_elements(layout->loops, &layout->root, elements);
}
