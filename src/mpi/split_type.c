/* Splitting a communicator by what its processes share: memory, hardware or a process set. */
#include "calls/comm.h"
#include "coll/coll.h"
#include "core/engine.h"
#include "core/job.h"
#include "mpi/checks.h"
#include "mpi/hardware.h"
#include "mpi/info.h"

#include <stdlib.h>
#include <strings.h>

static const char resource_key[] = "mpi_hw_resource_type";

/* What a process splits by is a kind of resource, RESOURCE_NONE, or one of these. */
enum {
    BY_MEMORY = RESOURCE_KINDS,
    BY_JOB,
    BY_PROCESS,
    BY_FIRST_DIFFERENCE,
};

/* What each process tells all the others, whatever its split type. */
struct standing {
    uint64_t job;
    int memory; /* The lowest of the job's ranks that share it. */
    int criterion;
    struct whereabouts whereabouts;
};

static int criterion_of_resource(struct info *info)
{
    char name[MPI_MAX_INFO_VAL + 1];
    if (!info_get(info, resource_key, name))
        return RESOURCE_NONE;
    return strcasecmp(name, "mpi_shared_memory") == 0 ? BY_MEMORY : resource_find(name);
}

static int criterion_of_resource_or_set(const struct comm *comm, struct info *info)
{
    char name[MPI_MAX_INFO_VAL + 1];
    if (!info_get(info, "mpi_pset_name", name))
        return criterion_of_resource(info);
    if (comm->session && strcasecmp(name, "mpi://WORLD") == 0)
        return BY_JOB;
    return comm->session && strcasecmp(name, "mpi://SELF") == 0 ? BY_PROCESS : RESOURCE_NONE;
}

/* Returns an error code. Even then the process takes part, so that the others do not hang. */
static int take_stand(const struct comm *comm, int split_type, struct info *info,
                      struct standing *mine)
{
    mine->job = job.key;
    mine->memory = engine.leader_of[engine.rank];
    mine->criterion = RESOURCE_NONE;
    if (split_type == MPI_COMM_TYPE_SHARED)
        mine->criterion = BY_MEMORY;
    else if (split_type == MPI_COMM_TYPE_HW_GUIDED)
        mine->criterion = criterion_of_resource(info);
    else if (split_type == MPI_COMM_TYPE_RESOURCE_GUIDED)
        mine->criterion = criterion_of_resource_or_set(comm, info);
    else if (split_type == MPI_COMM_TYPE_HW_UNGUIDED)
        mine->criterion = BY_FIRST_DIFFERENCE;
    else if (split_type != MPI_UNDEFINED)
        return fail(MPI_ERR_ARG, "split_type is %d; it must be one of the MPI_COMM_TYPE_ constants",
                    split_type);
    bool needs_hardware = mine->criterion == BY_FIRST_DIFFERENCE ||
                          (mine->criterion >= 0 && mine->criterion < RESOURCE_KINDS);
    int code = needs_hardware ? hardware_locate(&mine->whereabouts) : MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        mine->criterion = RESOURCE_NONE;
    return code;
}

static bool are_together(const struct standing *a, const struct standing *b, int criterion)
{
    if (criterion == BY_PROCESS)
        return a == b;
    if (criterion == BY_JOB)
        return a->job == b->job;
    /* Programs make shared windows on any part of a machine, so the parts must share memory. */
    return a->job == b->job && a->memory == b->memory &&
           (criterion == BY_MEMORY ||
            a->whereabouts.resources[criterion] == b->whereabouts.resources[criterion]);
}

/* The largest kind of resource that does not hold all who take part, or RESOURCE_NONE. */
static int first_difference(const struct standing *all, int count, const struct standing *mine)
{
    for (int kind = 0; kind < RESOURCE_KINDS; kind++)
        for (const struct standing *other = all; other < all + count; other++)
            if (other->criterion == mine->criterion && !are_together(mine, other, kind))
                return kind;
    return RESOURCE_NONE;
}

/* The first member that belongs with this one. */
static int choose_colour(const struct standing *all, const struct standing *mine, int criterion)
{
    if (criterion == RESOURCE_NONE ||
        (criterion < RESOURCE_KINDS && mine->whereabouts.resources[criterion] == RESOURCE_NONE))
        return MPI_UNDEFINED;
    const struct standing *first = all;
    while (first->criterion != mine->criterion || !are_together(mine, first, criterion))
        first++;
    return (int)(first - all);
}

int mpi_comm_split_type(struct comm *comm, int split_type, int key, struct info *info,
                        struct comm **newcomm)
{
    struct standing *all = allocate((size_t)comm->whole->size + 1, sizeof *all);
    struct standing *mine = &all[comm->whole->size];
    int code = take_stand(comm, split_type, info, mine);
    coll_exchange(comm->whole, COLL_ALLGATHER, all, mine, sizeof *mine);
    mine = &all[comm->whole->member];
    bool is_unguided = mine->criterion == BY_FIRST_DIFFERENCE;
    int criterion = is_unguided ? first_difference(all, comm->whole->size, mine) : mine->criterion;
    int colour = choose_colour(all, mine, criterion);
    free(all);

    TRY(mpi_comm_split(comm, colour, key, newcomm));
    if (!*newcomm)
        return code;
    if (is_unguided && info)
        info_set(info, resource_key, resource_name(criterion));
    return mpi_comm_set_info(*newcomm, info);
}
