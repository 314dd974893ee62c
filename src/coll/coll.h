/* Collectives: blocking, nonblocking and persistent. The front end checks the arguments. Every
 * member starts a group's blocking calls in the same order, and likewise its nonblocking ones, from
 * one thread at a time; different groups may be used from different threads at once. */
#pragma once

#include "coll/call.h"
#include "coll/group.h"

/* Collective, right after each engine_start and right before each engine_stop. Calls nest. */
void coll_start(const char *call);
void coll_stop(void);

/* Returns when this member's part is done and its buffers are free. */
void coll_run(struct coll_group *group, const struct coll_call *call);

/* A call that may be begun many times, and that moves while the program computes. Preparing and
 * freeing are local. A nonblocking call is one that is begun once. */
struct coll_request;

struct coll_request *coll_prepare(struct coll_group *group, const struct coll_call *call);
void coll_begin(struct coll_request *request);

/* Collective over the request's group. Members may then begin it in any order with other calls. */
void coll_set_apart(struct coll_request *request, struct coll_group *group);

/* Makes no progress itself, so it suits WAIT_UNTIL. True of a request that was never begun. */
bool coll_is_done(struct coll_request *request);
void coll_wait(struct coll_request *request);

/* For a hang's report: whom it waits for. */
void coll_explain(struct coll_request *request);

/* The request must be done. */
void coll_free(struct coll_request *request);

/* Shorthands for the commonest blocking calls. A `count` is of elements. */

static inline void coll_barrier(struct coll_group *group)
{
    coll_run(group, &(struct coll_call){.kind = COLL_BARRIER});
}

static inline void coll_broadcast(struct coll_group *group, void *destination, const void *source,
                                  size_t bytes, int root)
{
    coll_run(group, &(struct coll_call){.kind = COLL_BROADCAST,
                                        .root = root,
                                        .source = source,
                                        .destination = destination,
                                        .bytes = bytes});
}

/* For COLL_ALLREDUCE, COLL_SCAN and COLL_EXCLUSIVE_SCAN. */
static inline void coll_combine(struct coll_group *group, enum coll_kind kind, void *destination,
                                const void *source, size_t count,
                                const struct coll_reduction *reduction)
{
    coll_run(group, &(struct coll_call){.kind = kind,
                                        .source = source,
                                        .destination = destination,
                                        .bytes = count * reduction->element_bytes,
                                        .reduction = reduction});
}

/* For COLL_ALLGATHER and COLL_ALL_TO_ALL. */
static inline void coll_exchange(struct coll_group *group, enum coll_kind kind, void *destination,
                                 const void *source, size_t block_bytes)
{
    coll_run(group,
             &(struct coll_call){
                 .kind = kind, .source = source, .destination = destination, .bytes = block_bytes});
}
