/* The collectives that combine data. A predefined operation on a predefined type works on the
 * program's own arrays, and anything else on their packed streams. */
#include "calls/collective.h"
#include "coll/coll.h"
#include "mpi/checks.h"
#include "mpi/collective.h"
#include "mpi/request.h"

#include <stdlib.h>

struct combination {
    struct coll_call call; /* Its kind and root. */
    struct spread out;     /* Has no block if this rank gives nothing. */
    struct spread in;      /* Likewise. */
    struct op *op;
};

static struct combination describe(enum coll_kind kind, const void *sendbuf, void *recvbuf,
                                   MPI_Count count, struct datatype *type, struct op *op)
{
    struct combination combination = {.call.kind = kind,
                                      .out = spread_single(sendbuf, count, type),
                                      .in = spread_single(recvbuf, count, type),
                                      .op = op};
    combination.out.blocks = combination.in.blocks = 1;
    return combination;
}

static int check_combination(const struct combination *combination)
{
    const struct spread *out = &combination->out;
    const struct spread *in = &combination->in;
    if (!out->type)
        return fail(MPI_ERR_TYPE, "datatype is not an MPI_Datatype, or has been freed");
    TRY(op_check(combination->op, out->type));
    TRY(spread_check("sendbuf", out));
    TRY(spread_check("recvbuf", in));
    if (out->blocks > 0 && in->blocks > 0 && in->count > 0 && in->type->size > 0)
        TRY(collective_check_apart(out->buffer, in->buffer));
    return MPI_SUCCESS;
}

/* A kernel takes items as they lie in memory, gaps included. */
static void stage_for_kernel(struct staging *staging, struct spread spread, size_t item_bytes)
{
    if (!is_paged(spread.buffer)) {
        staging->data = spread.blocks ? (char *)spread.buffer : NULL;
        return;
    }
    spread.type = datatype_find(MPI_BYTE);
    spread.count *= (MPI_Count)item_bytes;
    staging_open(staging, &spread, false);
}

/* Returns the bytes that coll sees of one item. */
static size_t stage_operands(struct collective *collective, const struct combination *combination)
{
    const struct datatype *type = combination->out.type;
    const struct coll_reduction *kernel = op_kernels[combination->op->number][type->number];
    if (kernel) {
        collective->call.reduction = kernel;
        stage_for_kernel(&collective->out, combination->out, kernel->element_bytes);
        stage_for_kernel(&collective->in, combination->in, kernel->element_bytes);
        return kernel->element_bytes;
    }
    collective->packed = op_on_packed(combination->op, type);
    collective->call.reduction = &collective->packed.reduction;
    staging_open(&collective->out, &combination->out, false);
    staging_open(&collective->in, &combination->in, false);
    return type->size;
}

/* Checks the arguments and fills in all but the call's sizes. */
static int prepare(struct collective *collective, struct combination *combination,
                   const struct comm *comm, size_t *item_bytes)
{
    bool in_place =
        combination->out.buffer == MPI_IN_PLACE && combination->in.blocks > 0 && !comm->remote;
    if (in_place) {
        combination->in.count = combination->out.count;
        combination->out.blocks = 0;
    }
    TRY(check_combination(combination));
    *collective = (struct collective){.call = combination->call, .in_place = in_place};
    *item_bytes = stage_operands(collective, combination);
    collective->call.source = in_place ? collective->in.data : collective->out.data;
    collective->call.destination = collective->in.data;
    return MPI_SUCCESS;
}

static int combine(struct combination *combination, struct comm *comm, struct form form)
{
    struct collective collective;
    size_t item_bytes;
    TRY(prepare(&collective, combination, comm, &item_bytes));
    collective.call.bytes = (size_t)combination->out.count * item_bytes;
    return collective_run(&collective, comm, form);
}

/* The call, with no bytes unless it is plain and its operation has a kernel. */
ALWAYS_INLINE struct coll_call plain_call(enum coll_kind kind, const void *sendbuf, void *recvbuf,
                                          bool receives, MPI_Count count,
                                          const struct datatype *type, const struct op *op)
{
    struct coll_call call = {.kind = kind,
                             .source = sendbuf == MPI_IN_PLACE && receives ? recvbuf : sendbuf,
                             .destination = receives ? recvbuf : NULL,
                             .reduction = type ? op_kernels[op->number][type->number] : NULL};
    if (call.reduction && sendbuf != recvbuf &&
        (!receives || collective_plain_bytes(recvbuf, count, type) > 0))
        call.bytes = collective_plain_bytes(call.source, count, type);
    return call;
}

OUT_OF_LINE int allreduce_anything(const void *sendbuf, void *recvbuf, MPI_Count count,
                                   struct datatype *type, struct op *op, struct comm *comm,
                                   struct form form)
{
    struct combination combination = describe(COLL_ALLREDUCE, sendbuf, recvbuf, count, type, op);
    if (comm->remote)
        collective_cross(&combination.call, COLL_ALLREDUCE_ACROSS, comm);
    return combine(&combination, comm, form);
}

int mpi_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, struct datatype *datatype,
                  struct op *op, struct comm *comm, struct form form)
{
    struct coll_call call = plain_call(COLL_ALLREDUCE, sendbuf, recvbuf, true, count, datatype, op);
    if (LIKELY(call.bytes > 0 && !form.request && !comm->remote))
        return collective_run_plain(&call, comm);
    return allreduce_anything(sendbuf, recvbuf, count, datatype, op, comm, form);
}

int mpi_reduce(const void *sendbuf, void *recvbuf, MPI_Count count, struct datatype *datatype,
               struct op *op, int root, struct comm *comm, struct form form)
{
    struct coll_call call =
        plain_call(COLL_REDUCE, sendbuf, recvbuf, root == comm->rank, count, datatype, op);
    call.root = root;
    if (LIKELY(call.bytes > 0 && collective_is_plain(comm, form, root)))
        return collective_run_plain(&call, comm);

    struct role role;
    TRY(collective_find_role(root, comm, &role));
    struct combination combination = describe(COLL_REDUCE, sendbuf, recvbuf, count, datatype, op);
    combination.call.root = role.root;
    combination.out.blocks = role.is_leaf;
    combination.in.blocks = role.is_root;
    if (comm->remote)
        collective_cross(&combination.call, COLL_REDUCE_ACROSS, comm);
    if (role.root < 0)
        return collective_run(&(struct collective){.call = combination.call}, comm, form);
    return combine(&combination, comm, form);
}

int mpi_scan(const void *sendbuf, void *recvbuf, MPI_Count count, struct datatype *datatype,
             struct op *op, struct comm *comm, struct form form)
{
    struct combination combination = describe(COLL_SCAN, sendbuf, recvbuf, count, datatype, op);
    return combine(&combination, comm, form);
}

int mpi_exscan(const void *sendbuf, void *recvbuf, MPI_Count count, struct datatype *datatype,
               struct op *op, struct comm *comm, struct form form)
{
    struct combination combination =
        describe(COLL_EXCLUSIVE_SCAN, sendbuf, recvbuf, count, datatype, op);
    /* Rank 0 receives nothing, but must not go on alone where the others fail. */
    if (count > 0 && datatype->size > 0 && sendbuf != MPI_IN_PLACE)
        TRY(collective_check_apart(sendbuf, recvbuf));
    combination.in.blocks = comm->rank > 0 || sendbuf == MPI_IN_PLACE;
    return combine(&combination, comm, form);
}

/* With `varies` unset, every rank's share is the first of the counts. */
static int reduce_and_scatter(const void *sendbuf, void *recvbuf, struct numbers counts,
                              bool varies, struct datatype *type, struct op *op, struct comm *comm,
                              struct form form)
{
    MPI_Count total = 0;
    bool are_equal = true;
    for (size_t rank = 0; rank < (size_t)comm->size; rank++) {
        MPI_Count count = number_at(counts, varies ? rank : 0);
        TRY(check_natural("a count for recvbuf", count, MPI_ERR_COUNT));
        are_equal &= count == number_at(counts, 0);
        if (__builtin_add_overflow(total, count, &total))
            return fail(MPI_ERR_COUNT, "the counts add up to more than any memory holds");
    }
    varies &= !are_equal;
    struct coll_call call =
        plain_call(COLL_REDUCE_SCATTER, sendbuf, recvbuf, true, total, type, op);
    if (LIKELY(call.bytes > 0 && !varies && collective_is_plain(comm, form, 0))) {
        call.bytes /= (size_t)comm->size;
        return collective_run_plain(&call, comm);
    }
    struct combination combination =
        describe(COLL_REDUCE_SCATTER, sendbuf, recvbuf, total, type, op);
    MPI_Count own_count = number_at(counts, varies ? (size_t)comm->rank : 0);
    combination.in.count = own_count;
    combination.call.varies = varies;
    if (comm->remote)
        collective_cross(&combination.call, COLL_REDUCE_SCATTER_ACROSS, comm);

    struct collective collective;
    size_t item_bytes;
    TRY(prepare(&collective, &combination, comm, &item_bytes));
    if (!collective.call.varies) {
        collective.call.bytes = (size_t)own_count * item_bytes;
        return collective_run(&collective, comm, form);
    }
    struct coll_block *blocks = allocate((size_t)comm->size, sizeof *blocks);
    for (size_t rank = 0, offset = 0; rank < (size_t)comm->size; offset += blocks[rank++].bytes) {
        size_t count = (size_t)number_at(counts, varies ? rank : 0);
        blocks[rank] = (struct coll_block){(ptrdiff_t)offset, count * item_bytes};
    }
    collective.call.source_blocks = collective.out.blocks = blocks;
    return collective_run(&collective, comm, form);
}

int mpi_reduce_scatter(const void *sendbuf, void *recvbuf, struct numbers recvcounts,
                       struct datatype *datatype, struct op *op, struct comm *comm,
                       struct form form)
{
    TRY(check_pointer("recvcounts", recvcounts.values));
    return reduce_and_scatter(sendbuf, recvbuf, recvcounts, true, datatype, op, comm, form);
}

int mpi_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                             struct datatype *datatype, struct op *op, struct comm *comm,
                             struct form form)
{
    struct numbers counts = {&recvcount, true};
    return reduce_and_scatter(sendbuf, recvbuf, counts, false, datatype, op, comm, form);
}
