/* Where a recorded run's time went, and how long it would take on another network. docs/worth.md
 * describes the model. Times are seconds. */
#pragma once

#include "cli/worth/recording.h"

struct estimate {
    double low;
    double likely;
    double high;
};

enum cause {
    CAUSE_COMPUTING,
    CAUSE_LATENCY,
    CAUSE_BANDWIDTH,
    CAUSE_IMBALANCE,
    CAUSE_OTHER, /* In the library, and not explained. Nothing is said to be bound by it. */
    CAUSES
};

struct model {
    const struct recording *recording;
    double load;             /* How many times as long as the probe's the program's bytes took. */
    double most_sharing;     /* How many ranks could have been using a host's link at a time. */
    double floor;            /* The run on a network that takes no time. */
    double by_cause[CAUSES]; /* Means over the ranks, which add up to the run. */
    enum cause bound_by;
};

struct model model_fit(const struct recording *recording);

struct estimate model_predict(const struct model *model, struct link link);

/* Whether that network is slower than any that the profile followed. */
bool model_extrapolates(const struct model *model, struct link link);

/* The run with this many times the nodes, if all but the network's part divides among them. */
double model_with_nodes(const struct model *model, double factor);
