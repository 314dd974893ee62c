/* One-sided operations. To a neighbour each is a load, a store or an atomic instruction, inline;
 * to any other rank it goes to the network. Every call may be made from any thread. */
#pragma once

#include "core/symmetric.h"
#include "core/wait.h"
#include "wire/atomic.h"

#include <string.h>

/* A set of operations that are ordered by rma_fence and completed by rma_quiet together. */
struct rma_context;

/* Longer transfers are streams, which take the bulk lane and are not copied. */
#define RMA_LONGEST_SMALL_BYTES 8192

/* When a call returns. */
enum rma_return {
    RMA_LATER,    /* At once. Local buffers are in use until the next rma_quiet. */
    RMA_REUSABLE, /* When a source may be reused, or a result has arrived. */
};

/* Exists from engine_start on. */
extern INTERNAL struct rma_context rma_default_context;

struct rma_context *rma_context_create(void);

/* Promises, of a new context, that one thread at a time will use it. */
void rma_context_make_private(struct rma_context *context);

/* Completes the context's operations first. */
void rma_context_destroy(struct rma_context *context);

/* The out-of-line halves of the calls below. While profiling they serve neighbours too. */
void rma_network_put(struct rma_context *context, int rank, uint64_t address, const void *source,
                     size_t length, enum rma_return when);
void rma_network_get(struct rma_context *context, int rank, uint64_t address, void *destination,
                     size_t length, enum rma_return when);
void rma_network_atomic(struct rma_context *context, int rank, uint64_t address,
                        const struct atomic *atomic, void *result, enum rma_return when);
void rma_network_put_signal(struct rma_context *context, int rank, uint64_t address,
                            const void *source, size_t length, uint64_t signal_address,
                            const struct atomic *update, enum rma_return when);
void rma_network_fence(struct rma_context *context);
void rma_network_quiet(struct rma_context *context, int rank);

/* An atomic update, and then a get, as with RMA_LATER, that is read after the update has taken
 * effect. A small get shares its frame. */
void rma_network_get_after(struct rma_context *context, struct remote word, struct atomic update,
                           uint64_t address, void *destination, size_t length);

ALWAYS_INLINE void rma_put(struct rma_context *context, struct remote target, const void *source,
                           size_t length, enum rma_return when)
{
    if (LIKELY(target.mapped))
        memmove(target.mapped, source, length);
    else
        rma_network_put(context, target.rank, target.address, source, length, when);
}

/* A blocking get from a neighbour is over when it returns: a later put may invite the neighbour to
 * overwrite the source. On x86 this is no instruction. */
ALWAYS_INLINE void rma_finish_loads(void)
{
    atomic_thread_fence(memory_order_acquire);
}

ALWAYS_INLINE void rma_get(struct rma_context *context, struct remote source, void *destination,
                           size_t length, enum rma_return when)
{
    if (UNLIKELY(!source.mapped)) {
        rma_network_get(context, source.rank, source.address, destination, length, when);
        return;
    }
    memmove(destination, source.mapped, length);
    if (when == RMA_REUSABLE)
        rma_finish_loads();
}

/* The target must be aligned to the operation's width. Unless `result` is NULL, it receives that
 * many bytes: the word's earlier value. */
ALWAYS_INLINE void rma_atomic(struct rma_context *context, struct remote target,
                              struct atomic atomic, void *result, enum rma_return when)
{
    if (UNLIKELY(!target.mapped)) {
        struct atomic copy = atomic; /* Keeps the original in registers. */
        rma_network_atomic(context, target.rank, target.address, &copy, result, when);
        return;
    }
    uint64_t earlier = atomic_apply(target.mapped, atomic);
    if (result)
        memcpy(result, &earlier, atomic.width);
}

/* A put, then an atomic update of a word on the same rank once the put's bytes are visible. */
ALWAYS_INLINE void rma_put_signal(struct rma_context *context, struct remote target,
                                  const void *source, size_t length, struct remote signal,
                                  struct atomic update, enum rma_return when)
{
    if (UNLIKELY(!signal.mapped)) {
        rma_network_put_signal(context, signal.rank, target.address, source, length, signal.address,
                               &update, when);
        return;
    }
    if (length > 0)
        memmove(target.mapped, source, length);
    atomic_apply(signal.mapped, update);
    wait_wake_neighbour(signal.rank);
}

/* On each rank, the context's earlier puts and atomics take effect before its later ones. */
ALWAYS_INLINE void rma_fence(struct rma_context *context)
{
    atomic_thread_fence(memory_order_release);
    if (progress.has_network || profile.is_on)
        rma_network_fence(context);
}

#define RMA_ALL_RANKS (-1)

/* Returns when the context's earlier operations on `rank`, or on RMA_ALL_RANKS, are complete. */
ALWAYS_INLINE void rma_quiet(struct rma_context *context, int rank)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (progress.has_network || profile.is_on)
        rma_network_quiet(context, rank);
}

/* Stands for a context's operations so far. Zero in a field leaves those out. */
struct rma_mark {
    uint64_t small;
    uint64_t streams;
};

/* It also puts those operations ahead of any later message. */
struct rma_mark rma_mark(struct rma_context *context);

/* Whether those on `rank`, or on RMA_ALL_RANKS, are complete. It makes no progress. A small put is
 * acknowledged with a later reply from its rank, after a while, or after rma_solicit. */
bool rma_has_reached(struct rma_context *context, struct rma_mark mark, int rank);
void rma_solicit(struct rma_context *context);
