/* The type-generic names of C11, as C++ overloads. Include shmem.h, not this. */
#ifndef SINEW_SHMEM_OVERLOADS_H
#define SINEW_SHMEM_OVERLOADS_H

#define SINEW_OVERLOAD(result, stem, name, parameters, arguments)                                  \
    inline result shmem_##name parameters                                                          \
    {                                                                                              \
        return shmem##stem##_##name arguments;                                                     \
    }
#define SINEW_OVERLOAD_WITH_CONTEXT(result, stem, name, parameters, arguments)                     \
    inline result shmem_##name parameters                                                          \
    {                                                                                              \
        return shmem##stem##_##name arguments;                                                     \
    }                                                                                              \
    inline result shmem_##name(shmem_ctx_t ctx, SINEW_UNPACK parameters)                           \
    {                                                                                              \
        return shmem_ctx##stem##_##name(ctx, SINEW_UNPACK arguments);                              \
    }

/* A program may include shmem.h inside its own extern "C". */
extern "C++" {

SINEW_GENERIC_FUNCTIONS(DISTINCT, SINEW_OVERLOAD, SINEW_OVERLOAD_WITH_CONTEXT)

inline void shmem_signal_add(shmem_ctx_t ctx, uint64_t *sig_addr, uint64_t signal, int pe)
{
    shmem_ctx_signal_add(ctx, sig_addr, signal, pe);
}

inline void shmem_signal_set(shmem_ctx_t ctx, uint64_t *sig_addr, uint64_t signal, int pe)
{
    shmem_ctx_signal_set(ctx, sig_addr, signal, pe);
}

inline int shmem_sync(shmem_team_t team)
{
    return shmem_team_sync(team);
}
}

#endif
