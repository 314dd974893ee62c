/* Divides CPUs among ranks along the machine's topology. */
#include "cli/placement.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct policy {
    const char *name;
    hwloc_obj_type_t unit; /* A rank gets one of these, unless it gets a share. */
    bool is_share;
} policies[] = {
    {"share", HWLOC_OBJ_MACHINE, true},   {"none", HWLOC_OBJ_MACHINE, false},
    {"hwthread", HWLOC_OBJ_PU, false},    {"core", HWLOC_OBJ_CORE, false},
    {"socket", HWLOC_OBJ_PACKAGE, false}, {"package", HWLOC_OBJ_PACKAGE, false},
    {"numa", HWLOC_OBJ_NUMANODE, false},
};

/* hwloc's plugins only find devices, and loading them takes longer than a whole short job. */
static int init_without_plugins(hwloc_topology_t *topology)
{
    static const char variable[] = "HWLOC_PLUGINS_PATH";
    bool is_users = getenv(variable);
    setenv(variable, "", false);
    int result = hwloc_topology_init(topology);
    if (!is_users)
        unsetenv(variable);
    return result;
}

static bool load_topology(struct placement *placement, struct error *error)
{
    if (init_without_plugins(&placement->topology) != 0)
        return error_set_errno(error, "cannot start hwloc");
    hwloc_topology_t topology = placement->topology;
    /* The x86 component adds nothing to what Linux says, and moves to every CPU in turn to ask. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(topology) != 0)
        return error_set_errno(error, "cannot read the machine's topology");

    hwloc_cpuset_t inherited = hwloc_bitmap_alloc();
    bool good =
        hwloc_get_cpubind(topology, inherited, HWLOC_CPUBIND_THREAD) == 0 &&
        hwloc_topology_restrict(topology, inherited, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0;
    if (!good)
        error_set_errno(error, "cannot tell which CPUs this process may use");
    hwloc_bitmap_free(inherited);
    return good;
}

static bool give_units(struct placement *placement, const struct policy *policy,
                       struct error *error)
{
    int count = hwloc_get_nbobjs_by_type(placement->topology, policy->unit);
    if (count <= 0)
        return error_set(error, "cannot bind to a %s: this machine reports none", policy->name);
    for (int rank = 0; rank < placement->size; rank++) {
        unsigned index = (unsigned)(rank * count / placement->size);
        hwloc_obj_t unit = hwloc_get_obj_by_type(placement->topology, policy->unit, index);
        placement->cpus[rank] = hwloc_bitmap_dup(unit->cpuset);
    }
    return true;
}

bool placement_plan(struct placement *placement, const char *policy_name, int size,
                    struct error *error)
{
    *placement = (struct placement){.size = size};
    placement->cpus = allocate((size_t)size, sizeof(hwloc_cpuset_t));
    const struct policy *policy = policies;
    while (strcasecmp(policy->name, policy_name) != 0)
        if (++policy == policies + COUNT_OF(policies))
            return error_set(error, "--bind-to is \"%.60s\"; it takes " PLACEMENT_POLICIES,
                             policy_name);
    if (!load_topology(placement, error))
        return false;

    /* With more ranks than CPUs there is nothing to share out, and the scheduler balances best. */
    hwloc_obj_t root = hwloc_get_root_obj(placement->topology);
    if (!policy->is_share || size > hwloc_bitmap_weight(root->cpuset))
        return give_units(placement, policy, error);
    return hwloc_distrib(placement->topology, &root, 1, placement->cpus, (unsigned)size, INT_MAX,
                         0) == 0 ||
           error_set_errno(error, "cannot divide the CPUs");
}

void placement_destroy(struct placement *placement)
{
    for (int rank = 0; rank < placement->size; rank++)
        hwloc_bitmap_free(placement->cpus[rank]);
    free(placement->cpus);
    if (placement->topology)
        hwloc_topology_destroy(placement->topology);
}

bool placement_bind(const struct placement *placement, int rank)
{
    hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(placement->topology);
    return hwloc_bitmap_isequal(placement->cpus[rank], all) ||
           hwloc_set_cpubind(placement->topology, placement->cpus[rank], HWLOC_CPUBIND_THREAD) == 0;
}

void placement_report(const struct placement *placement, FILE *out)
{
    for (int rank = 0; rank < placement->size; rank++) {
        char *list;
        if (hwloc_bitmap_list_asprintf(&list, placement->cpus[rank]) < 0)
            return;
        fprintf(out, "sinew: rank %d runs on CPUs %s\n", rank, list);
        free(list);
    }
}
