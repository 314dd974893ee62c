/* The options of `sinew run` that say where ranks go. `sinew bench` takes them too. */
#pragma once

#include "cli/options.h"
#include "cli/placement.h"

enum {
    OPTION_RANKS,
    OPTION_BIND_TO,
    OPTION_REPORT_BINDINGS,
    OPTION_IGNORED,
    PLACEMENT_OPTION_IDS
};

/* clang-format off */
#define PLACEMENT_OPTIONS(ranks_help) \
    {"n", OPTION_RANKS, "N", ranks_help}, \
    {"np", OPTION_RANKS, "N", "The same"}, \
    {"bind-to", OPTION_BIND_TO, "UNIT", PLACEMENT_POLICIES "; the first is the default"}, \
    {"report-bindings", OPTION_REPORT_BINDINGS, NULL, "Print each rank's CPUs to stderr"}, \
    {"oversubscribe", OPTION_IGNORED, NULL, "No effect: ranks may always outnumber cores"}, \
    {"allow-run-as-root", OPTION_IGNORED, NULL, "No effect: root may always run a job"}
/* clang-format on */
