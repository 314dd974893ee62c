/* Distributed shared memory: one range of addresses that all ranks use with plain loads, stores and
 * pointers. Call these functions after shmem_init or MPI_Init. A program without data races sees
 * sequential consistency; the collective calls and the locks below are what order its accesses.
 *
 * Every rank makes the collective calls in the same order, with the same arguments, from one thread
 * at a time. Each of them is also a barrier. Any thread may make the other calls. */
#ifndef SINEW_DSM_H
#define SINEW_DSM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Collective. Returns zeroed memory that starts on a page, at the same address everywhere. Returns
 * NULL on every rank if `bytes` is 0 or any rank lacks the memory. */
void *sinew_dsm_alloc(size_t bytes);

/* Collective. Takes what sinew_dsm_alloc returned. */
void sinew_dsm_free(void *block);

/* Collective. Makes every rank's earlier writes visible to all. */
void sinew_dsm_barrier(void);

/* A lock lies in shared memory. It is free when zero, as it is allocated. The program may zero one
 * that is not in use, but once it has been taken must not read it or keep other data in its bytes.
 */
typedef struct {
    uint32_t opaque;
} sinew_dsm_lock_t;

/* The thread that takes a lock sees what was written before it was last unlocked. The same thread
 * unlocks it. sinew_dsm_trylock returns 0 if it took the lock, and 1 if that was held. */
void sinew_dsm_lock(sinew_dsm_lock_t *lock);
int sinew_dsm_trylock(sinew_dsm_lock_t *lock);
void sinew_dsm_unlock(sinew_dsm_lock_t *lock);

/* Starts to bring a range here, or as much of its start as half the cache holds. */
void sinew_dsm_prefetch(const void *address, size_t bytes);

/* Collective. Each rank works on the elements of `x` that live with it, and all get the result. */
double sinew_dsm_sum(const double *x, size_t count);
double sinew_dsm_min(const double *x, size_t count);
double sinew_dsm_max(const double *x, size_t count);
double sinew_dsm_dot(const double *x, const double *y, size_t count);
float sinew_dsm_sumf(const float *x, size_t count);
float sinew_dsm_minf(const float *x, size_t count);
float sinew_dsm_maxf(const float *x, size_t count);
float sinew_dsm_dotf(const float *x, const float *y, size_t count);

/* Returns the start of the part of a block that lives with `rank`, and its size, which may be 0. */
void *sinew_dsm_slice(const void *block, int rank, size_t *bytes);

/* What the directory says of one page. A job on one host keeps none, and both counts are 0. */
struct sinew_dsm_page {
    int home;
    int sharers; /* Ranks that will be told of the next write. */
    int writers; /* Ranks that have published a write. More than one may be false sharing. */
};

void sinew_dsm_describe(const void *address, struct sinew_dsm_page *page);

/* This rank's totals. */
struct sinew_dsm_counters {
    uint64_t faults;
    uint64_t pages_fetched;      /* From other ranks. */
    uint64_t pages_written_back; /* To other ranks. */
    uint64_t pages_invalidated;
    uint64_t pages_evicted;
    uint64_t pages_cached; /* Now. */
};

void sinew_dsm_count(struct sinew_dsm_counters *counters);

#ifdef __cplusplus
}
#endif

#endif
