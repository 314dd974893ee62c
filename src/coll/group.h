/* Groups: ordered sets of the job's ranks that run collectives together. A member is a place in
 * that order. Making or destroying a group involves no communication. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct coll_group {
    int size;
    int member; /* This rank's place. */

    /* Member i is ranks[i], or first + i * stride if `ranks` is NULL. */
    int first;
    int stride;
    int *ranks;
    bool spans_jobs; /* Some are guests, so members know each other by different numbers. */

    /* Keeps this group's messages apart from those of every other group that shares a rank with
     * it. Always even: the odd context after it is free for the front end's own messages. */
    uint64_t context;

    struct coll_state *state; /* Private to this layer. */
};

/* Every rank, in order. Exists from coll_start to coll_stop. */
extern INTERNAL struct coll_group coll_world;

/* Collective over `parent`. Gives each member the same context, which the job has never used.
 * Groups with no rank in common, such as the rows of one split, may share one. */
uint64_t coll_fresh_context(struct coll_group *parent);

/* The same without the broadcast: the caller tells the other members. */
uint64_t coll_mint_context(void);

/* A context that depends only on the name, and is no fresh one. */
uint64_t coll_named_context(const char *name);

/* Seven more contexts, numbered from 1, go with each fresh one. */
static inline uint64_t coll_context_variant(uint64_t context, unsigned number)
{
    return context | (uint64_t)number << 60;
}

/* Both take job ranks, and return NULL unless this rank is among them. The stride may be negative,
 * or 0 if the size is 1. The list is copied. */
struct coll_group *coll_group_strided(uint64_t context, int first, int stride, int size);
struct coll_group *coll_group_listed(uint64_t context, const int *ranks, int size);

/* None of the group's collectives may be in progress on this rank. Ignores NULL. */
void coll_group_destroy(struct coll_group *group);

/* The group of an OpenSHMEM active set, whose ranks must all exist; NULL unless this rank is one.
 * Its context is derived from the arguments. It is cached, and lasts until coll_stop. */
struct coll_group *coll_active_set(int first, int log_stride, int size);

/* The member that a job rank is, or -1. */
int coll_group_find(const struct coll_group *group, int rank);

static inline int coll_group_rank(const struct coll_group *group, int member)
{
    return group->ranks ? group->ranks[member] : group->first + member * group->stride;
}
