/* Finds the hardware resources to which this process is bound. hwloc is loaded on first use, so
 * that the many programs that never ask do not start more slowly. */
#include "mpi/hardware.h"

#include "calls/environment.h"
#include "mpi/failure.h"
#include "mpi/info.h"

#include <dlfcn.h>
#include <hwloc.h>
#include <pthread.h>
#include <strings.h>

#define SCHEME "hwloc://"

/* The library of every hwloc 2. */
static const char library_name[] = "libhwloc.so.15";

static const struct {
    hwloc_obj_type_t type;
    const char *name;
    const char *other_name; /* As MPICH and launchers have it. */
} kinds[RESOURCE_KINDS] = {
    {HWLOC_OBJ_MACHINE, SCHEME "Machine", "node"}, {HWLOC_OBJ_PACKAGE, SCHEME "Package", "socket"},
    {HWLOC_OBJ_DIE, SCHEME "Die", "die"},          {HWLOC_OBJ_NUMANODE, SCHEME "NUMANode", "numa"},
    {HWLOC_OBJ_L3CACHE, SCHEME "L3Cache", "l3"},   {HWLOC_OBJ_L2CACHE, SCHEME "L2Cache", "l2"},
    {HWLOC_OBJ_L1CACHE, SCHEME "L1Cache", "l1"},   {HWLOC_OBJ_CORE, SCHEME "Core", "core"},
    {HWLOC_OBJ_PU, SCHEME "PU", "hwthread"},
};

#define HWLOC_FUNCTIONS(X)                                                                         \
    X(topology_init)                                                                               \
    X(topology_set_components)                                                                     \
    X(topology_set_flags)                                                                          \
    X(topology_load)                                                                               \
    X(get_cpubind)                                                                                 \
    X(get_type_depth)                                                                              \
    X(get_obj_by_depth)                                                                            \
    X(bitmap_alloc)                                                                                \
    X(bitmap_free)                                                                                 \
    X(bitmap_isincluded)

/* Constant once `load` has run. */
static struct {
#define X(name) __typeof__(hwloc_##name) *name;
    HWLOC_FUNCTIONS(X)
#undef X
    hwloc_topology_t topology;
    struct error error;
    bool is_loaded;
} hwloc;

const char *resource_name(int kind)
{
    return kinds[kind].name;
}

int resource_find(const char *name)
{
    if (strncasecmp(name, SCHEME, strlen(SCHEME)) == 0)
        name += strlen(SCHEME);
    for (int kind = 0; kind < RESOURCE_KINDS; kind++)
        if (strcasecmp(name, kinds[kind].name + strlen(SCHEME)) == 0 ||
            strcasecmp(name, kinds[kind].other_name) == 0)
            return kind;
    return RESOURCE_NONE;
}

static bool load_topology(struct error *error)
{
    void *library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_set(error, "%s; install hwloc", dlerror());
#define X(name)                                                                                    \
    if (!(hwloc.name = dlsym(library, "hwloc_" #name)))                                            \
        return error_set(error, "%s; install hwloc 2.1 or later", dlerror());
    HWLOC_FUNCTIONS(X)
#undef X
    if (hwloc.topology_init(&hwloc.topology) != 0)
        return error_set_errno(error, "cannot start hwloc");
    /* The x86 component would move the program's thread to every CPU in turn. */
    hwloc.topology_set_components(hwloc.topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    /* Ranks in different control groups must number the resources alike. */
    hwloc.topology_set_flags(hwloc.topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    return hwloc.topology_load(hwloc.topology) == 0 ||
           error_set_errno(error, "cannot read the machine's topology");
}

static void load(void)
{
    hwloc.is_loaded = load_topology(&hwloc.error);
}

/* NULL if the machine has none of that kind. */
static hwloc_obj_t first_of(int kind)
{
    return hwloc.get_obj_by_depth(hwloc.topology,
                                  hwloc.get_type_depth(hwloc.topology, kinds[kind].type), 0);
}

static int find_holder(int kind, hwloc_const_cpuset_t cpus)
{
    for (hwloc_obj_t resource = first_of(kind); resource; resource = resource->next_cousin)
        if (hwloc.bitmap_isincluded(cpus, resource->cpuset))
            return (int)resource->logical_index;
    return RESOURCE_NONE;
}

int hardware_locate(struct whereabouts *whereabouts)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    for (int kind = 0; kind < RESOURCE_KINDS; kind++)
        whereabouts->resources[kind] = RESOURCE_NONE;
    if (!hwloc.is_loaded)
        return fail(MPI_ERR_OTHER, "%s", hwloc.error.text);

    int code = MPI_SUCCESS;
    hwloc_cpuset_t cpus = hwloc.bitmap_alloc();
    if (!cpus || hwloc.get_cpubind(hwloc.topology, cpus, HWLOC_CPUBIND_PROCESS) != 0)
        code = fail(MPI_ERR_OTHER, "cannot tell which CPUs this process may use: %m");
    for (int kind = 0; kind < RESOURCE_KINDS && code == MPI_SUCCESS; kind++)
        whereabouts->resources[kind] = find_holder(kind, cpus);
    hwloc.bitmap_free(cpus);
    return code;
}

int mpi_get_hw_resource_info(struct info **hw_info)
{
    struct whereabouts here;
    TRY(hardware_locate(&here));
    *hw_info = info_copy(NULL);
    for (int kind = 0; kind < RESOURCE_KINDS; kind++)
        if (first_of(kind))
            info_set(*hw_info, kinds[kind].name,
                     here.resources[kind] == RESOURCE_NONE ? "false" : "true");
    return MPI_SUCCESS;
}
