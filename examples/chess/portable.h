/* All that differs between OpenSHMEM libraries. The other files use only OpenSHMEM 1.4. */
#pragma once

#include <dlfcn.h>
#include <shmem.h>
#include <stdint.h>

/* A nonblocking put that sets a word at the target to 1 once its bytes are there. */
static inline void put_and_signal(void *target, const void *source, size_t bytes, uint64_t *signal,
                                  int rank)
{
#if SHMEM_MAJOR_VERSION > 1 || SHMEM_MINOR_VERSION >= 5
    shmem_putmem_signal_nbi(target, source, bytes, signal, 1, SHMEM_SIGNAL_SET, rank);
#else
    shmem_putmem_nbi(target, source, bytes, rank);
    shmem_fence();
    shmem_uint64_p(signal, 1, rank);
#endif
}

/* Over TCP, Open MPI applies a put or answers a get only while its target is in the library, and no
 * OpenSHMEM call that returns at once will do. So a computing rank calls Open MPI's own progress
 * function, which its oshcc does not link. Sinew needs nothing, and the call compiles to nothing.
 */
static inline void let_library_progress(void)
{
#ifdef OSHMEM_MAJOR_VERSION
    static int (*progress)(void);
    if (!progress)
        progress = (int (*)(void))dlsym(dlopen(NULL, RTLD_LAZY), "opal_progress");
    if (progress)
        progress();
#endif
}
