/* Which CPUs each rank runs on, out of those that the launcher inherited. */
#pragma once

#include "base/error.h"

#include <hwloc.h>
#include <stdio.h>

#define PLACEMENT_POLICIES "share, none, hwthread, core, socket or numa"

struct placement {
    hwloc_topology_t topology;
    int size;
    hwloc_cpuset_t *cpus; /* By rank. */
};

/* `policy` is one of PLACEMENT_POLICIES. Destroy the placement whether or not this succeeds. */
bool placement_plan(struct placement *placement, const char *policy, int size, struct error *error);
void placement_destroy(struct placement *placement);

/* Binds the calling process. Sets errno if it fails. */
bool placement_bind(const struct placement *placement, int rank);

void placement_report(const struct placement *placement, FILE *out);
