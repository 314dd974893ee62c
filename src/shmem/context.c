/* Makes and destroys contexts, and orders and completes their operations. */
#include "shmem/context.h"

#include "base/lock.h"
#include "base/pool.h"

static struct {
    struct lock lock; /* Guards the pool, and each team's list of contexts. */
    struct pool pool; /* Never trimmed, so that a stale handle can be read and refused. */
} contexts = {.pool.block_bytes = sizeof(struct sinew_context)};

/* Ends the job before shmem_init, or if the context is SHMEM_CTX_INVALID or was destroyed. */
static void context_require(const char *call, shmem_ctx_t ctx)
{
    require_initialized(call);
    if (ctx == SHMEM_CTX_INVALID)
        fatal(call, "the context is SHMEM_CTX_INVALID; check the result of the call that made it");
    if (!context_operations(ctx))
        fatal(call, "the context has been destroyed");
}

void context_require_pe(const char *call, shmem_ctx_t ctx, int pe)
{
    context_require(call, ctx);
    const struct coll_group *group = ctx == SHMEM_CTX_DEFAULT ? &coll_world : ctx->group;
    if (!group_has(group, pe))
        fatal(call, "PE %d does not exist; the PEs of %s are 0 to %d", pe,
              group == &coll_world ? "this job" : "the context's team", group->size - 1);
}

static int create(const char *call, shmem_team_t handle, long options, shmem_ctx_t *ctx)
{
    const long known = SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE;
    struct team *team = team_find(call, handle);
    require_pointer(call, "ctx", ctx);
    *ctx = SHMEM_CTX_INVALID;
    if (!team || (options & ~known))
        return API_FAILURE;

    struct rma_context *operations = rma_context_create();
    if (options & (SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE))
        rma_context_make_private(operations);
    lock_acquire(&contexts.lock);
    struct sinew_context *context = pool_take(&contexts.pool);
    *context =
        (struct sinew_context){.operations = operations, .group = team->group, .team = handle};
    list_append(&team->contexts, &context->link);
    lock_release(&contexts.lock);
    *ctx = context;
    return 0;
}

static void destroy(struct sinew_context *context)
{
    static const struct coll_group nobody;
    rma_quiet(context->operations, RMA_ALL_RANKS);
    rma_context_destroy(context->operations);
    context->operations = NULL;
    context->group = &nobody;
    lock_acquire(&contexts.lock);
    list_remove(&context->link);
    pool_give(&contexts.pool, context);
    lock_release(&contexts.lock);
}

void contexts_destroy_all(struct team *team)
{
    LIST_EACH (struct sinew_context, context, &team->contexts, link)
        destroy(context);
}

/* For the calls that ignore SHMEM_CTX_INVALID. */
ALWAYS_INLINE bool is_valid(const char *call, shmem_ctx_t ctx)
{
    require_initialized(call);
    if (ctx == SHMEM_CTX_INVALID)
        return false;
    if (UNLIKELY(!context_operations(ctx)))
        context_require(call, ctx);
    return true;
}

API(int, shmem_ctx_create, (long options, shmem_ctx_t *ctx))
{
    return create(CALL, SHMEM_TEAM_WORLD, options, ctx);
}

API(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t *ctx))
{
    return create(CALL, team, options, ctx);
}

API(void, shmem_ctx_destroy, (shmem_ctx_t ctx))
{
    if (ctx == SHMEM_CTX_DEFAULT)
        fatal(CALL, "the default context cannot be destroyed");
    if (is_valid(CALL, ctx))
        destroy(ctx);
}

API(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t *team))
{
    require_pointer(CALL, "team", team);
    *team = SHMEM_TEAM_INVALID;
    if (!is_valid(CALL, ctx))
        return API_FAILURE;
    *team = ctx == SHMEM_CTX_DEFAULT ? SHMEM_TEAM_WORLD : ctx->team;
    return 0;
}

/* A session is a hint to batch, and the network batches any run of operations unasked. */
API(void, shmem_ctx_session_start,
    (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t *config, long config_mask))
{
    (void)options;
    (void)config;
    (void)config_mask;
    is_valid(CALL, ctx);
}

API(void, shmem_ctx_session_stop, (shmem_ctx_t ctx))
{
    if (is_valid(CALL, ctx))
        flush_batches();
}

API(void, shmem_fence, (void))
{
    require_initialized(CALL);
    rma_fence(&rma_default_context);
}

API(void, shmem_ctx_fence, (shmem_ctx_t ctx))
{
    if (is_valid(CALL, ctx))
        rma_fence(context_operations(ctx));
}

API(void, shmem_quiet, (void))
{
    require_initialized(CALL);
    rma_quiet(&rma_default_context, RMA_ALL_RANKS);
}

API(void, shmem_ctx_quiet, (shmem_ctx_t ctx))
{
    if (is_valid(CALL, ctx))
        rma_quiet(context_operations(ctx), RMA_ALL_RANKS);
}

static void quiet_pes(const char *call, shmem_ctx_t ctx, const int *pes, size_t count)
{
    if (!is_valid(call, ctx) || count == 0)
        return;
    require_pointer(call, "target_pes", pes);
    for (size_t i = 0; i < count; i++) {
        context_require_pe(call, ctx, pes[i]);
        rma_quiet(context_operations(ctx), context_rank(ctx, pes[i]));
    }
}

API_WITH_CONTEXT(void, _pe_quiet, (const int *target_pes, size_t npes),
                 quiet_pes(CALL, ctx, target_pes, npes))
