/* Contiguous puts and gets, of one element or many. */
#include "base/copy.h"
#include "shmem/access.h"

/* The network needs the address of an element. Taking it out here keeps the callers' same-host
 * path free of a stack frame. */
#define DEFINE_NETWORK_ELEMENT(T, stem, ...)                                                       \
    OUT_OF_LINE void network_p##stem(shmem_ctx_t ctx, int rank, uint64_t address, T value)         \
    {                                                                                              \
        rma_network_put(context_operations(ctx), rank, address, &value, sizeof value,              \
                        RMA_REUSABLE);                                                             \
    }                                                                                              \
    OUT_OF_LINE T network_g##stem(shmem_ctx_t ctx, int rank, uint64_t address)                     \
    {                                                                                              \
        T value;                                                                                   \
        rma_network_get(context_operations(ctx), rank, address, &value, sizeof value,              \
                        RMA_REUSABLE);                                                             \
        return value;                                                                              \
    }

#define DEFINE_ELEMENT(T, stem, ...)                                                               \
    DEFINE_NETWORK_ELEMENT(T, stem)                                                                \
    API_WITH_CONTEXT(void, stem##_p, (T * dest, T value, int pe), {                                \
        struct remote target = access_target(dest, sizeof value, pe, ctx, CALL);                   \
        if (LIKELY(target.mapped))                                                                 \
            memcpy(target.mapped, &value, sizeof value);                                           \
        else                                                                                       \
            network_p##stem(ctx, target.rank, target.address, value);                              \
    })                                                                                             \
    API_WITH_CONTEXT(T, stem##_g, (const T *source, int pe), {                                     \
        T value;                                                                                   \
        struct remote from = access_source(source, sizeof value, pe, ctx, CALL);                   \
        if (UNLIKELY(!from.mapped))                                                                \
            return network_g##stem(ctx, from.rank, from.address);                                  \
        memcpy(&value, from.mapped, sizeof value);                                                 \
        rma_finish_loads();                                                                        \
        return value;                                                                              \
    })

SINEW_RMA_TYPES(DEFINE_ELEMENT, )

ALWAYS_INLINE void put(void *dest, const void *source, size_t bytes, int pe, shmem_ctx_t ctx,
                       const char *call, enum rma_return when)
{
    if (UNLIKELY(bytes == 0)) {
        context_require_pe(call, ctx, pe);
        return;
    }
    struct remote target = access_target(dest, bytes, pe, ctx, call);
    require_pointer(call, "source", source);
    if (LIKELY(target.mapped))
        copy_once(target.mapped, source, bytes);
    else
        rma_put(context_operations(ctx), target, source, bytes, when);
}

ALWAYS_INLINE void get(void *dest, const void *source, size_t bytes, int pe, shmem_ctx_t ctx,
                       const char *call, enum rma_return when)
{
    if (UNLIKELY(bytes == 0)) {
        context_require_pe(call, ctx, pe);
        return;
    }
    require_pointer(call, "dest", dest);
    struct remote from = access_source(source, bytes, pe, ctx, call);
    if (LIKELY(from.mapped))
        copy_once(dest, from.mapped, bytes);
    else
        rma_get(context_operations(ctx), from, dest, bytes, when);
    if (when == RMA_REUSABLE)
        rma_finish_loads();
}

#define DEFINE_SHARED(name, direction, when)                                                       \
    OUT_OF_LINE void name(void *dest, const void *source, size_t bytes, int pe, shmem_ctx_t ctx,   \
                          const char *call)                                                        \
    {                                                                                              \
        direction(dest, source, bytes, pe, ctx, call, when);                                       \
    }

DEFINE_SHARED(put_blocking, put, RMA_REUSABLE)
DEFINE_SHARED(get_blocking, get, RMA_REUSABLE)
DEFINE_SHARED(put_later, put, RMA_LATER)
DEFINE_SHARED(get_later, get, RMA_LATER)

#define DEFINE_TRANSFER(T, name, element_bytes, shared)                                            \
    API_WITH_CONTEXT(void, name, (T * dest, const T *source, size_t nelems, int pe),               \
                     shared(dest, source, bytes_of(nelems, element_bytes), pe, ctx, CALL))

#define DEFINE_TRANSFERS(T, stem, size, element_bytes)                                             \
    DEFINE_TRANSFER(T, stem##_put##size, element_bytes, put_blocking)                              \
    DEFINE_TRANSFER(T, stem##_get##size, element_bytes, get_blocking)                              \
    DEFINE_TRANSFER(T, stem##_put##size##_nbi, element_bytes, put_later)                           \
    DEFINE_TRANSFER(T, stem##_get##size##_nbi, element_bytes, get_later)

FOR_EACH_ELEMENT(DEFINE_TRANSFERS)
DEFINE_TRANSFERS(void, , mem, 1)
