/* What this layer keeps for each group. Only the thread that is starting one of the group's
 * collectives changes it. */
#pragma once

#include "coll/execution.h"
#include "coll/series.h"

/* For this layer's own use, among neighbours and among all ranks. No other group has them. */
#define COLL_HOST_CONTEXT 2
#define COLL_JOB_CONTEXT 4

enum {
    CACHED_PLANS = 8
};

/* A schedule, and all that it depends on in a call that does not vary. */
struct plan {
    uint64_t traits; /* 0 if the schedule serves no other call. */
    size_t bytes;
    size_t element_bytes;
    struct schedule schedule;
};

struct coll_state {
    struct shape shape;
    struct series series;

    /* For a listed group: its members in the order of their ranks. */
    int *by_rank;

    /* For blocking calls. */
    struct execution execution;
    struct plan plans[CACHED_PLANS];
    unsigned next_evicted;
    unsigned relayed_broadcasts;
    struct coll_request *pacer; /* Keeps their root from running far ahead. */
};

/* Makes and frees coll_world; closing frees the active sets too. */
void groups_open(void);
void groups_close(void);
