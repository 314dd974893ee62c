/* The mixed workload: every rank does random operations of every kind on its nearest ranks. */
#pragma once

#include "world.h"

struct workload_plan {
    uint64_t operations; /* By each rank. */
    unsigned partners;   /* Of each rank, at most. */
    double bulk_share;
    size_t longest_stream; /* A multiple of 16. */
    uint64_t longest_run;  /* Of operations back to back. */
    uint64_t longest_gap_ns;
    double quiet_chance; /* After a run. */
};

/* Runs the world and checks every result. Returns when the last operation completed. */
uint64_t workload_run(struct world *world, const struct workload_plan *plan);
