/* Barriers, and the collectives that move data without combining it, on teams and on active sets.
 * A function that is given no group returns the failure that SHMEM_TEAM_INVALID calls for. */
#include "shmem/collective.h"

#include "core/engine.h"
#include "shmem/strided.h"

#include <stdlib.h>

struct coll_group *active_set(const char *call, int start, int log_stride, int size)
{
    const int widest_log_stride = 30;
    require_initialized(call);
    if (start < 0 || size < 1 || log_stride < 0 || log_stride > widest_log_stride ||
        start + ((int64_t)(size - 1) << log_stride) >= engine.size)
        fatal(call,
              "PE_start %d, logPE_stride %d and PE_size %d are not an active set; the PEs of this "
              "job are 0 to %d",
              start, log_stride, size, engine.size - 1);
    struct coll_group *group = coll_active_set(start, log_stride, size);
    if (!group)
        fatal(call,
              "this PE is not in the active set of PE_start %d, logPE_stride %d and PE_size %d; "
              "only its members may call",
              start, log_stride, size);
    return group;
}

static int synchronize(struct coll_group *group)
{
    if (!group)
        return API_FAILURE;
    atomic_thread_fence(memory_order_seq_cst); /* Completes the program's own stores. */
    coll_barrier(group);
    return 0;
}

API(void, shmem_barrier_all, (void))
{
    require_initialized(CALL);
    quiet_and_barrier(&coll_world);
}

API(void, shmem_sync_all, (void))
{
    require_initialized(CALL);
    synchronize(&coll_world);
}

API(int, shmem_team_sync, (shmem_team_t team))
{
    return synchronize(team_group(CALL, team));
}

API(void, shmem_barrier, (ACTIVE_SET_PARAMETERS, UNUSED long *pSync))
{
    quiet_and_barrier(ACTIVE_SET);
}

API(void, shmem_sync, (ACTIVE_SET_PARAMETERS, UNUSED long *pSync))
{
    synchronize(ACTIVE_SET);
}

OUT_OF_LINE int broadcast(const char *call, struct coll_group *group, void *dest,
                          const void *source, size_t bytes, int root, bool writes_root)
{
    if (!group)
        return API_FAILURE;
    if (!group_has(group, root))
        fatal(call, "PE_root is %d; it counts within the team or active set, from 0 to %d", root,
              group->size - 1);
    bool is_root = group->member == root;
    bool writes = writes_root || !is_root;
    if (check_buffers(call, writes ? dest : source, is_root ? source : dest, bytes))
        coll_broadcast(group, writes ? dest : NULL, source, bytes, root);
    return 0;
}

OUT_OF_LINE int collect(const char *call, struct coll_group *group, void *dest, const void *source,
                        size_t bytes)
{
    if (!group)
        return API_FAILURE;
    check_buffers(call, dest, source, bytes);
    size_t members = (size_t)group->size;
    size_t *sizes = allocate(members, sizeof *sizes);
    struct coll_block *blocks = allocate(members, sizeof *blocks);
    coll_exchange(group, COLL_ALLGATHER, sizes, &bytes, sizeof bytes);

    size_t total = 0;
    for (size_t i = 0; i < members; i++) {
        blocks[i] = (struct coll_block){(ptrdiff_t)total, sizes[i]};
        total += sizes[i];
        require_possible_size(call, total);
    }
    if (total > 0) {
        require_pointer(call, "dest", dest);
        coll_run(group, &(struct coll_call){.kind = COLL_ALLGATHER,
                                            .source = bytes > 0 ? source : dest,
                                            .destination = dest,
                                            .varies = true,
                                            .destination_blocks = blocks});
    }
    free(blocks);
    free(sizes);
    return 0;
}

OUT_OF_LINE int exchange(const char *call, struct coll_group *group, enum coll_kind kind,
                         void *dest, const void *source, size_t block_bytes)
{
    if (!group)
        return API_FAILURE;
    if (check_buffers(call, dest, source, bytes_of((size_t)group->size, block_bytes)))
        coll_exchange(group, kind, dest, source, block_bytes);
    return 0;
}

/* Packs the elements, exchanges them and spreads them out again. */
OUT_OF_LINE int exchange_strided(const char *call, struct coll_group *group, void *dest,
                                 const void *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems,
                                 size_t width)
{
    if (!group || nelems == 0 || (dst == 1 && sst == 1))
        return exchange(call, group, COLL_ALL_TO_ALL, dest, source, bytes_of(nelems, width));
    require_strides(call, dst, sst, 1);
    size_t count = bytes_of((size_t)group->size, nelems);
    size_t dest_stride = bytes_of((size_t)dst, width);
    size_t source_stride = bytes_of((size_t)sst, width);
    check_buffers(call, dest, source, span_of(count, MAX(dest_stride, source_stride), width));

    char *outgoing = allocate(2, count * width);
    char *incoming = outgoing + count * width;
    strided_copy(outgoing, source, (struct strided){count, width, width, source_stride});
    coll_exchange(group, COLL_ALL_TO_ALL, incoming, outgoing, nelems * width);
    strided_copy(dest, incoming, (struct strided){count, width, dest_stride, width});
    free(outgoing);
    return 0;
}

#define DEFINE_ON_TEAM(T, stem, size, width)                                                       \
    API(int, shmem##stem##_broadcast##size,                                                        \
        (shmem_team_t team, T * dest, const T *source, size_t nelems, int PE_root))                \
    {                                                                                              \
        return broadcast(CALL, team_group(CALL, team), dest, source, bytes_of(nelems, width),      \
                         PE_root, true);                                                           \
    }                                                                                              \
    API(int, shmem##stem##_collect##size,                                                          \
        (shmem_team_t team, T * dest, const T *source, size_t nelems))                             \
    {                                                                                              \
        return collect(CALL, team_group(CALL, team), dest, source, bytes_of(nelems, width));       \
    }                                                                                              \
    API(int, shmem##stem##_fcollect##size,                                                         \
        (shmem_team_t team, T * dest, const T *source, size_t nelems))                             \
    {                                                                                              \
        return exchange(CALL, team_group(CALL, team), COLL_ALLGATHER, dest, source,                \
                        bytes_of(nelems, width));                                                  \
    }                                                                                              \
    API(int, shmem##stem##_alltoall##size,                                                         \
        (shmem_team_t team, T * dest, const T *source, size_t nelems))                             \
    {                                                                                              \
        return exchange(CALL, team_group(CALL, team), COLL_ALL_TO_ALL, dest, source,               \
                        bytes_of(nelems, width));                                                  \
    }                                                                                              \
    API(int, shmem##stem##_alltoalls##size,                                                        \
        (shmem_team_t team, T * dest, const T *source, ptrdiff_t dst, ptrdiff_t sst,               \
         size_t nelems))                                                                           \
    {                                                                                              \
        return exchange_strided(CALL, team_group(CALL, team), dest, source, dst, sst, nelems,      \
                                width);                                                            \
    }

#define DEFINE_ON_ACTIVE_SET(size, width)                                                          \
    API(void, shmem_broadcast##size,                                                               \
        (void *dest, const void *source, size_t nelems, int PE_root, ACTIVE_SET_PARAMETERS,        \
         UNUSED long *pSync))                                                                      \
    {                                                                                              \
        broadcast(CALL, ACTIVE_SET, dest, source, bytes_of(nelems, width), PE_root, false);        \
    }                                                                                              \
    API(void, shmem_collect##size,                                                                 \
        (void *dest, const void *source, size_t nelems, ACTIVE_SET_PARAMETERS,                     \
         UNUSED long *pSync))                                                                      \
    {                                                                                              \
        collect(CALL, ACTIVE_SET, dest, source, bytes_of(nelems, width));                          \
    }                                                                                              \
    API(void, shmem_fcollect##size,                                                                \
        (void *dest, const void *source, size_t nelems, ACTIVE_SET_PARAMETERS,                     \
         UNUSED long *pSync))                                                                      \
    {                                                                                              \
        exchange(CALL, ACTIVE_SET, COLL_ALLGATHER, dest, source, bytes_of(nelems, width));         \
    }                                                                                              \
    API(void, shmem_alltoall##size,                                                                \
        (void *dest, const void *source, size_t nelems, ACTIVE_SET_PARAMETERS,                     \
         UNUSED long *pSync))                                                                      \
    {                                                                                              \
        exchange(CALL, ACTIVE_SET, COLL_ALL_TO_ALL, dest, source, bytes_of(nelems, width));        \
    }                                                                                              \
    API(void, shmem_alltoalls##size,                                                               \
        (void *dest, const void *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems,              \
         ACTIVE_SET_PARAMETERS, UNUSED long *pSync))                                               \
    {                                                                                              \
        exchange_strided(CALL, ACTIVE_SET, dest, source, dst, sst, nelems, width);                 \
    }

SINEW_RMA_TYPES(TYPED_ELEMENT, DEFINE_ON_TEAM)
DEFINE_ON_TEAM(void, , mem, 1)
DEFINE_ON_ACTIVE_SET(32, sizeof(uint32_t))
DEFINE_ON_ACTIVE_SET(64, sizeof(uint64_t))
