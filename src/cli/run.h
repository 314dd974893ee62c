/* The options of `sinew run` that say where ranks go. `sinew bench` takes them too. */
#pragma once

#include "cli/options.h"
#include "cli/placement.h"

enum {
    OPTION_RANKS,
    OPTION_HOSTS,
    OPTION_HOSTFILE,
    OPTION_RANKS_PER_HOST,
    OPTION_LAUNCHER,
    OPTION_BIND_TO,
    OPTION_REPORT_BINDINGS,
    OPTION_IGNORED,
    PLACEMENT_OPTION_IDS
};

/* clang-format off */
#define PLACEMENT_OPTIONS(ranks_help) \
    {"n", OPTION_RANKS, "N", ranks_help}, \
    {"np", OPTION_RANKS, "N", "The same"}, \
    {"H", OPTION_HOSTS, "HOST,...", "Use these hosts; HOST:N gives one N slots"}, \
    {"host", OPTION_HOSTS, "HOST,...", "The same"}, \
    {"hosts", OPTION_HOSTS, "HOST,...", "The same"}, \
    {"hostfile", OPTION_HOSTFILE, "FILE", "Use the hosts in a file"}, \
    {"machinefile", OPTION_HOSTFILE, "FILE", "The same"}, \
    {"ppn", OPTION_RANKS_PER_HOST, "N", "Give every host N slots"}, \
    {"launcher", OPTION_LAUNCHER, "NAME", "hydra, prrte, slurm, ssh, rsh, fork, or a launcher's path"}, \
    {"bind-to", OPTION_BIND_TO, "UNIT", PLACEMENT_POLICIES}, \
    {"report-bindings", OPTION_REPORT_BINDINGS, NULL, "Print each rank's CPUs to stderr"}, \
    {"oversubscribe", OPTION_IGNORED, NULL, "No effect: ranks may always outnumber cores"}, \
    {"allow-run-as-root", OPTION_IGNORED, NULL, "No effect: root may always run a job"}
/* clang-format on */
