/* The profiling interface: each function of shmem.h again, with a `p` before its name. A tool
 * defines the plain name and calls this one. */
#ifndef SINEW_PSHMEM_H
#define SINEW_PSHMEM_H

#include "shmem.h"

#define SINEW_SHIFT(result, stem, name, parameters, arguments)                                     \
    result pshmem##stem##_##name parameters;
#define SINEW_SHIFT_WITH_CONTEXT(result, stem, name, parameters, arguments)                        \
    result pshmem##stem##_##name parameters;                                                       \
    result pshmem_ctx##stem##_##name(shmem_ctx_t ctx, SINEW_UNPACK parameters);
#define SINEW_SHIFT_UNPREFIXED(result, name, parameters) result p##name parameters;

#ifdef __cplusplus
extern "C" {
#endif
SINEW_FUNCTIONS(SINEW_SHIFT, SINEW_SHIFT_WITH_CONTEXT, SINEW_SHIFT_UNPREFIXED)
#ifdef __cplusplus
}
#endif

#endif
