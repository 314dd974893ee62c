/* The leaders swap what their groups must know, and pass it on. Within one job that is a list of
 * ranks. Otherwise it is each member's card, and every member admits the other group as guests. */
#include "mpi/meeting.h"

#include "base/clock.h"
#include "boot/release.h"
#include "calls/error.h"
#include "coll/coll.h"
#include "core/guests.h"
#include "core/message.h"
#include "core/wait.h"
#include "mpi/error_code.h"
#include "mpi/failure.h"
#include "udp/port.h"

#include <stdio.h>
#include <stdlib.h>

struct introduction {
    char version[24];
    uint64_t context;
    uint64_t job_key; /* Of the whole group; 0 if it spans jobs. */
    uint64_t size;
};

void converse(struct match_key key, const void *out, size_t out_bytes, void *in, size_t in_bytes)
{
    struct message_request send;
    struct message_request receive;
    if (out)
        message_send(&send, key, out, out_bytes, MESSAGE_ATTENDED);
    if (in)
        message_receive(&receive, key, in, in_bytes, MESSAGE_ATTENDED);
    WAIT_FOR((!out || message_is_done(&send)) && (!in || message_is_done(&receive)), NULL, 0,
             hang_say_message((out && !message_seems_done(&send)) || !in ? &send : &receive));
}

static bool leads(const struct meeting *meeting)
{
    return meeting->comm->rank == meeting->leader;
}

/* Such a group runs no collective, since programs let several threads spawn or connect at once on
 * MPI_COMM_SELF. */
static bool is_alone(const struct meeting *meeting)
{
    return meeting->comm->size == 1;
}

int meeting_share(const struct meeting *meeting, int code, void *buffer, size_t bytes)
{
    if (is_alone(meeting))
        return code;
    struct coll_group *group = meeting->comm->local;
    int error_class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        mpi_error_class(code, &error_class);
    coll_broadcast(group, &error_class, &error_class, sizeof error_class, meeting->leader);
    if (error_class == MPI_SUCCESS) {
        if (bytes > 0)
            coll_broadcast(group, buffer, buffer, bytes, meeting->leader);
        return MPI_SUCCESS;
    }
    char cause[MPI_MAX_ERROR_STRING] = "";
    if (leads(meeting))
        error_find_cause(code, cause);
    coll_broadcast(group, cause, cause, sizeof cause, meeting->leader);
    return leads(meeting) ? code : fail(error_class, "%s", cause);
}

/* Does nothing except in the leader. */
static int swap(const struct meeting *meeting, const void *out, size_t out_bytes, void *in,
                size_t in_bytes)
{
    const struct liaison *liaison = &meeting->liaison;
    struct error error;
    if (!leads(meeting))
        return MPI_SUCCESS;
    if (liaison->line < 0)
        converse(liaison->key, out, out_bytes, in, in_bytes);
    else if (!line_swap(liaison->line, out, out_bytes, in, in_bytes,
                        (struct patience){NEVER_NS, progress_poll}, &error))
        return fail(meeting->error_class, "%s", error.text);
    return MPI_SUCCESS;
}

static int swap_and_share(const struct meeting *meeting, const void *out, size_t out_bytes,
                          void *in, size_t in_bytes)
{
    return meeting_share(meeting, swap(meeting, out, out_bytes, in, in_bytes), in, in_bytes);
}

/* Returns once every member of both groups has come, and fails if any of them has. */
static int concur(const struct meeting *meeting, bool is_well, const struct error *error)
{
    struct coll_group *group = meeting->comm->local;
    int32_t culprit = is_well ? -1 : group->member;
    if (!is_alone(meeting))
        coll_combine(group, COLL_ALLREDUCE, &culprit, &culprit, 1,
                     coll_reduction(COLL_MAX, COLL_INT32));
    struct error ours = {""};
    struct error theirs = {""};
    if (culprit == group->member)
        error_set(&ours, "rank %d: %.400s", culprit, error->text);
    if (culprit >= 0 && !is_alone(meeting))
        coll_broadcast(group, &ours, &ours, sizeof ours, culprit);
    TRY(swap_and_share(meeting, &ours, sizeof ours, &theirs, sizeof theirs));
    if (culprit >= 0)
        return fail(meeting->error_class, "%s", ours.text);
    if (*theirs.text)
        return fail(meeting->error_class, "in the other group, %.480s", theirs.text);
    return MPI_SUCCESS;
}

static int admit_guests(const struct meeting *meeting, int *peers, int count)
{
    struct comm *comm = meeting->comm;
    struct guest_card mine;
    struct error error;
    TRY(concur(meeting, guests_write_card(&mine, &error), &error));

    size_t our_count = leads(meeting) ? (size_t)comm->size : 0;
    struct guest_card *ours = allocate(our_count, sizeof mine);
    struct guest_card *theirs = allocate((size_t)count, sizeof mine);
    if (is_alone(meeting))
        *ours = mine;
    else
        coll_run(comm->local, &(struct coll_call){.kind = COLL_GATHER,
                                                  .root = meeting->leader,
                                                  .source = &mine,
                                                  .destination = ours,
                                                  .bytes = sizeof mine});
    int code =
        swap_and_share(meeting, ours, our_count * sizeof mine, theirs, (size_t)count * sizeof mine);
    if (code == MPI_SUCCESS)
        code = concur(meeting, guests_admit(theirs, count, peers, &error), &error);
    free(ours);
    free(theirs);
    return code;
}

static int introduce(const struct meeting *meeting, struct introduction *mine,
                     struct introduction *theirs)
{
    mine->context = coll_mint_context();
    TRY(swap(meeting, mine, sizeof *mine, theirs, sizeof *theirs));
    if (memcmp(mine->version, theirs->version, sizeof mine->version) != 0 || theirs->size == 0 ||
        theirs->size > INT32_MAX)
        return fail(meeting->error_class, "the other side does not run Sinew %s", mine->version);
    theirs->context = MIN(theirs->context, mine->context);
    return MPI_SUCCESS;
}

static int check_disjoint(const struct comm *comm, const int *peers, int count)
{
    for (int rank = 0; rank < count; rank++)
        if (coll_group_find(comm->local, peers[rank]) >= 0)
            return fail(MPI_ERR_COMM, "rank %d of the remote group is in the local one too", rank);
    return MPI_SUCCESS;
}

int meeting_hold(const struct meeting *meeting, int code, struct comm **intercomm)
{
    struct comm *comm = meeting->comm;
    struct introduction mine = {.job_key = comm->local->spans_jobs ? 0 : job.key,
                                .size = (uint64_t)comm->size};
    snprintf(mine.version, sizeof mine.version, "%s", release_name);
    struct introduction theirs = {0};
    if (leads(meeting) && code == MPI_SUCCESS)
        code = introduce(meeting, &mine, &theirs);
    TRY(meeting_share(meeting, code, &theirs, sizeof theirs));

    int count = (int)theirs.size;
    int *peers = allocate(theirs.size, sizeof *peers);
    if (mine.job_key != 0 && mine.job_key == theirs.job_key)
        code = swap_and_share(meeting, comm->group->job_ranks, mine.size * sizeof *peers, peers,
                              theirs.size * sizeof *peers);
    else
        code = admit_guests(meeting, peers, count);
    if (code == MPI_SUCCESS)
        code = check_disjoint(comm, peers, count);
    if (code == MPI_SUCCESS) {
        struct group *remote = group_new_in(comm->session, peers, count);
        *intercomm = comm_new(comm, theirs.context, comm->group, remote);
        group_release(remote);
    }
    free(peers);
    return code;
}
