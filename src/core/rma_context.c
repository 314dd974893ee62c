/* Contexts of one-sided operations: their fences, and waiting for them to complete.
 *
 * The urgent lane applies everything in order, so a fence within it is free. A fence only marks the
 * context's ledgers, and rma.c holds later operations to the marks. A fabric's own atomics keep no
 * order with the urgent lane, so beside them a fence waits. */
#include "core/rma_context.h"

#include "core/fabric.h"

#define EMPTY_LEDGER(ledger)                                                                       \
    {                                                                                              \
        .entries = { &(ledger).entries, &(ledger).entries }                                        \
    }

struct rma_context rma_default_context = {
    .ledgers = {EMPTY_LEDGER(rma_default_context.ledgers[LANE_URGENT]),
                EMPTY_LEDGER(rma_default_context.ledgers[LANE_BULK])},
};

struct rma_context *rma_context_create(void)
{
    struct rma_context *context = allocate(1, sizeof *context);
    for (int id = 0; id < LANES; id++)
        ledger_init(&context->ledgers[id]);
    return context;
}

void rma_context_make_private(struct rma_context *context)
{
    if (progress.has_network)
        context->outbox = outbox_create(&context->ledgers[LANE_URGENT]);
}

void rma_context_destroy(struct rma_context *context)
{
    rma_quiet(context, RMA_ALL_RANKS);
    if (context->outbox)
        outbox_destroy(context->outbox);
    free(context);
}

static bool owes(struct rma_context *context, enum lane_id id, uint64_t mark, int rank,
                 bool only_writes)
{
    if (LIKELY(ledger_has_reached(&context->ledgers[id], mark)))
        return false;
    if (rank == RMA_ALL_RANKS)
        return true;
    struct lane *lane = network_lock(id);
    bool owed = ledger_owes(&context->ledgers[id], mark, (uint32_t)rank, only_writes);
    lock_release(&lane->lock);
    return owed;
}

bool context_owes_rank(struct rma_context *context, enum lane_id id, int rank)
{
    return owes(context, id, atomic_load_explicit(&context->fences[id], memory_order_relaxed), rank,
                true);
}

void context_await_rank(struct rma_context *context, enum lane_id id, int rank)
{
    uint64_t mark = atomic_load_explicit(&context->fences[id], memory_order_relaxed);
    if (!owes(context, id, mark, rank, true))
        return;
    if (id == LANE_URGENT)
        network_solicit(&context->ledgers[id]);
    WAIT_UNTIL(!owes(context, id, mark, rank, true), NULL, 0);
}

void rma_network_fence(struct rma_context *context)
{
    if (UNLIKELY(profile.is_on))
        profile_fence();
    context_empty_outbox(context);
    for (int id = 0; id < LANES; id++) {
        /* Threads may fence one context at once; its marks only rise. */
        uint64_t mark = ledger_mark(&context->ledgers[id]);
        uint64_t earlier = atomic_load_explicit(&context->fences[id], memory_order_relaxed);
        while (earlier < mark &&
               !atomic_compare_exchange_weak(&context->fences[id], &earlier, mark))
            continue;
    }
    if (UNLIKELY(fabric.atomics))
        context_await_before_fence(context, LANE_URGENT, RMA_ALL_RANKS);
}

void rma_network_quiet(struct rma_context *context, int rank)
{
    context_empty_outbox(context);
    uint64_t urgent = ledger_mark(&context->ledgers[LANE_URGENT]);
    uint64_t bulk = ledger_mark(&context->ledgers[LANE_BULK]);
    if (owes(context, LANE_URGENT, urgent, rank, false))
        network_solicit(&context->ledgers[LANE_URGENT]);
    WAIT_UNTIL(!owes(context, LANE_URGENT, urgent, rank, false) &&
                   !owes(context, LANE_BULK, bulk, rank, false),
               NULL, 0);
    if (UNLIKELY(profile.is_on))
        profile_complete(true);
}

struct rma_mark rma_mark(struct rma_context *context)
{
    context_empty_outbox(context);
    return (struct rma_mark){ledger_mark(&context->ledgers[LANE_URGENT]),
                             ledger_mark(&context->ledgers[LANE_BULK])};
}

bool rma_has_reached(struct rma_context *context, struct rma_mark mark, int rank)
{
    bool has_reached = !owes(context, LANE_URGENT, mark.small, rank, false) &&
                       !owes(context, LANE_BULK, mark.streams, rank, false);
    if (UNLIKELY(profile.is_on) && has_reached)
        profile_complete(false);
    return has_reached;
}

void rma_solicit(struct rma_context *context)
{
    network_solicit(&context->ledgers[LANE_URGENT]);
}
