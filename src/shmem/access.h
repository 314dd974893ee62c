/* Turns the context, address and PE of a call into a place on a rank. A good call pays only for
 * the look-up; finding out what is wrong with a bad one is left to one cold function. */
#pragma once

#include "shmem/context.h"

/* Ends the job with the reason why this range cannot be reached, or is no aligned word. */
COLD _Noreturn void access_refuse(const void *local, size_t bytes, int pe, shmem_ctx_t ctx,
                                  const char *call);

/* Returns `local` if the range is one of the program's constants, and otherwise refuses it. */
COLD char *access_constant(const void *local, size_t bytes, int pe, shmem_ctx_t ctx,
                           const char *call);

/* Where this process can load and store a rank's counterpart of `local`, or NULL. */
void *access_pointer(const void *local, int rank);

/* In these three the range is not empty. */

ALWAYS_INLINE struct remote access_target(const void *local, size_t bytes, int pe, shmem_ctx_t ctx,
                                          const char *call)
{
    struct remote remote;
    if (UNLIKELY(!symmetric_find(local, bytes, context_rank(ctx, pe), &remote)))
        access_refuse(local, bytes, pe, ctx, call);
    return remote;
}

/* For a range that is only read. */
ALWAYS_INLINE struct remote access_source(const void *local, size_t bytes, int pe, shmem_ctx_t ctx,
                                          const char *call)
{
    struct remote remote;
    if (UNLIKELY(!symmetric_find(local, bytes, context_rank(ctx, pe), &remote))) {
        remote = (struct remote){.mapped = access_constant(local, bytes, pe, ctx, call)};
        if (!remote.mapped)
            __builtin_unreachable();
    }
    return remote;
}

/* For the target of an atomic operation. */
ALWAYS_INLINE struct remote access_word(const void *local, size_t width, int pe, shmem_ctx_t ctx,
                                        const char *call)
{
    if (UNLIKELY((uintptr_t)local & (width - 1)))
        access_refuse(local, width, pe, ctx, call);
    return access_target(local, width, pe, ctx, call);
}
