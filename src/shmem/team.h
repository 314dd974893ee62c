/* Teams: a group of the collectives layer, with the contexts that were made from it. */
#pragma once

#include "base/list.h"
#include "coll/group.h"
#include "shmem/api.h"

struct team {
    uintptr_t number; /* Its handle. None is used twice, so a stale or wild one is refused. */
    struct coll_group *group;
    uint64_t context; /* The group's. */
    shmem_team_config_t config;
    struct list contexts; /* Belongs to context.c. */
};

/* Collective. Makes the predefined teams. */
void teams_open(void);

/* Destroys every team, and so every context. */
void teams_close(void);

/* NULL for SHMEM_TEAM_INVALID. Ends the job before shmem_init, or if the handle names no team. */
struct team *team_find(const char *call, shmem_team_t handle);

/* NULL for SHMEM_TEAM_INVALID. */
static inline struct coll_group *team_group(const char *call, shmem_team_t handle)
{
    struct team *team = team_find(call, handle);
    return team ? team->group : NULL;
}

static inline bool group_has(const struct coll_group *group, int pe)
{
    return (unsigned)pe < (unsigned)group->size;
}
