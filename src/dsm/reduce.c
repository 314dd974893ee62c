/* Reductions over shared ranges. Each rank folds the elements of its own master copy into a row of
 * partial results, with coll's vector loops, and an allreduce joins the ranks'. */
#include "dsm/api.h"

#include <math.h>
#include <string.h>

enum {
    ROW_BYTES = 2048
};

struct reduction {
    const char *call;
    enum coll_operator operation;
    enum coll_type type;
    const void *x;
    const void *y; /* The other factor of each term, for a dot product. */
    bool is_dot;
    size_t count;
};

static struct block *check_operand(const struct reduction *reduction, const char *name,
                                   const void *operand, size_t element_bytes)
{
    size_t bytes;
    if (__builtin_mul_overflow(reduction->count, element_bytes, &bytes))
        fatal(reduction->call, "a count of %zu is too large", reduction->count);
    if ((uintptr_t)operand % element_bytes != 0)
        fatal(reduction->call, "%s is %p, which is not aligned to %zu bytes", name, operand,
              element_bytes);
    return require_shared(reduction->call, name, operand, bytes);
}

/* The master copy if all of the range lives here, and otherwise the range itself. */
static const char *nearest(const struct block *block, const char *start, size_t bytes)
{
    size_t offset = (size_t)(start - block->base) - (size_t)engine.rank * block->slice_bytes;
    bool is_here = offset < block->slice_bytes && bytes <= block->slice_bytes - offset;
    return is_here ? block->homes[engine.rank].mapped + block->books_bytes + offset : start;
}

static void fold_own(const struct reduction *reduction, const struct coll_reduction *fold,
                     const struct block *xs, const struct block *ys, char *row)
{
    const struct coll_reduction *multiply = coll_reduction(COLL_PRODUCT, reduction->type);
    const char *x = reduction->x;
    const char *slice = xs->base + (size_t)engine.rank * xs->slice_bytes;
    const char *end = MIN(x + reduction->count * fold->element_bytes, slice + xs->slice_bytes);
    for (const char *at = MAX(x, slice); at < end; at += ROW_BYTES) {
        _Alignas(CACHE_LINE_BYTES) char products[ROW_BYTES];
        size_t bytes = MIN((size_t)(end - at), ROW_BYTES);
        size_t count = bytes / fold->element_bytes;
        const char *terms = nearest(xs, at, bytes);
        if (ys) {
            const char *factors = nearest(ys, (const char *)reduction->y + (at - x), bytes);
            multiply->apply(multiply, products, terms, factors, count);
            terms = products;
        }
        fold->apply(fold, row, row, terms, count);
    }
}

/* `result` comes holding the value for no elements. */
static void reduce(const struct reduction *reduction, void *result)
{
    const struct coll_reduction *fold = coll_reduction(reduction->operation, reduction->type);
    size_t element_bytes = fold->element_bytes;
    struct block *xs = NULL;
    struct block *ys = NULL;
    if (reduction->count > 0) {
        xs = check_operand(reduction, "x", reduction->x, element_bytes);
        ys = reduction->is_dot ? check_operand(reduction, "y", reduction->y, element_bytes) : NULL;
    }
    meet(reduction->call, (uintptr_t)reduction->x, (uintptr_t)reduction->y, reduction->count);
    if (!xs)
        return;

    _Alignas(CACHE_LINE_BYTES) char row[ROW_BYTES];
    memcpy(row, result, element_bytes);
    for (size_t filled = element_bytes; filled < ROW_BYTES; filled *= 2)
        memcpy(row + filled, row, filled);
    fold_own(reduction, fold, xs, ys, row);
    for (size_t half = ROW_BYTES / 2; half >= element_bytes; half /= 2)
        fold->apply(fold, row, row, row + half, half / element_bytes);
    coll_combine(space.ranks, COLL_ALLREDUCE, result, row, 1, fold);
}

#define DEFINE_FOLD(T, name, operation, nothing)                                                   \
    T name(const T *x, size_t count)                                                               \
    {                                                                                              \
        T result = nothing;                                                                        \
        reduce(&(struct reduction){#name, operation, COLL_TYPE_OF(T), x, NULL, false, count},      \
               &result);                                                                           \
        return result;                                                                             \
    }

#define DEFINE_REDUCTIONS(T, suffix)                                                               \
    DEFINE_FOLD(T, sinew_dsm_sum##suffix, COLL_SUM, 0)                                             \
    DEFINE_FOLD(T, sinew_dsm_min##suffix, COLL_MIN, INFINITY)                                      \
    DEFINE_FOLD(T, sinew_dsm_max##suffix, COLL_MAX, -INFINITY)                                     \
    T sinew_dsm_dot##suffix(const T *x, const T *y, size_t count)                                  \
    {                                                                                              \
        T result = 0;                                                                              \
        reduce(&(struct reduction){__func__, COLL_SUM, COLL_TYPE_OF(T), x, y, true, count},        \
               &result);                                                                           \
        return result;                                                                             \
    }

DEFINE_REDUCTIONS(double, )
DEFINE_REDUCTIONS(float, f)
