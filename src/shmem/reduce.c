/* Reductions and scans, on teams and on active sets. */
#include "shmem/collective.h"

static int combine(const char *call, struct coll_group *group, enum coll_kind kind, void *dest,
                   const void *source, size_t count, const struct coll_reduction *reduction)
{
    if (!group)
        return API_FAILURE;
    size_t bytes = bytes_of(count, reduction->element_bytes);
    if (!check_buffers(call, dest, source, bytes))
        return 0;
    coll_combine(group, kind, dest, source, count, reduction);
    if (kind == COLL_EXCLUSIVE_SCAN && group->member == 0)
        memset(dest, 0, bytes); /* The sum of nothing. */
    return 0;
}

OUT_OF_LINE int on_team(shmem_team_t team, void *dest, const void *source, size_t count,
                        const char *call, enum coll_kind kind, enum coll_operator operation,
                        enum coll_type type)
{
    return combine(call, team_group(call, team), kind, dest, source, count,
                   coll_reduction(operation, type));
}

OUT_OF_LINE void to_all(struct coll_group *group, void *dest, const void *source, int count,
                        const char *call, enum coll_operator operation, enum coll_type type)
{
    if (count < 0)
        fatal(call, "nreduce is %d; it cannot be negative", count);
    combine(call, group, COLL_ALLREDUCE, dest, source, (size_t)count,
            coll_reduction(operation, type));
}

#define DEFINE_ON_TEAM(T, stem, name, kind, operation)                                             \
    API(int, shmem##stem##_##name, (shmem_team_t team, T * dest, const T *source, size_t nelems))  \
    {                                                                                              \
        return on_team(team, dest, source, nelems, CALL, kind, operation, COLL_TYPE_OF(T));        \
    }

#define DEFINE_TO_ALL(T, stem, name, operation)                                                    \
    API(void, shmem##stem##_##name,                                                                \
        (T * dest, const T *source, int nreduce, ACTIVE_SET_PARAMETERS, UNUSED T *pWrk,            \
         UNUSED long *pSync))                                                                      \
    {                                                                                              \
        to_all(ACTIVE_SET, dest, source, nreduce, CALL, operation, COLL_TYPE_OF(T));               \
    }

SINEW_BITWISE_TYPES(DEFINE_ON_TEAM, and_reduce, COLL_ALLREDUCE, COLL_BIT_AND)
SINEW_BITWISE_TYPES(DEFINE_ON_TEAM, or_reduce, COLL_ALLREDUCE, COLL_BIT_OR)
SINEW_BITWISE_TYPES(DEFINE_ON_TEAM, xor_reduce, COLL_ALLREDUCE, COLL_BIT_XOR)
SINEW_RMA_TYPES(DEFINE_ON_TEAM, max_reduce, COLL_ALLREDUCE, COLL_MAX)
SINEW_RMA_TYPES(DEFINE_ON_TEAM, min_reduce, COLL_ALLREDUCE, COLL_MIN)
SINEW_ARITHMETIC_TYPES(DEFINE_ON_TEAM, sum_reduce, COLL_ALLREDUCE, COLL_SUM)
SINEW_ARITHMETIC_TYPES(DEFINE_ON_TEAM, prod_reduce, COLL_ALLREDUCE, COLL_PRODUCT)
SINEW_ARITHMETIC_TYPES(DEFINE_ON_TEAM, sum_inscan, COLL_SCAN, COLL_SUM)
SINEW_ARITHMETIC_TYPES(DEFINE_ON_TEAM, sum_exscan, COLL_EXCLUSIVE_SCAN, COLL_SUM)

SINEW_OLD_INTEGER_TYPES(DEFINE_TO_ALL, and_to_all, COLL_BIT_AND)
SINEW_OLD_INTEGER_TYPES(DEFINE_TO_ALL, or_to_all, COLL_BIT_OR)
SINEW_OLD_INTEGER_TYPES(DEFINE_TO_ALL, xor_to_all, COLL_BIT_XOR)
SINEW_OLD_ORDERED_TYPES(DEFINE_TO_ALL, max_to_all, COLL_MAX)
SINEW_OLD_ORDERED_TYPES(DEFINE_TO_ALL, min_to_all, COLL_MIN)
SINEW_OLD_ARITHMETIC_TYPES(DEFINE_TO_ALL, sum_to_all, COLL_SUM)
SINEW_OLD_ARITHMETIC_TYPES(DEFINE_TO_ALL, prod_to_all, COLL_PRODUCT)
