/* What each rank counts during a search. */
#pragma once

#include <stdint.h>

struct tally {
    int64_t nodes;
    int64_t wasted_nodes; /* In searches that a cut-off or a better bound made pointless. */
    int64_t idle_ns;
    int64_t jobs;
    int64_t notices, notice_delay_ns; /* Of those that found their job still running. */
    int64_t far_reads;                /* Of the table, on another host. */
};

/* This rank's. A global is symmetric, so other ranks can read it while this one searches. */
extern struct tally tally;

struct tally tally_of_all_ranks(void);
void tally_add(struct tally *sum, const struct tally *part);
