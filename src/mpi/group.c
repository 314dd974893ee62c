/* Groups, and the calls that make and compare them. */
#include "calls/group.h"
#include "core/engine.h"
#include "mpi/checks.h"

#include <stdlib.h>
#include <string.h>

static struct group empty_group = {.rank = MPI_UNDEFINED};

void mpi_groups_start(void)
{
    object_predefine(&empty_group.object, MPI_GROUP_EMPTY);
}

struct group *group_new_in(int session, const int *job_ranks, int size)
{
    if (size == 0)
        return &empty_group;
    struct group *group = allocate(1, sizeof *group + (size_t)size * sizeof *job_ranks);
    group->size = size;
    group->session = session;
    group->rank = MPI_UNDEFINED;
    for (int rank = 0; rank < size; rank++) {
        group->job_ranks[rank] = job_ranks[rank];
        if (job_ranks[rank] == engine.rank)
            group->rank = rank;
    }
    object_register(&group->object, OBJECT_GROUP);
    return group;
}

struct group *group_new(const int *job_ranks, int size)
{
    return group_new_in(0, job_ranks, size);
}

struct group *group_of_job(int session)
{
    int *everyone = allocate((size_t)engine.size, sizeof *everyone);
    for (int rank = 0; rank < engine.size; rank++)
        everyone[rank] = rank;
    struct group *group = group_new_in(session, everyone, engine.size);
    free(everyone);
    return group;
}

void group_release(struct group *group)
{
    if (group && object_release(&group->object)) {
        object_unregister(&group->object);
        free(group);
    }
}

/* By job rank: its rank in the group, or MPI_UNDEFINED. The caller frees the array. */
static int *group_invert(const struct group *group)
{
    int peer_count = engine.peer_count;
    int *ranks = allocate((size_t)peer_count, sizeof *ranks);
    for (int job_rank = 0; job_rank < peer_count; job_rank++)
        ranks[job_rank] = MPI_UNDEFINED;
    for (int rank = 0; rank < group->size; rank++)
        ranks[group->job_ranks[rank]] = rank;
    return ranks;
}

/* Lists the members of `group` that are in `other`, or those that are not. Returns how many. */
static int select_members(int *selected, const struct group *group, const struct group *other,
                          bool are_in)
{
    int *ranks = group_invert(other);
    int count = 0;
    for (int rank = 0; rank < group->size; rank++)
        if ((ranks[group->job_ranks[rank]] != MPI_UNDEFINED) == are_in)
            selected[count++] = group->job_ranks[rank];
    free(ranks);
    return count;
}

static struct group *combine(const struct group *start, const struct group *group,
                             const struct group *other, bool are_in)
{
    int *members = allocate((size_t)start->size + (size_t)group->size, sizeof *members);
    memcpy(members, start->job_ranks, (size_t)start->size * sizeof *members);
    int added = select_members(members + start->size, group, other, are_in);
    struct group *result = group_new_in(group->size > 0 ? group->session : other->session, members,
                                        start->size + added);
    free(members);
    return result;
}

int group_compare(const struct group *a, const struct group *b)
{
    if (a->size != b->size)
        return MPI_UNEQUAL;
    if (memcmp(a->job_ranks, b->job_ranks, (size_t)a->size * sizeof *a->job_ranks) == 0)
        return MPI_IDENT;
    int *strangers = allocate((size_t)a->size, sizeof *strangers);
    int count = select_members(strangers, a, b, false);
    free(strangers);
    return count == 0 ? MPI_SIMILAR : MPI_UNEQUAL;
}

int mpi_group_union(struct group *group1, struct group *group2, struct group **newgroup)
{
    *newgroup = combine(group1, group2, group1, false);
    return MPI_SUCCESS;
}

int mpi_group_intersection(struct group *group1, struct group *group2, struct group **newgroup)
{
    *newgroup = combine(&empty_group, group1, group2, true);
    return MPI_SUCCESS;
}

int mpi_group_difference(struct group *group1, struct group *group2, struct group **newgroup)
{
    *newgroup = combine(&empty_group, group1, group2, false);
    return MPI_SUCCESS;
}

/* Ranks that a call names, each at most once. */
struct choice {
    const struct group *group;
    bool *is_chosen; /* By rank. */
    int *job_ranks;
    int count;
};

static int choose(struct choice *choice, int rank)
{
    TRY(check_rank("a listed rank", rank, choice->group->size, MPI_ERR_RANK));
    if (choice->is_chosen[rank])
        return fail(MPI_ERR_RANK, "rank %d is listed twice", rank);
    choice->is_chosen[rank] = true;
    choice->job_ranks[choice->count++] = choice->group->job_ranks[rank];
    return MPI_SUCCESS;
}

static int choose_range(struct choice *choice, const int range[3])
{
    long first = range[0];
    long last = range[1];
    long stride = range[2];
    if (stride == 0 || (last - first) * stride < 0)
        return fail(MPI_ERR_ARG, "a stride of %ld does not lead from %ld to %ld", stride, first,
                    last);
    for (long step = 0; step <= (last - first) / stride; step++)
        TRY(choose(choice, (int)(first + step * stride)));
    return MPI_SUCCESS;
}

/* Takes `count` ranks, unless that list is NULL, or else `count` ranges. */
static int make_subgroup(const struct group *group, int count, const int *ranks, int (*ranges)[3],
                         bool includes, struct group **result)
{
    struct choice choice = {group, allocate((size_t)group->size, sizeof(bool)),
                            allocate((size_t)group->size, sizeof(int)), 0};
    int code = MPI_SUCCESS;
    for (int i = 0; i < count && code == MPI_SUCCESS; i++)
        code = ranks ? choose(&choice, ranks[i]) : choose_range(&choice, ranges[i]);
    if (!includes) {
        choice.count = 0;
        for (int rank = 0; rank < group->size; rank++)
            if (!choice.is_chosen[rank])
                choice.job_ranks[choice.count++] = group->job_ranks[rank];
    }
    if (code == MPI_SUCCESS)
        *result = group_new_in(group->session, choice.job_ranks, choice.count);
    free(choice.is_chosen);
    free(choice.job_ranks);
    return code;
}

int mpi_group_incl(struct group *group, int n, const int ranks[], struct group **newgroup)
{
    return make_subgroup(group, n, ranks, NULL, true, newgroup);
}

int mpi_group_excl(struct group *group, int n, const int ranks[], struct group **newgroup)
{
    return make_subgroup(group, n, ranks, NULL, false, newgroup);
}

int mpi_group_range_incl(struct group *group, int n, int ranges[][3], struct group **newgroup)
{
    return make_subgroup(group, n, NULL, ranges, true, newgroup);
}

int mpi_group_range_excl(struct group *group, int n, int ranges[][3], struct group **newgroup)
{
    return make_subgroup(group, n, NULL, ranges, false, newgroup);
}

int mpi_group_translate_ranks(struct group *group1, int n, const int ranks1[], struct group *group2,
                              int ranks2[])
{
    for (int i = 0; i < n; i++)
        if (ranks1[i] != MPI_PROC_NULL)
            TRY(check_rank("a listed rank", ranks1[i], group1->size, MPI_ERR_RANK));
    int *ranks = group_invert(group2);
    for (int i = 0; i < n; i++)
        ranks2[i] =
            ranks1[i] == MPI_PROC_NULL ? MPI_PROC_NULL : ranks[group1->job_ranks[ranks1[i]]];
    free(ranks);
    return MPI_SUCCESS;
}

int mpi_group_compare(struct group *group1, struct group *group2, int *result)
{
    *result = group_compare(group1, group2);
    return MPI_SUCCESS;
}

int mpi_group_size(struct group *group, int *size)
{
    *size = group->size;
    return MPI_SUCCESS;
}

int mpi_group_rank(struct group *group, int *rank)
{
    *rank = group->rank;
    return MPI_SUCCESS;
}

int mpi_group_free(struct group **group)
{
    group_release(*group);
    *group = NULL;
    return MPI_SUCCESS;
}
