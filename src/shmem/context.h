/* Contexts: a set of the engine's one-sided operations, with a team's numbering of PEs. */
#pragma once

#include "core/rma.h"
#include "shmem/team.h"

struct sinew_context {
    struct list link;               /* Among its team's. */
    struct rma_context *operations; /* NULL once destroyed. */
    const struct coll_group *group; /* Empty once destroyed. */
    shmem_team_t team;
};

/* Completes their operations first. */
void contexts_destroy_all(struct team *team);

/* Ends the job for the same causes, or if the context's team has no such PE. */
void context_require_pe(const char *call, shmem_ctx_t ctx, int pe);

/* The job's rank for a PE. For a bad context or PE it is a number that is no rank. */
ALWAYS_INLINE int context_rank(shmem_ctx_t ctx, int pe)
{
    if (ctx == SHMEM_CTX_DEFAULT)
        return pe;
    if (UNLIKELY(ctx == SHMEM_CTX_INVALID))
        return -1;
    if (LIKELY(ctx->group == &coll_world))
        return pe;
    return group_has(ctx->group, pe) ? coll_group_rank(ctx->group, pe) : -1;
}

/* The context must be valid. */
ALWAYS_INLINE struct rma_context *context_operations(shmem_ctx_t ctx)
{
    return ctx == SHMEM_CTX_DEFAULT ? &rma_default_context : ctx->operations;
}

/* Sends the operations, of any context, that the network holds back for batching. */
ALWAYS_INLINE void flush_batches(void)
{
    if (progress.has_network)
        progress_flush();
}
