/* Explains why a remote access is refused, and answers the program's questions about access. */
#include "shmem/access.h"

#include "core/engine.h"

static bool is_symmetric(const void *local, size_t bytes)
{
    struct remote unused;
    return symmetric_find(local, bytes, engine.rank, &unused);
}

void access_refuse(const void *local, size_t bytes, int pe, shmem_ctx_t ctx, const char *call)
{
    context_require_pe(call, ctx, pe);
    require_possible_size(call, bytes);
    if (is_symmetric(local, bytes))
        fatal(call, "address %p is misaligned; this call needs a multiple of %zu", local, bytes);
    if (is_symmetric(local, 1) ||
        (symmetric_is_constant(local, 1) && !symmetric_is_constant(local, bytes)))
        fatal(call, "the %zu bytes at %p run past the end of symmetric memory; check the count",
              bytes, local);
    if (symmetric_is_constant(local, 1))
        fatal(call, "address %p is a constant, which only a get can use", local);
    fatal(call,
          "address %p is not symmetric; allocate it with shmem_malloc, or make it a global or "
          "static variable of the executable",
          local);
}

char *access_constant(const void *local, size_t bytes, int pe, shmem_ctx_t ctx, const char *call)
{
    context_require_pe(call, ctx, pe);
    if (!symmetric_is_constant(local, bytes))
        access_refuse(local, bytes, pe, ctx, call);
    return (char *)local;
}

void *access_pointer(const void *local, int rank)
{
    struct remote remote;
    if (symmetric_find(local, 1, rank, &remote))
        return rank == engine.rank ? (void *)local : symmetric_map(rank, remote.address);
    return group_has(&coll_world, rank) && symmetric_is_constant(local, 1) ? (void *)local : NULL;
}

API(void *, shmem_ptr, (const void *dest, int pe))
{
    require_initialized(CALL);
    return access_pointer(dest, pe);
}

API(int, shmem_pe_accessible, (int pe))
{
    require_initialized(CALL);
    return group_has(&coll_world, pe);
}

API(int, shmem_addr_accessible, (const void *addr, int pe))
{
    require_initialized(CALL);
    return group_has(&coll_world, pe) && (is_symmetric(addr, 1) || symmetric_is_constant(addr, 1));
}
