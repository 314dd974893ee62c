/* Strided puts and gets. Each block is an operation of its own; the network batches them. */
#include "shmem/strided.h"

#include "shmem/access.h"

/* The arguments of shmem_ibput and shmem_ibget, in elements. */
struct request {
    void *dest;
    const void *source;
    ptrdiff_t dst;
    ptrdiff_t sst;
    size_t bsize;
    size_t nblocks;
    size_t element_bytes;
};

ALWAYS_INLINE void copy_blocks(char *dest, const char *source, struct strided shape,
                               size_t block_bytes)
{
    for (size_t i = 0; i < shape.blocks; i++)
        memmove(dest + i * shape.dest_stride_bytes, source + i * shape.source_stride_bytes,
                block_bytes);
}

void strided_copy(void *dest, const void *source, struct strided shape)
{
    /* With a constant size the loop has no call in it. */
    switch (shape.block_bytes) {
    case sizeof(uint8_t):
        copy_blocks(dest, source, shape, sizeof(uint8_t));
        break;
    case sizeof(uint16_t):
        copy_blocks(dest, source, shape, sizeof(uint16_t));
        break;
    case sizeof(uint32_t):
        copy_blocks(dest, source, shape, sizeof(uint32_t));
        break;
    case sizeof(uint64_t):
        copy_blocks(dest, source, shape, sizeof(uint64_t));
        break;
    default:
        copy_blocks(dest, source, shape, shape.block_bytes);
    }
}

static size_t dest_span(struct strided shape)
{
    return span_of(shape.blocks, shape.dest_stride_bytes, shape.block_bytes);
}

static size_t source_span(struct strided shape)
{
    return span_of(shape.blocks, shape.source_stride_bytes, shape.block_bytes);
}

/* Checks all but the symmetric address. Blocks that touch on both sides become one. */
static struct strided checked_shape(const struct request *request, int pe, shmem_ctx_t ctx,
                                    const char *call)
{
    context_require_pe(call, ctx, pe);
    if (request->nblocks == 0 || request->bsize == 0)
        return (struct strided){0};
    require_strides(call, request->dst, request->sst, request->bsize);
    require_pointer(call, "dest", request->dest);
    require_pointer(call, "source", request->source);
    struct strided shape = {
        .blocks = request->nblocks,
        .block_bytes = bytes_of(request->bsize, request->element_bytes),
        .dest_stride_bytes = bytes_of((size_t)request->dst, request->element_bytes),
        .source_stride_bytes = bytes_of((size_t)request->sst, request->element_bytes),
    };
    require_possible_size(call, MAX(dest_span(shape), source_span(shape)));
    if (request->dst == request->sst && (size_t)request->dst == request->bsize)
        return (struct strided){.blocks = 1, .block_bytes = dest_span(shape)};
    return shape;
}

OUT_OF_LINE void put_strided(const struct request *request, int pe, shmem_ctx_t ctx,
                             const char *call)
{
    struct strided shape = checked_shape(request, pe, ctx, call);
    if (shape.blocks == 0)
        return;
    struct remote target = access_target(request->dest, dest_span(shape), pe, ctx, call);
    if (target.mapped) {
        strided_copy(target.mapped, request->source, shape);
        return;
    }
    for (size_t i = 0; i < shape.blocks; i++)
        rma_put(context_operations(ctx),
                remote_offset(target, (ptrdiff_t)(i * shape.dest_stride_bytes)),
                (const char *)request->source + i * shape.source_stride_bytes, shape.block_bytes,
                RMA_REUSABLE);
}

OUT_OF_LINE void get_strided(const struct request *request, int pe, shmem_ctx_t ctx,
                             const char *call)
{
    struct strided shape = checked_shape(request, pe, ctx, call);
    if (shape.blocks == 0)
        return;
    struct remote from = access_source(request->source, source_span(shape), pe, ctx, call);
    if (from.mapped) {
        strided_copy(request->dest, from.mapped, shape);
        rma_finish_loads();
    } else if (shape.blocks == 1) {
        rma_get(context_operations(ctx), from, request->dest, shape.block_bytes, RMA_REUSABLE);
    } else {
        /* In a context of their own the blocks can be awaited together, and nothing else is. */
        struct rma_context *blocks = rma_context_create();
        for (size_t i = 0; i < shape.blocks; i++)
            rma_get(blocks, remote_offset(from, (ptrdiff_t)(i * shape.source_stride_bytes)),
                    (char *)request->dest + i * shape.dest_stride_bytes, shape.block_bytes,
                    RMA_LATER);
        rma_context_destroy(blocks);
    }
}

#define DEFINE_DIRECTION(T, stem, direction, size, element_bytes)                                  \
    API_WITH_CONTEXT(                                                                              \
        void, stem##_i##direction##size,                                                           \
        (T * dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe),          \
        direction##_strided(&(struct request){dest, source, dst, sst, 1, nelems, element_bytes},   \
                            pe, ctx, CALL))                                                        \
    API_WITH_CONTEXT(void, stem##_ib##direction##size,                                             \
                     (T * dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize,       \
                      size_t nblocks, int pe),                                                     \
                     direction##_strided(                                                          \
                         &(struct request){dest, source, dst, sst, bsize, nblocks, element_bytes}, \
                         pe, ctx, CALL))

#define DEFINE_STRIDED(T, stem, size, element_bytes)                                               \
    DEFINE_DIRECTION(T, stem, put, size, element_bytes)                                            \
    DEFINE_DIRECTION(T, stem, get, size, element_bytes)

FOR_EACH_ELEMENT(DEFINE_STRIDED)
