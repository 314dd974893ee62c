/* Checks a layout that another rank has sent, so that no traversal leaves the bounds found here. */
#include "mpi/layout.h"

#include "base/error.h"

#include <stdlib.h>

/* What is known of the sequence that starts at a loop. Many loops may share it. */
struct body {
    uint32_t children; /* 0 until it has been checked. */
    size_t bytes;
    ptrdiff_t low;
    ptrdiff_t high;
};

struct checking {
    const struct layout_loop *loops;
    struct body *bodies;
};

static bool check_loop(const struct checking *checking, const struct layout_loop *loop,
                       size_t index, struct body *whole);

static bool check_sequence(const struct checking *checking, const struct layout_loop *loop)
{
    struct body *body = &checking->bodies[loop->first_child];
    if (body->children > 0)
        return body->children == loop->children;
    for (size_t i = loop->first_child; i < (size_t)loop->first_child + loop->children; i++) {
        struct body child;
        if (checking->loops[i].bytes_before != body->bytes ||
            !check_loop(checking, &checking->loops[i], loop->first_child, &child) ||
            __builtin_add_overflow(body->bytes, child.bytes, &body->bytes))
            return false;
        body->low = MIN(body->low, child.low);
        body->high = MAX(body->high, child.high);
    }
    body->children = loop->children;
    return true;
}

/* The loop's body must lie before `index`, which rules out cycles. */
static bool check_loop(const struct checking *checking, const struct layout_loop *loop,
                       size_t index, struct body *whole)
{
    if (loop->count == 0 || loop->body_bytes == 0 || loop->body_bytes > PTRDIFF_MAX ||
        (size_t)loop->first_child + loop->children > index ||
        (loop->basic && LAYOUT_BASIC_BYTES((layout_basic)loop->basic) == 0))
        return false;
    struct body body = {.bytes = loop->body_bytes};
    if (loop->children > 0) {
        if (!check_sequence(checking, loop))
            return false;
        body = checking->bodies[loop->first_child];
    } else if (!loop->dense || !loop->basic) {
        return false;
    }
    if (loop->dense)
        body.high = MAX(body.high, (ptrdiff_t)loop->body_bytes);

    ptrdiff_t last;
    return body.bytes == loop->body_bytes &&
           !__builtin_mul_overflow(loop->count, body.bytes, &whole->bytes) &&
           !__builtin_mul_overflow(loop->count - 1, loop->stride, &last) &&
           !__builtin_add_overflow(loop->offset, last, &last) &&
           !__builtin_add_overflow(MIN(loop->offset, last), body.low, &whole->low) &&
           !__builtin_add_overflow(MAX(loop->offset, last), body.high, &whole->high);
}

const struct layout *layout_accept(const void *description, size_t bytes, ptrdiff_t *low,
                                   ptrdiff_t *high)
{
    const struct layout *layout = description;
    if (bytes < sizeof *layout || layout->loop_count > UINT32_MAX ||
        layout_description_bytes(layout) != bytes || layout->root.bytes_before != 0)
        return NULL;
    struct body few[8] = {0};
    bool is_large = layout->loop_count > COUNT_OF(few);
    struct checking checking = {layout->loops,
                                is_large ? allocate(layout->loop_count, sizeof *few) : few};
    struct body item = {0};
    bool is_sound = check_loop(&checking, &layout->root, layout->loop_count, &item);
    if (is_large)
        free(checking.bodies);
    *low = item.low;
    *high = item.high;
    return is_sound ? layout : NULL;
}
