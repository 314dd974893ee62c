/* What the tests that run as a job of real processes share. */
#pragma once

#include "base/clock.h"
#include "coll/coll.h"
#include "core/engine.h"
#include "core/symmetric.h"
#include "core/wait.h"

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : fatal(__func__, "line %d: %s is false", __LINE__, #condition))

/* Waits as a program that computes does: without calling the library. */
#define COMPUTE_UNTIL(condition)                                                                   \
    for (uint64_t give_up_ns = clock_now_ns() + 10 * SECOND_NS; !(condition);                      \
         nanosleep(&(struct timespec){0, 200 * MICROSECOND_NS}, NULL))                             \
    CHECK(clock_now_ns() < give_up_ns)

static inline void job_join(size_t heap_bytes)
{
    /* The engine's own state is among these programs' globals, so they move before it has a thread.
     */
    symmetric_prepare();
    engine_start("test");
    coll_start("test");
    symmetric_open("test", heap_bytes);
    symmetric_grow("test", heap_bytes);
    coll_barrier(&coll_world);
}

static inline char *job_heap(void)
{
    return symmetric.regions[REGION_HEAP].base;
}

static inline void job_leave(void)
{
    coll_barrier(&coll_world);
    symmetric_close();
    coll_stop();
    engine_stop("test");
}
