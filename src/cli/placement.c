/* Divides CPUs among ranks along the machine's topology. */
#include "cli/placement.h"

#include "boot/pmi.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_COUNT = 4096
};

static const struct {
    const char *name;
    hwloc_obj_type_t type;
} units[] = {
    {"hwthread", HWLOC_OBJ_PU},     {"core", HWLOC_OBJ_CORE},       {"l1cache", HWLOC_OBJ_L1CACHE},
    {"l2cache", HWLOC_OBJ_L2CACHE}, {"l3cache", HWLOC_OBJ_L3CACHE}, {"socket", HWLOC_OBJ_PACKAGE},
    {"package", HWLOC_OBJ_PACKAGE}, {"numa", HWLOC_OBJ_NUMANODE},   {"none", HWLOC_OBJ_MACHINE},
    {"board", HWLOC_OBJ_MACHINE},   {"node", HWLOC_OBJ_MACHINE},    {"slot", HWLOC_OBJ_MACHINE},
};

/* Open MPI's, for what Sinew always does or allows. */
static const char *const idle_modifiers[] = {"oversubscribe", "nooversubscribe", "overload-allowed",
                                             "no-overload",   "if-supported",    "span",
                                             "corecpus",      "inherit",         "noinherit"};

static bool is_word(const char *text, const char *word)
{
    return text && strcasecmp(text, word) == 0;
}

static bool read_unit(const char *text, hwloc_obj_type_t *type)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *type = units[i].type;
        if (is_word(text, units[i].name))
            return true;
    }
    return false;
}

static bool is_idle_modifier(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(idle_modifiers); i++)
        if (is_word(text, idle_modifiers[i]))
            return true;
    return false;
}

static bool read_binding(struct placement_rules *rules, char *text)
{
    const char *head = strsep(&text, ":");
    if (is_word(head, "user")) {
        for (int cpu; text && rules->listed_count < PLACEMENT_MAX_LISTED;) {
            if (!pmi_parse_integer(strsep(&text, ","), 0, UINT16_MAX, &cpu))
                return false;
            rules->listed[rules->listed_count++] = (unsigned)cpu;
        }
        return !text && rules->listed_count > 0;
    }
    rules->is_share = is_word(head, "share");
    if (!rules->is_share && !read_unit(head, &rules->unit))
        return false;
    for (const char *modifier; (modifier = strsep(&text, ":,"));)
        if (!is_idle_modifier(modifier) &&
            (rules->is_share || !pmi_parse_integer(modifier, 1, MAX_COUNT, &rules->width)))
            return false;
    return true;
}

static bool read_map(struct placement_rules *rules, char *text)
{
    const char *head = strsep(&text, ":");
    rules->takes_hosts_in_turn = is_word(head, "node");
    if (is_word(head, "ppr")) {
        if (!pmi_parse_integer(strsep(&text, ":"), 1, MAX_COUNT, &rules->ranks_per_group))
            return false;
        head = strsep(&text, ":");
    }
    if (!read_unit(head && !*head ? "slot" : head, &rules->group))
        return false;
    bool counts_threads = text && strcasestr(text, "hwtcpus");
    for (const char *modifier; (modifier = strsep(&text, ":,"));) {
        int width;
        if (is_idle_modifier(modifier) || is_word(modifier, "hwtcpus"))
            continue;
        if (strncasecmp(modifier, "pe=", strlen("pe=")) != 0 ||
            !pmi_parse_integer(modifier + strlen("pe="), 1, MAX_COUNT, &width))
            return false;
        rules->width = width;
        if (rules->is_share)
            rules->unit = counts_threads ? HWLOC_OBJ_PU : HWLOC_OBJ_CORE;
        rules->is_share = false;
    }
    if (rules->width > 1 && (rules->group == HWLOC_OBJ_CORE || rules->group == HWLOC_OBJ_PU))
        rules->group = HWLOC_OBJ_MACHINE;
    return true;
}

static bool read_copy(struct placement_rules *rules, const char *text,
                      bool (*read)(struct placement_rules *rules, char *text))
{
    char *copy = allocate_text(text, strlen(text));
    bool is_good = read(rules, copy);
    free(copy);
    return is_good;
}

bool placement_parse(struct placement_rules *rules, const char *bind_to, const char *map_by,
                     struct error *error)
{
    *rules = (struct placement_rules){.unit = HWLOC_OBJ_MACHINE};
    if (!read_copy(rules, bind_to, read_binding))
        return error_set(error, "--bind-to is \"%.60s\"; it takes " PLACEMENT_POLICIES, bind_to);
    return read_copy(rules, map_by, read_map) ||
           error_set(error, "--map-by is \"%.60s\"; it takes " PLACEMENT_MAPS ", and then :PE=N",
                     map_by);
}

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

/* Counts the objects that have some of `cpus`, and sets `found` to the one with that index. */
static int find_objects(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, hwloc_obj_type_t type,
                        int index, hwloc_obj_t *found)
{
    int count = 0;
    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_covering_cpuset_by_type(topology, cpus, type, object));)
        if (count++ == index)
            *found = object;
    return count;
}

static int count_objects(hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                         hwloc_obj_type_t type, struct error *error)
{
    hwloc_obj_t none;
    int count = find_objects(topology, cpus, type, -1, &none);
    if (count == 0)
        error_set(error, "cannot place ranks by %s: this machine reports none",
                  hwloc_obj_type_string(type));
    return count;
}

/* Sets the CPUs of the `size` ranks that have one group. */
static bool divide(hwloc_topology_t topology, const struct placement_rules *rules,
                   hwloc_obj_t group, hwloc_cpuset_t *cpus, int size, struct error *error)
{
    /* With more ranks than CPUs there is nothing to share out, and the scheduler balances best. */
    if (rules->is_share && size <= hwloc_bitmap_weight(group->cpuset))
        return hwloc_distrib(topology, &group, 1, cpus, (unsigned)size, INT_MAX, 0) == 0 ||
               error_set_errno(error, "cannot divide the CPUs");
    hwloc_obj_type_t type = rules->is_share ? group->type : rules->unit;
    int count = count_objects(topology, group->cpuset, type, error);
    for (int rank = 0; count > 0 && rank < size; rank++) {
        int first = rules->width ? rank * rules->width : rank * count / size;
        cpus[rank] = hwloc_bitmap_alloc();
        for (int index = first; index < first + CLAMP(rules->width, 1, count); index++) {
            hwloc_obj_t unit = group;
            find_objects(topology, group->cpuset, type, index % count, &unit);
            hwloc_bitmap_or(cpus[rank], cpus[rank], unit->cpuset);
        }
    }
    return count > 0;
}

static bool give_groups(struct placement *placement, const struct placement_rules *rules,
                        struct error *error)
{
    hwloc_topology_t topology = placement->topology;
    hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(topology);
    int count = count_objects(topology, all, rules->group, error);
    int run = MAX(rules->ranks_per_group, 1);
    int *members = allocate((size_t)placement->size, sizeof *members);
    bool is_good = count > 0;
    for (int index = 0; is_good && index < count; index++) {
        int size = 0;
        for (int rank = 0; rank < placement->size; rank++)
            if (rank / run % count == index)
                members[size++] = rank;
        if (size == 0)
            break;
        hwloc_obj_t group = hwloc_get_root_obj(topology);
        find_objects(topology, all, rules->group, index, &group);
        hwloc_cpuset_t *cpus = allocate((size_t)size, sizeof(hwloc_cpuset_t));
        is_good = divide(topology, rules, group, cpus, size, error);
        for (int i = 0; i < size; i++)
            placement->cpus[members[i]] = cpus[i];
        free(cpus);
    }
    free(members);
    return is_good;
}

static bool give_listed(struct placement *placement, const struct placement_rules *rules,
                        struct error *error)
{
    for (int rank = 0; rank < placement->size; rank++) {
        unsigned cpu = rules->listed[rank % rules->listed_count];
        hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(placement->topology, cpu);
        if (!unit)
            return error_set(error, "--bind-to names CPU %u, which this job may not use", cpu);
        placement->cpus[rank] = hwloc_bitmap_dup(unit->cpuset);
    }
    return true;
}

bool placement_plan(struct placement *placement, const struct placement_rules *rules, int size,
                    struct error *error)
{
    *placement = (struct placement){.size = size};
    placement->cpus = allocate((size_t)size, sizeof(hwloc_cpuset_t));
    return load_topology(placement, error) &&
           (rules->listed_count ? give_listed : give_groups)(placement, rules, error);
}

/* Sets `chosen` to the CPUs of the listed objects among `within`, which must all exist. */
static bool choose_objects(hwloc_topology_t topology, hwloc_const_cpuset_t within,
                           hwloc_obj_type_t type, char *list, hwloc_cpuset_t chosen)
{
    hwloc_bitmap_zero(chosen);
    if (strcmp(list, "*") == 0)
        return hwloc_bitmap_copy(chosen, within) == 0;
    for (char *range; (range = strsep(&list, ","));) {
        int first, last;
        const char *start = strsep(&range, "-");
        if (!pmi_parse_integer(start, 0, UINT16_MAX, &first) ||
            !pmi_parse_integer(range ? range : start, first, UINT16_MAX, &last))
            return false;
        for (int index = first; index <= last; index++) {
            hwloc_obj_t object = NULL;
            find_objects(topology, within, type, index, &object);
            if (!object)
                return false;
            hwloc_bitmap_or(chosen, chosen, object->cpuset);
        }
    }
    return true;
}

bool placement_pin(struct placement *placement, int rank, const char *cores, struct error *error)
{
    if (!cores || !*cores)
        return true;
    hwloc_topology_t topology = placement->topology;
    hwloc_cpuset_t sockets = hwloc_bitmap_alloc(), chosen = hwloc_bitmap_alloc();
    hwloc_bitmap_zero(placement->cpus[rank]);
    char *copy = allocate_text(cores, strlen(cores));
    bool is_good = true;
    for (char *rest = copy, *item; is_good && (item = strsep(&rest, ";"));) {
        char *socket = strchr(item, ':') ? strsep(&item, ":") : "*";
        is_good = choose_objects(topology, hwloc_topology_get_topology_cpuset(topology),
                                 HWLOC_OBJ_PACKAGE, socket, sockets) &&
                  choose_objects(topology, sockets, HWLOC_OBJ_CORE, item, chosen);
        hwloc_bitmap_or(placement->cpus[rank], placement->cpus[rank], chosen);
    }
    free(copy);
    hwloc_bitmap_free(sockets);
    hwloc_bitmap_free(chosen);
    return is_good ||
           error_set(error, "the rankfile's slot=%.60s names no cores that this job may use",
                     cores);
}

bool placement_count_ranks(const struct placement_rules *rules, int *count, struct error *error)
{
    *count = rules->ranks_per_group;
    if (*count == 0 || rules->group == HWLOC_OBJ_MACHINE)
        return true;
    struct placement here = {0};
    *count *= load_topology(&here, error)
                  ? count_objects(here.topology, hwloc_topology_get_topology_cpuset(here.topology),
                                  rules->group, error)
                  : 0;
    placement_destroy(&here);
    return *count > 0;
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

void placement_report(const struct placement *placement, int rank, const char *name, int fd)
{
    char *list;
    if (hwloc_bitmap_list_asprintf(&list, placement->cpus[rank]) < 0)
        return;
    dprintf(fd, "sinew: %s runs on CPUs %s\n", name, list);
    free(list);
}
