/* Reductions over shared ranges. Each rank folds the elements of its own master copy into a row of
 * partial results, with coll's vector loops, and an allreduce joins the ranks'.
 *
 * A master is final only once every rank has released. But usually no rank writes to another's, so
 * each folds at once, and one allreduce is both the barrier and the reduction. It also tells
 * whether any rank has a doubt, and all then fold again. */
#include "dsm/api.h"

#include <math.h>

enum {
    ROW_BYTES = 2048,
    DIGEST_BITS = 32, /* The sum of every rank's is exact in a double. */
};

struct reduction {
    const char *call;
    enum coll_operator operation;
    size_t element_bytes;
    double nothing; /* The result for no elements. */
    const char *x;
    const char *y; /* The other factor of each term, for a dot product. */
    bool is_dot;
    size_t count;
};

/* The terms that are this rank's to fold. */
struct part {
    const char *x;
    const char *y;
    size_t bytes;
    bool needs_cache; /* Some of `y` lives elsewhere. */
};

static struct block *check_operand(const struct reduction *reduction, const char *name,
                                   const void *operand)
{
    size_t bytes;
    if (__builtin_mul_overflow(reduction->count, reduction->element_bytes, &bytes))
        fatal(reduction->call, "a count of %zu is too large", reduction->count);
    if ((uintptr_t)operand % reduction->element_bytes != 0)
        fatal(reduction->call, "%s is %p, which is not aligned to %zu bytes", name, operand,
              reduction->element_bytes);
    return require_shared(reduction->call, name, operand, bytes);
}

static struct part find_part(const struct reduction *reduction)
{
    if (reduction->count == 0)
        return (struct part){0};
    const struct block *xs = check_operand(reduction, "x", reduction->x);
    const struct block *ys = reduction->is_dot ? check_operand(reduction, "y", reduction->y) : NULL;
    const char *slice = xs->base + (size_t)engine.rank * xs->slice_bytes;
    const char *start = MAX(reduction->x, slice);
    const char *end =
        MIN(reduction->x + reduction->count * reduction->element_bytes, slice + xs->slice_bytes);
    if (start >= end)
        return (struct part){0};
    struct part part = {.x = block_master(xs, start).mapped, .bytes = (size_t)(end - start)};
    if (ys) {
        const char *y = reduction->y + (start - reduction->x);
        struct remote first = block_master(ys, y);
        part.needs_cache =
            first.rank != engine.rank || block_master(ys, y + part.bytes - 1).rank != engine.rank;
        part.y = part.needs_cache ? y : first.mapped;
    }
    return part;
}

static double fold_part(const struct reduction *reduction, struct part part)
{
    bool is_double = reduction->element_bytes == sizeof(double);
    enum coll_type type = is_double ? COLL_DOUBLE : COLL_FLOAT;
    const struct coll_reduction *fold = coll_reduction(reduction->operation, type);
    const struct coll_reduction *multiply = coll_reduction(COLL_PRODUCT, type);
    _Alignas(CACHE_LINE_BYTES) union {
        char bytes[ROW_BYTES];
        double doubles[ROW_BYTES / sizeof(double)];
        float floats[ROW_BYTES / sizeof(float)];
    } row, products;
    for (size_t i = 0; i < COUNT_OF(row.doubles) && is_double; i++)
        row.doubles[i] = reduction->nothing;
    for (size_t i = 0; i < COUNT_OF(row.floats) && !is_double; i++)
        row.floats[i] = (float)reduction->nothing;

    for (size_t done = 0; done < part.bytes; done += ROW_BYTES) {
        size_t count = MIN(part.bytes - done, ROW_BYTES) / fold->element_bytes;
        if (part.y)
            multiply->apply(multiply, &products, part.x + done, part.y + done, count);
        fold->apply(fold, &row, &row, part.y ? products.bytes : part.x + done, count);
    }
    for (size_t half = ROW_BYTES / 2; half >= fold->element_bytes; half /= 2)
        fold->apply(fold, &row, &row, row.bytes + half, half / fold->element_bytes);
    return is_double ? row.doubles[0] : row.floats[0];
}

static double reduce(const struct reduction *reduction)
{
    static bool was_doubted; /* The last time. The same on every rank. */
    const struct coll_reduction *join = coll_reduction(reduction->operation, COLL_DOUBLE);
    struct part part = find_part(reduction);
    struct meeting meeting = meeting_begin(reduction->call, (uintptr_t)reduction->x,
                                           (uintptr_t)reduction->y, reduction->count);
    bool doubts = !space.is_paged || meeting.has_written_far || part.needs_cache;
    double digest = (double)(meeting.digest >> DIGEST_BITS);
    struct {
        double result, doubt, digest;
    } all = {doubts || was_doubted ? 0 : fold_part(reduction, part),
             reduction->operation == COLL_MIN ? -doubts : doubts, digest};
    coll_combine(space.ranks, COLL_ALLREDUCE, &all, &all, sizeof all / sizeof(double), join);
    meeting_end(reduction->call,
                all.digest == digest * (reduction->operation == COLL_SUM ? engine.size : 1));

    if (was_doubted || all.doubt != 0) {
        all.result = fold_part(reduction, part);
        coll_combine(space.ranks, COLL_ALLREDUCE, &all.result, &all.result, 1, join);
    }
    was_doubted = all.doubt != 0;
    return all.result;
}

#define DEFINE_FOLD(T, name, operation, nothing)                                                   \
    T name(const T *x, size_t count)                                                               \
    {                                                                                              \
        return (T)reduce(&(struct reduction){__func__, operation, sizeof(T), nothing,              \
                                             (const char *)x, NULL, false, count});                \
    }

#define DEFINE_REDUCTIONS(T, suffix)                                                               \
    DEFINE_FOLD(T, sinew_dsm_sum##suffix, COLL_SUM, 0)                                             \
    DEFINE_FOLD(T, sinew_dsm_min##suffix, COLL_MIN, INFINITY)                                      \
    DEFINE_FOLD(T, sinew_dsm_max##suffix, COLL_MAX, -INFINITY)                                     \
    T sinew_dsm_dot##suffix(const T *x, const T *y, size_t count)                                  \
    {                                                                                              \
        return (T)reduce(&(struct reduction){__func__, COLL_SUM, sizeof(T), 0, (const char *)x,    \
                                             (const char *)y, true, count});                       \
    }

DEFINE_REDUCTIONS(double, )
DEFINE_REDUCTIONS(float, f)
