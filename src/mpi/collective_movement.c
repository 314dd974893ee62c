/* The collectives that only move data. */
#include "calls/collective.h"
#include "coll/coll.h"
#include "mpi/checks.h"
#include "mpi/collective.h"
#include "mpi/request.h"

#include <stdlib.h>

int mpi_barrier(struct comm *comm, struct form form)
{
    if (form.request)
        return collective_run(&(struct collective){.call.kind = COLL_BARRIER}, comm, form);
    return collective_run_plain(&(struct coll_call){.kind = COLL_BARRIER}, comm);
}

int mpi_bcast(void *buffer, MPI_Count count, struct datatype *datatype, int root, struct comm *comm,
              struct form form)
{
    size_t bytes = collective_plain_bytes(buffer, count, datatype);
    if (LIKELY(bytes > 0 && collective_is_plain(comm, form, root)))
        return collective_run_plain(
            &(struct coll_call){COLL_BROADCAST, root, buffer, buffer, .bytes = bytes}, comm);

    struct role role;
    struct spread spread = spread_single(buffer, count, datatype);
    TRY(collective_find_role(root, comm, &role));
    spread.blocks = role.root >= 0;
    TRY(spread_check("buffer", &spread));

    struct collective collective = {.call = {.kind = COLL_BROADCAST, .root = role.root}};
    struct staging *staging = role.is_root ? &collective.out : &collective.in;
    staging_open(staging, &spread, false);
    collective.call.source = collective.call.destination = staging->data;
    collective.call.bytes = spread.blocks > 0 ? spread_block_bytes(&spread, 0) : 0;
    if (comm->remote)
        collective_cross(&collective.call, COLL_BROADCAST_ACROSS, comm);
    return collective_run(&collective, comm, form);
}

/* One of the four patterns in which each pair of ranks has a block of its own. */
struct movement {
    enum coll_kind kind;
    struct spread out;
    struct spread in;
    struct role role;
};

static bool is_rooted(const struct movement *movement)
{
    return movement->kind == COLL_GATHER || movement->kind == COLL_SCATTER;
}

/* The buffer that has a block for each rank, and the other one. Only that can be in place. */
static struct spread *hub_of(struct movement *movement)
{
    return movement->kind == COLL_SCATTER ? &movement->out : &movement->in;
}

static struct spread *leaf_of(struct movement *movement)
{
    return movement->kind == COLL_SCATTER ? &movement->in : &movement->out;
}

static int move_between_sides(struct movement *movement, struct comm *comm, struct form form)
{
    int *peers = allocate((size_t)comm->peer_count, sizeof *peers);
    for (int i = 0; i < comm->peer_count; i++)
        peers[i] = comm->peer_first + i;
    struct spread *hub = hub_of(movement);
    struct spread *leaf = leaf_of(movement);
    hub->blocks = movement->role.is_root ? comm->peer_count : 0;
    hub->partners = peers;
    leaf->blocks = is_rooted(movement) ? movement->role.is_leaf : comm->peer_count;
    leaf->partners = is_rooted(movement) ? &movement->role.root : peers;
    int code = collective_exchange(&movement->out, &movement->in, false, comm, form);
    free(peers);
    return code;
}

/* Where blocks vary, programs often give more room than they send, as they may in a receive.
 * Like any other disagreement about sizes, this one still counts as a call. */
static int check_own_block(const struct movement *movement, bool allows_room, struct comm *comm,
                           struct form form)
{
    size_t sent = spread_block_bytes(&movement->out, comm->rank);
    size_t room = spread_block_bytes(&movement->in, comm->rank);
    if (sent == room || (sent < room && allows_room))
        return MPI_SUCCESS;
    collective_sit_out(comm, form);
    return fail(sent > room ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
                "this rank sends itself %zu bytes, but receives %zu; the two must agree", sent,
                room);
}

/* As in MPICH, an all-to-all may share an own block between different lists of counts. */
static int check_apart(const struct movement *movement, int rank)
{
    const struct spread *out = &movement->out;
    const struct spread *in = &movement->in;
    if ((movement->kind == COLL_ALL_TO_ALL && out->counts.values != in->counts.values) ||
        !spreads_coincide(out, in, rank))
        return MPI_SUCCESS;
    return fail(MPI_ERR_BUFFER,
                "this rank's own block is the same in sendbuf and recvbuf; use MPI_IN_PLACE as %s",
                movement->kind == COLL_SCATTER ? "recvbuf" : "sendbuf");
}

/* Points the call at this rank's own block of the hub. */
static void put_in_place(struct collective *collective, int rank, size_t bytes)
{
    struct coll_call *call = &collective->call;
    const struct staging *hub = call->kind == COLL_SCATTER ? &collective->out : &collective->in;
    uintptr_t offset = hub->blocks ? (uintptr_t)hub->blocks[rank].offset : (size_t)rank * bytes;
    void *own = (void *)((uintptr_t)hub->data + (call->kind == COLL_ALL_TO_ALL ? 0 : offset));
    if (call->kind == COLL_SCATTER)
        call->destination = own;
    else
        call->source = own;
    collective->in_place = true;
}

static int move_within(struct movement *movement, struct comm *comm, struct form form)
{
    struct spread *hub = hub_of(movement);
    struct spread *leaf = leaf_of(movement);
    bool has_hub = movement->role.is_root;
    bool in_place = has_hub && leaf->buffer == MPI_IN_PLACE;
    bool varies = hub->shape != SPREAD_EQUAL;
    hub->blocks = has_hub ? comm->size : 0;
    leaf->blocks = in_place ? 0 : leaf->shape == SPREAD_SINGLE ? 1 : comm->size;
    TRY(spread_check("sendbuf", &movement->out));
    TRY(spread_check("recvbuf", &movement->in));
    if (has_hub && !in_place) {
        TRY(check_own_block(movement, varies && movement->kind != COLL_ALLGATHER, comm, form));
        TRY(check_apart(movement, comm->rank));
    }
    size_t own_bytes =
        spread_block_bytes(movement->out.blocks > 0 ? &movement->out : &movement->in, comm->rank);

    struct collective collective = {0};
    staging_open(&collective.out, &movement->out, false);
    staging_open(&collective.in, &movement->in, false);
    if (collective.in.blocks)
        collective.in.blocks[comm->rank].bytes = own_bytes;
    collective.call = (struct coll_call){.kind = movement->kind,
                                         .root = movement->role.root,
                                         .source = collective.out.data,
                                         .destination = collective.in.data,
                                         .bytes = !varies || is_rooted(movement) ? own_bytes : 0,
                                         .varies = varies,
                                         .source_blocks = collective.out.blocks,
                                         .destination_blocks = collective.in.blocks};
    if (in_place)
        put_in_place(&collective, comm->rank, own_bytes);
    return collective_run(&collective, comm, form);
}

/* The bytes of each block; or 0 unless this rank's buffers are plain, alike and apart. */
ALWAYS_INLINE size_t plain_block_bytes(enum coll_kind kind, struct spread out, struct spread in,
                                       bool is_root, int rank)
{
    size_t sent = collective_plain_bytes(out.buffer, out.count, out.type);
    size_t room = collective_plain_bytes(in.buffer, in.count, in.type);
    if (!is_root)
        return kind == COLL_GATHER ? sent : room;
    uintptr_t own_source =
        (uintptr_t)out.buffer + (out.shape == SPREAD_EQUAL ? sent * (size_t)rank : 0);
    uintptr_t own_room =
        (uintptr_t)in.buffer + (in.shape == SPREAD_EQUAL ? room * (size_t)rank : 0);
    return sent == room && own_source != own_room ? sent : 0;
}

ALWAYS_INLINE int move(enum coll_kind kind, struct spread out, struct spread in, int root,
                       struct comm *comm, struct form form)
{
    if (out.shape <= SPREAD_EQUAL && in.shape <= SPREAD_EQUAL &&
        collective_is_plain(comm, form, root)) {
        bool is_root = root == comm->rank || (kind != COLL_GATHER && kind != COLL_SCATTER);
        struct coll_call call = {kind, root, is_root || kind == COLL_GATHER ? out.buffer : NULL,
                                 is_root || kind == COLL_SCATTER ? (void *)in.buffer : NULL,
                                 .bytes = plain_block_bytes(kind, out, in, is_root, comm->rank)};
        if (LIKELY(call.bytes > 0))
            return collective_run_plain(&call, comm);
    }
    struct movement movement = {kind, out, in, {.is_root = true, .is_leaf = true}};
    if (is_rooted(&movement))
        TRY(collective_find_role(root, comm, &movement.role));
    return (comm->remote ? move_between_sides : move_within)(&movement, comm, form);
}

int mpi_gather(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, void *recvbuf,
               MPI_Count recvcount, struct datatype *recvtype, int root, struct comm *comm,
               struct form form)
{
    return move(COLL_GATHER, spread_single(sendbuf, sendcount, sendtype),
                spread_equal(recvbuf, recvcount, recvtype), root, comm, form);
}

int mpi_gatherv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, void *recvbuf,
                struct numbers recvcounts, struct numbers displs, struct datatype *recvtype,
                int root, struct comm *comm, struct form form)
{
    return move(COLL_GATHER, spread_single(sendbuf, sendcount, sendtype),
                spread_varying(recvbuf, recvcounts, displs, recvtype), root, comm, form);
}

int mpi_scatter(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, void *recvbuf,
                MPI_Count recvcount, struct datatype *recvtype, int root, struct comm *comm,
                struct form form)
{
    return move(COLL_SCATTER, spread_equal(sendbuf, sendcount, sendtype),
                spread_single(recvbuf, recvcount, recvtype), root, comm, form);
}

int mpi_scatterv(const void *sendbuf, struct numbers sendcounts, struct numbers displs,
                 struct datatype *sendtype, void *recvbuf, MPI_Count recvcount,
                 struct datatype *recvtype, int root, struct comm *comm, struct form form)
{
    return move(COLL_SCATTER, spread_varying(sendbuf, sendcounts, displs, sendtype),
                spread_single(recvbuf, recvcount, recvtype), root, comm, form);
}

int mpi_allgather(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                  void *recvbuf, MPI_Count recvcount, struct datatype *recvtype, struct comm *comm,
                  struct form form)
{
    return move(COLL_ALLGATHER, spread_single(sendbuf, sendcount, sendtype),
                spread_equal(recvbuf, recvcount, recvtype), 0, comm, form);
}

int mpi_allgatherv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype,
                   void *recvbuf, struct numbers recvcounts, struct numbers displs,
                   struct datatype *recvtype, struct comm *comm, struct form form)
{
    return move(COLL_ALLGATHER, spread_single(sendbuf, sendcount, sendtype),
                spread_varying(recvbuf, recvcounts, displs, recvtype), 0, comm, form);
}

int mpi_alltoall(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, void *recvbuf,
                 MPI_Count recvcount, struct datatype *recvtype, struct comm *comm,
                 struct form form)
{
    if (sendcount > 0 && sendtype == recvtype)
        TRY(collective_check_apart(sendbuf, recvbuf));
    return move(COLL_ALL_TO_ALL, spread_equal(sendbuf, sendcount, sendtype),
                spread_equal(recvbuf, recvcount, recvtype), 0, comm, form);
}

int mpi_alltoallv(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                  struct datatype *sendtype, void *recvbuf, struct numbers recvcounts,
                  struct numbers rdispls, struct datatype *recvtype, struct comm *comm,
                  struct form form)
{
    return move(COLL_ALL_TO_ALL, spread_varying(sendbuf, sendcounts, sdispls, sendtype),
                spread_varying(recvbuf, recvcounts, rdispls, recvtype), 0, comm, form);
}

int mpi_alltoallw(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                  const MPI_Datatype sendtypes[], void *recvbuf, struct numbers recvcounts,
                  struct numbers rdispls, const MPI_Datatype recvtypes[], struct comm *comm,
                  struct form form)
{
    return move(COLL_ALL_TO_ALL, spread_typed(sendbuf, sendcounts, sdispls, sendtypes),
                spread_typed(recvbuf, recvcounts, rdispls, recvtypes), 0, comm, form);
}
