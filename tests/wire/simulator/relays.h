/* Small collectives, one after another, with one rank on each host. They are the programs and
 * routes that the collective layer compiles. */
#pragma once

#include "coll/call.h"
#include "world.h"

struct relays_plan {
    const enum coll_kind *kinds; /* Barriers, allreduces, and broadcasts where those are relayed. */
    unsigned call_count;
    uint64_t longest_gap_ns; /* Before a rank enters a call. */
    uint64_t *finished_ns;   /* Receives, for each call, when the last rank left it. */
};

/* Runs the world and checks every result. */
void relays_run(struct world *world, const struct relays_plan *plan);
