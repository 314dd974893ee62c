/* Making communicators. One process mints a context that the job has never used, and the others
 * only have to hear it, so creations in different threads never contend. */
#include "calls/comm.h"
#include "calls/error.h"
#include "calls/request.h"
#include "calls/session.h"
#include "coll/coll.h"
#include "core/engine.h"
#include "mpi/checks.h"
#include "mpi/info.h"
#include "mpi/meeting.h"
#include "mpi/request.h"
#include "mpi/topology.h"

#include <stdlib.h>
#include <string.h>

/* Gives a new clone what else a duplicate inherits. */
static int duplicate(struct comm *comm, struct comm *clone, struct info *info,
                     struct comm **newcomm)
{
    int code = attributes_copy(&clone->object, &comm->object);
    if (code != MPI_SUCCESS) {
        comm_release(clone);
        return code;
    }
    clone->topology = topology_retain(comm->topology);
    *newcomm = clone;
    return mpi_comm_set_info(clone, info);
}

int mpi_comm_dup_with_info(struct comm *comm, struct info *info, struct comm **newcomm)
{
    return duplicate(comm, comm_clone(comm), info, newcomm);
}

int mpi_comm_dup(struct comm *comm, struct comm **newcomm)
{
    return mpi_comm_dup_with_info(comm, NULL, newcomm);
}

/* A duplicate that has a context of this process's own until the agreed one arrives. */
struct pending_duplicate {
    struct comm *comm; /* NULL if it could not be made. */
    uint64_t context;
    struct coll_request *broadcast;
};

static bool context_has_arrived(struct request *request)
{
    return coll_is_done(((struct pending_duplicate *)request->state)->broadcast);
}

static int adopt_context(struct request *request, MPI_Status *status)
{
    (void)status;
    struct pending_duplicate *pending = request->state;
    if (pending->comm) {
        comm_set_context(pending->comm, pending->context);
        comm_release(pending->comm);
    }
    coll_free(pending->broadcast);
    free(pending);
    return MPI_SUCCESS;
}

static void explain_context(struct request *request)
{
    coll_explain(((struct pending_duplicate *)request->state)->broadcast);
}

static const struct request_operations duplication = {
    .is_done = context_has_arrived, .finish = adopt_context, .explain = explain_context};

int mpi_comm_idup_with_info(struct comm *comm, struct info *info, struct comm **newcomm,
                            struct request **request)
{
    struct pending_duplicate *pending = allocate(1, sizeof *pending);
    pending->context = coll_mint_context();
    struct comm *clone = comm_new(comm, pending->context, comm->group, comm->remote);
    pending->broadcast =
        coll_prepare(comm->whole, &(struct coll_call){.kind = COLL_BROADCAST,
                                                      .source = &pending->context,
                                                      .destination = &pending->context,
                                                      .bytes = sizeof pending->context});
    coll_begin(pending->broadcast);
    *request = request_new(&duplication, comm, pending);
    int code = duplicate(comm, clone, info, newcomm);
    if (code == MPI_SUCCESS)
        pending->comm = comm_retain(clone);
    else
        mpi_request_free(request);
    return code;
}

int mpi_comm_idup(struct comm *comm, struct comm **newcomm, struct request **request)
{
    return mpi_comm_idup_with_info(comm, NULL, newcomm, request);
}

/* What each process tells all the others in a split or a merge. */
struct ballot {
    uint64_t context; /* The first member's counts. */
    int colour;
    int key;
};

/* Collective. The ballots, by member of `whole`, in memory that the caller frees. */
static struct ballot *vote(struct comm *comm, int colour, int key)
{
    struct ballot mine = {comm->whole->member == 0 ? coll_mint_context() : 0, colour, key};
    struct ballot *ballots = allocate((size_t)comm->whole->size, sizeof *ballots);
    coll_exchange(comm->whole, COLL_ALLGATHER, ballots, &mine, sizeof mine);
    return ballots;
}

static int compare_members(const void *a, const void *b, void *ballots)
{
    int left = *(const int *)a;
    int right = *(const int *)b;
    int left_key = ((const struct ballot *)ballots)[left].key;
    int right_key = ((const struct ballot *)ballots)[right].key;
    return left_key == right_key ? left - right : left_key < right_key ? -1 : 1;
}

/* Those of `count` members of `whole`, from `first` on, that have the colour, in order of key. */
static struct group *elect(const struct comm *comm, struct ballot *ballots, int first, int count,
                           int colour)
{
    int *members = allocate((size_t)count, sizeof *members);
    int size = 0;
    for (int member = first; member < first + count; member++)
        if (ballots[member].colour == colour)
            members[size++] = member;
    qsort_r(members, (size_t)size, sizeof *members, compare_members, ballots);
    for (int i = 0; i < size; i++)
        members[i] = coll_group_rank(comm->whole, members[i]);
    struct group *group = group_new_in(comm->session, members, size);
    free(members);
    return group;
}

int mpi_comm_split(struct comm *comm, int color, int key, struct comm **newcomm)
{
    struct ballot *ballots = vote(comm, color, key);
    *newcomm = NULL;
    if (color >= 0) {
        struct group *group = elect(comm, ballots, comm->local_first, comm->size, color);
        struct group *remote =
            comm->remote ? elect(comm, ballots, comm->peer_first, comm->peer_count, color) : NULL;
        if (!remote || remote->size > 0)
            *newcomm = comm_new(comm, ballots[0].context, group, remote);
        group_release(group);
        group_release(remote);
    }
    free(ballots);
    return color == MPI_UNDEFINED ? MPI_SUCCESS : check_natural("color", color, MPI_ERR_ARG);
}

int mpi_intercomm_merge(struct comm *intercomm, int high, struct comm **newintracomm)
{
    struct ballot *ballots = vote(intercomm, 0, high != 0);
    struct group *group = elect(intercomm, ballots, 0, intercomm->whole->size, 0);
    *newintracomm = comm_new(intercomm, ballots[0].context, group, NULL);
    group_release(group);
    free(ballots);
    return MPI_SUCCESS;
}

static int check_subgroup(const struct group *group, const struct comm *comm)
{
    for (int rank = 0; rank < group->size; rank++)
        if (coll_group_find(comm->local, group->job_ranks[rank]) < 0)
            return fail(MPI_ERR_GROUP, "rank %d of the group is not in the communicator", rank);
    return MPI_SUCCESS;
}

int mpi_comm_create(struct comm *comm, struct group *group, struct comm **newcomm)
{
    int code = check_subgroup(group, comm);
    bool joins = code == MPI_SUCCESS && group->rank != MPI_UNDEFINED;
    if (comm->remote) {
        TRY(mpi_comm_split(comm, joins ? 0 : MPI_UNDEFINED, group->rank, newcomm));
    } else {
        uint64_t context = coll_fresh_context(comm->whole);
        *newcomm = joins ? comm_new(comm, context, group, NULL) : NULL;
    }
    return code;
}

/* These ranks have no context yet to run a collective in, so one comes down a binary tree, in
 * messages with the key's context and tag. */
static uint64_t agree_on_context(const struct group *group, struct match_key key)
{
    uint64_t context = coll_mint_context();
    if (group->rank > 0) {
        key.rank = group->job_ranks[(group->rank - 1) / 2];
        converse(key, NULL, 0, &context, sizeof context);
    }
    for (int child = 2 * group->rank + 1; child < MIN(2 * group->rank + 3, group->size); child++) {
        key.rank = group->job_ranks[child];
        converse(key, &context, sizeof context, NULL, 0);
    }
    return context;
}

int mpi_comm_create_group(struct comm *comm, struct group *group, int tag, struct comm **newcomm)
{
    TRY(check_subgroup(group, comm));
    struct match_key key = {comm_channel(comm, CHANNEL_CREATION), 0, tag};
    if (group->rank != MPI_UNDEFINED)
        *newcomm = comm_new(comm, agree_on_context(group, key), group, NULL);
    return MPI_SUCCESS;
}

/* The tags of messages in the context of a string tag. */
enum {
    TAG_WITHIN_GROUP,
    TAG_BETWEEN_LEADERS
};

/* The standard ABI's limit. MPICH's header has a lower one, but its library takes longer tags. */
#define LONGEST_STRING_TAG 1023

static int check_string_tag(const char *stringtag)
{
    if (strlen(stringtag) <= LONGEST_STRING_TAG)
        return MPI_SUCCESS;
    return fail(MPI_ERR_ARG, "stringtag has more than %d characters", LONGEST_STRING_TAG);
}

int mpi_comm_create_from_group(struct group *group, const char *stringtag, struct info *info,
                               struct errhandler *errhandler, struct comm **newcomm)
{
    TRY(check_string_tag(stringtag));
    if (group->size == 0)
        return MPI_SUCCESS;
    if (group->rank == MPI_UNDEFINED)
        return fail(MPI_ERR_GROUP, "this process is not in the group");
    struct match_key key = {coll_named_context(stringtag), 0, TAG_WITHIN_GROUP};
    struct comm *comm = comm_new(NULL, agree_on_context(group, key), group, NULL);
    int code = mpi_set_errhandler(&comm->object, errhandler);
    if (code != MPI_SUCCESS) {
        comm_release(comm);
        return code;
    }
    *newcomm = comm;
    return mpi_comm_set_info(comm, info);
}

int mpi_intercomm_create_from_groups(struct group *local_group, int local_leader,
                                     struct group *remote_group, int remote_leader,
                                     const char *stringtag, struct info *info,
                                     struct errhandler *errhandler, struct comm **newintercomm)
{
    TRY(check_string_tag(stringtag));
    if (local_group->size == 0 || remote_group->size == 0)
        return MPI_SUCCESS;
    TRY(check_rank("local_leader", local_leader, local_group->size, MPI_ERR_RANK));
    TRY(check_rank("remote_leader", remote_leader, remote_group->size, MPI_ERR_RANK));
    struct comm *local;
    TRY(mpi_comm_create_from_group(local_group, stringtag, NULL, errhandler, &local));
    struct match_key key = {coll_named_context(stringtag), remote_group->job_ranks[remote_leader],
                            TAG_BETWEEN_LEADERS};
    int code = meeting_hold(&(struct meeting){local, local_leader, MPI_ERR_OTHER, {-1, key}},
                            MPI_SUCCESS, newintercomm);
    comm_release(local);
    return code == MPI_SUCCESS ? mpi_comm_set_info(*newintercomm, info) : code;
}

static int find_other_leader(const struct comm *peer_comm, int remote_leader, int tag,
                             struct match_key *key)
{
    if (!peer_comm)
        return fail(MPI_ERR_COMM, "peer_comm is not a communicator");
    TRY(check_rank("remote_leader", remote_leader, peer_comm->peer_count, MPI_ERR_RANK));
    TRY(check_natural("tag", tag, MPI_ERR_TAG));
    *key = (struct match_key){comm_channel(peer_comm, CHANNEL_LEADERS),
                              peer_comm->peers[remote_leader], tag};
    if (key->rank == engine.rank)
        return fail(MPI_ERR_RANK, "the remote leader is the local leader");
    return MPI_SUCCESS;
}

int mpi_intercomm_create(struct comm *local_comm, int local_leader, struct comm *peer_comm,
                         int remote_leader, int tag, struct comm **newintercomm)
{
    TRY(check_rank("local_leader", local_leader, local_comm->size, MPI_ERR_RANK));
    struct meeting meeting = {local_comm, local_leader, MPI_ERR_OTHER, {.line = -1}};
    int code = MPI_SUCCESS;
    if (local_comm->rank == local_leader)
        code = find_other_leader(peer_comm, remote_leader, tag, &meeting.liaison.key);
    return meeting_hold(&meeting, code, newintercomm);
}
