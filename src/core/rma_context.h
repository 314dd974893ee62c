/* Contexts, as the one-sided operations see them: what each still owes, and its last fence. */
#pragma once

#include "core/network.h"
#include "core/outbox.h"
#include "core/rma.h"

struct rma_context {
    struct ledger ledgers[LANES];
    _Atomic uint64_t fences[LANES]; /* Each ledger's mark at the last fence. */
    struct outbox *outbox;          /* NULL if threads may use it at once. */
};

static inline void context_empty_outbox(struct rma_context *context)
{
    if (context->outbox)
        outbox_empty(context->outbox);
}

/* The slow halves of the two below, for a ledger that has not reached its fence. */
bool context_owes_rank(struct rma_context *context, enum lane_id id, int rank);
void context_await_rank(struct rma_context *context, enum lane_id id, int rank);

static inline bool context_has_passed_fence(struct rma_context *context, enum lane_id id)
{
    return ledger_has_reached(&context->ledgers[id],
                              atomic_load_explicit(&context->fences[id], memory_order_relaxed));
}

/* Whether writes from before the last fence are still on their way to `rank` on this lane. */
static inline bool context_owes_before_fence(struct rma_context *context, enum lane_id id, int rank)
{
    return UNLIKELY(!context_has_passed_fence(context, id)) && context_owes_rank(context, id, rank);
}

static inline void context_await_before_fence(struct rma_context *context, enum lane_id id,
                                              int rank)
{
    if (UNLIKELY(!context_has_passed_fence(context, id)))
        context_await_rank(context, id, rank);
}
