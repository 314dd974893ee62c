/* The life of a communicator, and what a program may ask about one. */
#include "calls/comm.h"
#include "boot/services.h"
#include "coll/coll.h"
#include "core/guests.h"
#include "mpi/buffered.h"
#include "mpi/checks.h"
#include "mpi/error_code.h"
#include "mpi/info.h"
#include "mpi/request.h"
#include "mpi/spawn.h"
#include "mpi/tool_event.h"
#include "mpi/topology.h"

#include <stdlib.h>
#include <string.h>

static struct comm world;
static struct comm self;

struct object comm_surroundings;

static void join_groups(struct comm *comm, uint64_t context)
{
    const struct group *group = comm->group;
    const struct group *remote = comm->remote;
    if (peer_name(group->job_ranks[0]) < peer_name(remote->job_ranks[0]))
        comm->peer_first = group->size;
    else
        comm->local_first = remote->size;
    int size = group->size + remote->size;
    int *ranks = allocate((size_t)size, sizeof *ranks);
    memcpy(ranks + comm->local_first, group->job_ranks, (size_t)group->size * sizeof *ranks);
    memcpy(ranks + comm->peer_first, remote->job_ranks, (size_t)remote->size * sizeof *ranks);
    comm->whole = coll_group_listed(context, ranks, size);
    free(ranks);
}

static void leave_context(struct comm *comm)
{
    if (comm->whole != comm->local)
        coll_group_destroy(comm->whole);
    coll_group_destroy(comm->local);
}

void comm_set_context(struct comm *comm, uint64_t context)
{
    leave_context(comm);
    comm->context = context + 1;
    uint64_t local_context = comm->remote ? comm_channel(comm, CHANNEL_LOCAL_COLLECTIVES) : context;
    comm->whole = comm->local =
        coll_group_listed(local_context, comm->group->job_ranks, comm->size);
    if (comm->remote)
        join_groups(comm, context);
}

static void tie_guests(const struct comm *comm, int change)
{
    for (int member = 0; comm->whole->spans_jobs && member < comm->whole->size; member++)
        guest_tie(coll_group_rank(comm->whole, member), change);
}

static void initialize(struct comm *comm, uint64_t context, struct group *group,
                       struct group *remote)
{
    comm->rank = group->rank;
    comm->size = group->size;
    comm->peer_count = (remote ? remote : group)->size;
    comm->peers = (remote ? remote : group)->job_ranks;
    comm->group = group_retain(group);
    comm->remote = remote ? group_retain(remote) : NULL;
    comm_set_context(comm, context);
    tie_guests(comm, +1);
}

static void dismantle(struct comm *comm)
{
    object_unregister(&comm->object); /* First, so that objects_search finds it whole. */
    tie_guests(comm, -1);
    leave_context(comm);
    group_release(comm->group);
    group_release(comm->remote);
    info_release(comm->hints);
    topology_release(comm->topology);
}

static void announce(enum event_type event, const struct comm *comm)
{
    event_raise(event, (int[]){comm->object.handle, comm->size, comm->rank});
}

struct comm *comm_new(struct comm *parent, uint64_t context, struct group *group,
                      struct group *remote)
{
    struct comm *comm = allocate(1, sizeof *comm);
    initialize(comm, context, group, remote);
    comm->object.errhandler = parent ? errhandler_of(&parent->object) : NULL;
    comm->session = parent ? parent->session : group->session;
    object_register(&comm->object, OBJECT_COMM);
    announce(EVENT_COMMUNICATOR_CREATED, comm);
    return comm;
}

struct comm *comm_clone(struct comm *comm)
{
    return comm_new(comm, coll_fresh_context(comm->whole), comm->group, comm->remote);
}

void comm_destroy(struct comm *comm)
{
    announce(EVENT_COMMUNICATOR_DESTROYED, comm);
    dismantle(comm);
    free(comm);
}

static void predefine(struct comm *comm, MPI_Comm handle, const char *name, uint64_t context,
                      struct group *group)
{
    initialize(comm, context, group, NULL);
    group_release(group);
    object_predefine(&comm->object, handle);
    object_set_name(&comm->object, name);
}

void comms_describe_surroundings(void)
{
    static int highest_tag = INT_MAX;
    static int host = MPI_PROC_NULL;
    static int io = MPI_ANY_SOURCE;
    static int clock_is_global = false;
    attribute_predefine(&comm_surroundings, MPI_TAG_UB, &highest_tag);
    attribute_predefine(&comm_surroundings, MPI_HOST, &host);
    attribute_predefine(&comm_surroundings, MPI_IO, &io);
    attribute_predefine(&comm_surroundings, MPI_WTIME_IS_GLOBAL, &clock_is_global);
    attribute_predefine(&comm_surroundings, MPI_LASTUSEDCODE, &error_last_used);

    static int program_number;
    static int universe_size;
    if ((program_number = services_program_number(&job.launcher)) >= 0)
        attribute_predefine(&comm_surroundings, MPI_APPNUM, &program_number);
    if ((universe_size = services_universe_size(&job.launcher)) > 0)
        attribute_predefine(&comm_surroundings, MPI_UNIVERSE_SIZE, &universe_size);
}

void comms_start(void)
{
    predefine(&world, MPI_COMM_WORLD, "MPI_COMM_WORLD", coll_fresh_context(&coll_world),
              group_of_job(0));
    predefine(&self, MPI_COMM_SELF, "MPI_COMM_SELF", coll_mint_context(),
              group_new(&engine.rank, 1));
}

void comms_stop(void)
{
    dismantle(&self);
    dismantle(&world);
}

static int let_go(struct comm **comm, bool stays_connected)
{
    if (*comm == &world || *comm == &self)
        return fail(MPI_ERR_COMM, "a predefined communicator cannot be freed");
    TRY(attributes_delete_all(&(*comm)->object));
    buffer_forget(&(*comm)->object);
    if (stays_connected)
        tie_guests(*comm, +1);
    if (*comm == comm_of_parents)
        comm_of_parents = NULL;
    comm_release(*comm);
    *comm = NULL;
    return MPI_SUCCESS;
}

/* By the standard's section on releasing connections, freeing does not disconnect. */
int mpi_comm_free(struct comm **comm)
{
    return let_go(comm, true);
}

int mpi_comm_disconnect(struct comm **comm)
{
    if (!handle_is_predefined((*comm)->object.handle)) {
        requests_await_orphans(*comm);
        coll_barrier((*comm)->whole);
    }
    return let_go(comm, false);
}

int mpi_comm_rank(struct comm *comm, int *rank)
{
    *rank = comm->rank;
    return MPI_SUCCESS;
}

int mpi_comm_size(struct comm *comm, int *size)
{
    *size = comm->size;
    return MPI_SUCCESS;
}

int mpi_comm_group(struct comm *comm, struct group **group)
{
    *group = group_retain(comm->group);
    return MPI_SUCCESS;
}

int mpi_comm_test_inter(struct comm *comm, int *flag)
{
    *flag = comm->remote != NULL;
    return MPI_SUCCESS;
}

int mpi_comm_remote_size(struct comm *comm, int *size)
{
    *size = comm->remote->size;
    return MPI_SUCCESS;
}

int mpi_comm_remote_group(struct comm *comm, struct group **group)
{
    *group = group_retain(comm->remote);
    return MPI_SUCCESS;
}

int mpi_comm_compare(struct comm *comm1, struct comm *comm2, int *result)
{
    if (comm1 == comm2 || !comm1->remote != !comm2->remote) {
        *result = comm1 == comm2 ? MPI_IDENT : MPI_UNEQUAL;
        return MPI_SUCCESS;
    }
    int local = group_compare(comm1->group, comm2->group);
    int remote = comm1->remote ? group_compare(comm1->remote, comm2->remote) : MPI_IDENT;
    *result = MAX(MAX(local, remote), MPI_CONGRUENT);
    return MPI_SUCCESS;
}

/* Keeps the hints that the standard defines. None of them changes what Sinew does. */
int mpi_comm_set_info(struct comm *comm, struct info *info)
{
    static const char *const assertions[] = {"mpi_assert_no_any_tag", "mpi_assert_no_any_source",
                                             "mpi_assert_exact_length",
                                             "mpi_assert_allow_overtaking"};
    char value[MPI_MAX_INFO_VAL + 1];
    for (size_t i = 0; i < COUNT_OF(assertions); i++) {
        if (!info_get(info, assertions[i], value))
            continue;
        if (!comm->hints)
            comm->hints = info_copy(NULL);
        info_set(comm->hints, assertions[i], value);
    }
    return MPI_SUCCESS;
}

int mpi_comm_get_info(struct comm *comm, struct info **info_used)
{
    *info_used = info_report(comm->hints);
    return MPI_SUCCESS;
}
