/* Steady bulk from every other rank to rank 0, with small round trips beside it. */
#pragma once

#include "world.h"

struct traffic_plan {
    uint64_t stagger_ns; /* Between the starts of the senders. */
    uint64_t from_ns;    /* Measuring begins. */
    uint64_t until_ns;   /* It ends, and so does sending. */
};

struct traffic_result {
    double share;       /* Payload, as a part of the rate of all paths. */
    double least_share; /* The slowest sender's part of that, where 1 is fair. */

    /* How much longer than the path's delay the round trips of rank 1 took. */
    uint64_t median_wait_ns;
    uint64_t p99_wait_ns;
};

struct traffic_result traffic_run(struct world *world, const struct traffic_plan *plan);
