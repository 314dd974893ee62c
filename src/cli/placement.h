/* Which CPUs each rank runs on, out of those that the launcher inherited. */
#pragma once

#include "base/error.h"

#include <hwloc.h>

#define PLACEMENT_POLICIES "share, none, hwthread, core, l3cache, socket, numa or user:CPU,..."
#define PLACEMENT_MAPS "slot, node, hwthread, core, l3cache, socket, numa or ppr:N:UNIT"

enum {
    PLACEMENT_MAX_LISTED = 1024
};

/* What --bind-to and --map-by ask for. It holds no pointer, so it can go to another host. */
struct placement_rules {
    hwloc_obj_type_t group; /* Ranks take these in turn, */
    int ranks_per_group;    /* so many at a time if this is not 0. */
    bool takes_hosts_in_turn;

    bool is_share; /* A rank gets a share of its group, or else: */
    hwloc_obj_type_t unit;
    int width;        /* this many units side by side, or if it is 0 one, spread evenly; */
    int listed_count; /* or one of these CPUs, in turn. */
    unsigned listed[PLACEMENT_MAX_LISTED];
};

struct placement {
    hwloc_topology_t topology;
    int size;
    hwloc_cpuset_t *cpus; /* By rank. */
};

bool placement_parse(struct placement_rules *rules, const char *bind_to, const char *map_by,
                     struct error *error);

/* The ranks that the rules give to a host like this one, or 0 if they do not say. */
bool placement_count_ranks(const struct placement_rules *rules, int *count, struct error *error);

/* Places the `size` ranks of this host. Destroy the placement whether or not this succeeds. */
bool placement_plan(struct placement *placement, const struct placement_rules *rules, int size,
                    struct error *error);
void placement_destroy(struct placement *placement);

/* Gives a rank the cores of a rankfile's line instead: [SOCKET:]CORES;... where each of the two is
 * * or a list such as 0,2-3, by hwloc's logical numbers. NULL or "" changes nothing. */
bool placement_pin(struct placement *placement, int rank, const char *cores, struct error *error);

/* Binds the calling process. Sets errno if it fails. */
bool placement_bind(const struct placement *placement, int rank);

/* Says which CPUs a rank gets. `name` is that rank's, in the job. */
void placement_report(const struct placement *placement, int rank, const char *name, int fd);
