/* Makes, queries and destroys teams. */
#include "shmem/team.h"

#include "base/lock.h"
#include "core/engine.h"
#include "shmem/access.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

static struct {
    struct team world;
    struct team shared;

    struct lock lock; /* Guards the two below. */
    void *made;       /* A search tree of the teams that the program made. */
    uintptr_t last_number;
} teams = {.last_number = (uintptr_t)SHMEM_TEAM_SHARED};

/* Some members of a parent team. */
struct triplet {
    int start;
    int stride;
    int size;
};

static int compare_numbers(const void *left, const void *right)
{
    uintptr_t a = ((const struct team *)left)->number;
    uintptr_t b = ((const struct team *)right)->number;
    return (a > b) - (a < b);
}

static void team_init(struct team *team, struct coll_group *group)
{
    *team = (struct team){.group = group, .context = group->context};
    list_init(&team->contexts);
}

static void team_end(struct team *team)
{
    contexts_destroy_all(team);
    if (team != &teams.world)
        coll_group_destroy(team->group);
}

static void team_destroy(struct team *team)
{
    team_end(team);
    lock_acquire(&teams.lock);
    tdelete(team, &teams.made, compare_numbers);
    lock_release(&teams.lock);
    free(team);
}

static void name_if_found(const void *node, VISIT visit, void *argument)
{
    const struct team *team = *(struct team *const *)node;
    uint64_t *context = argument;
    if ((visit != postorder && visit != leaf) || team->context != *context)
        return;
    hang_say("team %#" PRIxPTR, team->number);
    *context = 0;
}

/* Groups are freed without the lock, so it looks at none. */
static bool name_context(uint64_t context, UNUSED int peer)
{
    if (context == teams.world.context || context == teams.shared.context) {
        hang_say(context == teams.world.context ? "SHMEM_TEAM_WORLD" : "SHMEM_TEAM_SHARED");
        return true;
    }
    if (!hang_try_lock(&teams.lock))
        return false;
    twalk_r(teams.made, name_if_found, &context);
    lock_release(&teams.lock);
    return context == 0;
}

void teams_open(void)
{
    static const struct hang_glossary glossary = {.name_context = name_context};
    uint64_t context = coll_fresh_context(&coll_world);
    team_init(&teams.world, &coll_world);
    team_init(&teams.shared, coll_group_listed(context, engine.neighbours, engine.neighbour_count));
    hang_add_glossary(&glossary);
}

void teams_close(void)
{
    while (teams.made)
        team_destroy(*(struct team **)teams.made);
    team_end(&teams.shared);
    team_end(&teams.world);
}

struct team *team_find(const char *call, shmem_team_t handle)
{
    require_initialized(call);
    if (handle == SHMEM_TEAM_WORLD)
        return &teams.world;
    if (handle == SHMEM_TEAM_SHARED)
        return &teams.shared;
    if (handle == SHMEM_TEAM_INVALID)
        return NULL;

    struct team wanted = {.number = (uintptr_t)handle};
    lock_acquire(&teams.lock);
    struct team **node = tfind(&wanted, &teams.made, compare_numbers);
    struct team *team = node ? *node : NULL;
    bool existed = wanted.number <= teams.last_number;
    lock_release(&teams.lock);
    if (!team && existed)
        fatal(call, "the team has been destroyed");
    if (!team)
        fatal(call, "the team %p is not one that a split gave; is it uninitialized?",
              (void *)handle);
    return team;
}

static bool triplet_fits(const struct coll_group *parent, struct triplet members)
{
    int64_t last = members.start + (int64_t)members.stride * ((int64_t)members.size - 1);
    return members.size > 0 && (members.stride != 0 || members.size == 1) &&
           group_has(parent, members.start) && last >= 0 && last < parent->size;
}

/* NULL unless this rank is among the members. */
static struct coll_group *subgroup(const struct coll_group *parent, uint64_t context,
                                   struct triplet members)
{
    if (!parent->ranks) {
        int stride = members.size == 1 ? 1 : members.stride * parent->stride;
        return coll_group_strided(context, coll_group_rank(parent, members.start), stride,
                                  members.size);
    }
    int *ranks = allocate((size_t)members.size, sizeof *ranks);
    for (int i = 0; i < members.size; i++)
        ranks[i] = coll_group_rank(parent, members.start + i * members.stride);
    struct coll_group *group = coll_group_listed(context, ranks, members.size);
    free(ranks);
    return group;
}

/* Collective over the parent. Its PEs may name different members, if those sets are disjoint. */
static shmem_team_t split(struct coll_group *parent, struct triplet members,
                          shmem_team_config_t config)
{
    struct coll_group *group = subgroup(parent, coll_fresh_context(parent), members);
    if (!group)
        return SHMEM_TEAM_INVALID;
    struct team *team = allocate(1, sizeof *team);
    team_init(team, group);
    team->config = config;
    lock_acquire(&teams.lock);
    team->number = ++teams.last_number;
    if (!tsearch(team, &teams.made, compare_numbers))
        fatal(NULL, "no memory for another team");
    lock_release(&teams.lock);
    return (shmem_team_t)team->number; // NOLINT(performance-no-int-to-ptr)
}

static shmem_team_config_t read_config(const char *call, const shmem_team_config_t *config,
                                       long mask)
{
    if (!(mask & SHMEM_TEAM_NUM_CONTEXTS))
        return (shmem_team_config_t){0};
    require_pointer(call, "config", config);
    return *config;
}

API(int, shmem_team_split_strided,
    (shmem_team_t parent_team, int start, int stride, int size, const shmem_team_config_t *config,
     long config_mask, shmem_team_t *new_team))
{
    struct coll_group *parent = team_group(CALL, parent_team);
    struct triplet members = {start, stride, size};
    require_pointer(CALL, "new_team", new_team);
    *new_team = SHMEM_TEAM_INVALID;
    if (!parent || !triplet_fits(parent, members))
        return API_FAILURE;
    *new_team = split(parent, members, read_config(CALL, config, config_mask));
    return 0;
}

API(int, shmem_team_split_2d,
    (shmem_team_t parent_team, int xrange, const shmem_team_config_t *xaxis_config, long xaxis_mask,
     shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config, long yaxis_mask,
     shmem_team_t *yaxis_team))
{
    struct coll_group *parent = team_group(CALL, parent_team);
    require_pointer(CALL, "xaxis_team", xaxis_team);
    require_pointer(CALL, "yaxis_team", yaxis_team);
    *xaxis_team = SHMEM_TEAM_INVALID;
    *yaxis_team = SHMEM_TEAM_INVALID;
    if (!parent || xrange < 1)
        return API_FAILURE;

    int width = MIN(xrange, parent->size);
    int x = parent->member % width;
    int row_start = parent->member - x;
    struct triplet row = {row_start, 1, MIN(width, parent->size - row_start)};
    struct triplet column = {x, width, (parent->size - x + width - 1) / width};
    *xaxis_team = split(parent, row, read_config(CALL, xaxis_config, xaxis_mask));
    *yaxis_team = split(parent, column, read_config(CALL, yaxis_config, yaxis_mask));
    return 0;
}

API(void, shmem_team_destroy, (shmem_team_t team))
{
    struct team *found = team_find(CALL, team);
    if (found == &teams.world || found == &teams.shared)
        fatal(CALL, "a predefined team cannot be destroyed");
    if (found)
        team_destroy(found);
}

API(int, shmem_team_my_pe, (shmem_team_t team))
{
    const struct coll_group *group = team_group(CALL, team);
    return group ? group->member : -1;
}

API(int, shmem_team_n_pes, (shmem_team_t team))
{
    const struct coll_group *group = team_group(CALL, team);
    return group ? group->size : -1;
}

API(int, shmem_team_get_config, (shmem_team_t team, long config_mask, shmem_team_config_t *config))
{
    const struct team *found = team_find(CALL, team);
    if (!found)
        return API_FAILURE;
    if (config_mask & SHMEM_TEAM_NUM_CONTEXTS) {
        require_pointer(CALL, "config", config);
        config->num_contexts = found->config.num_contexts;
    }
    return 0;
}

API(int, shmem_team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team))
{
    const struct coll_group *from = team_group(CALL, src_team);
    const struct coll_group *to = team_group(CALL, dest_team);
    if (!from || !to || !group_has(from, src_pe))
        return -1;
    return coll_group_find(to, coll_group_rank(from, src_pe));
}

API(void *, shmem_team_ptr, (shmem_team_t team, const void *dest, int pe))
{
    const struct coll_group *group = team_group(CALL, team);
    return group && group_has(group, pe) ? access_pointer(dest, coll_group_rank(group, pe)) : NULL;
}
