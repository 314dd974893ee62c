/* The table of counters, which SINEW_STATS=1 prints and MPI's tools read. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum counter_group {
    COUNTERS_OF_UDP,
    COUNTERS_OF_REFLEX,
    COUNTERS_OF_MESSAGES,
    COUNTERS_OF_OFI,
    COUNTER_GROUPS
};

struct counter {
    const char *name;
    const char *help;
    size_t offset; /* Private. */
    enum counter_group group;
    bool is_level; /* It tells how much there is now. The others only grow. */
};

extern INTERNAL const struct counter statistics_counters[];
extern INTERNAL const int statistics_counter_count;

/* Any thread of the program may call it, at any time. Before the engine starts, all are 0. */
uint64_t statistics_read(const struct counter *counter);

/* Prints this rank's paths and counters if the setting asks. Only the first call does. */
void statistics_report(void);
