/* The three forms of every collective. Data is packed each time that a call starts, and unpacked
 * when the program learns that it is done. */
#include "mpi/collective.h"

#include "coll/coll.h"
#include "mpi/checks.h"
#include "mpi/request.h"

#include <stdlib.h>
#include <string.h>

static void pack(const struct collective *collective)
{
    if (UNLIKELY(collective->out.pieces))
        staging_pack(&collective->out);
    /* A variable-size form may have room that nothing fills, which must keep its contents. */
    if (UNLIKELY(collective->in.pieces) && (collective->in_place || collective->call.varies))
        staging_pack(&collective->in);
}

/* Under the fatal handler the engine ends the job as soon as ranks are seen to disagree. */
static void expect_mismatch(struct collective *collective, const struct comm *comm)
{
    collective->call.mismatch = comm->object.errhandler ? &collective->mismatch : NULL;
}

COLD static int raise_mismatch(struct coll_mismatch *mismatch)
{
    int code = fail(MPI_ERR_TRUNCATE, "%s", mismatch->cause);
    free(mismatch->cause);
    mismatch->cause = NULL;
    return code;
}

static int check_sizes(struct coll_mismatch *mismatch)
{
    return LIKELY(!mismatch->cause) ? MPI_SUCCESS : raise_mismatch(mismatch);
}

static bool is_done(struct request *request)
{
    const struct collective *collective = request->state;
    return coll_is_done(collective->request);
}

static int start(struct request *request)
{
    const struct collective *collective = request->state;
    pack(collective);
    coll_begin(collective->request);
    return MPI_SUCCESS;
}

static int finish(struct request *request, MPI_Status *status)
{
    (void)status;
    struct collective *collective = request->state;
    staging_unpack(&collective->in);
    return check_sizes(&collective->mismatch);
}

static int destroy(struct request *request)
{
    struct collective *collective = request->state;
    coll_free(collective->request);
    staging_close(&collective->out);
    staging_close(&collective->in);
    if (collective->packed.op) {
        op_release(collective->packed.op);
        datatype_release((struct datatype *)collective->packed.type);
    }
    free(collective->mismatch.cause);
    free(collective);
    return MPI_SUCCESS;
}

static void explain(struct request *request)
{
    coll_explain(((struct collective *)request->state)->request);
}

static const struct request_operations nonblocking = {
    .is_done = is_done, .finish = finish, .destroy = destroy, .explain = explain};
static const struct request_operations persistent = {
    .is_done = is_done, .finish = finish, .start = start, .destroy = destroy, .explain = explain};

static int make_request(const struct collective *model, struct comm *comm, struct form form)
{
    struct collective *collective = memcpy(allocate(1, sizeof *model), model, sizeof *model);
    if (collective->packed.op) {
        object_retain(&collective->packed.op->object);
        datatype_retain((struct datatype *)collective->packed.type);
        collective->call.reduction = &collective->packed.reduction;
    }
    expect_mismatch(collective, comm);
    collective->request = coll_prepare(comm->whole, &collective->call);
    if (form.persists)
        coll_set_apart(collective->request, comm->whole);
    *form.request = request_new(form.persists ? &persistent : &nonblocking, comm, collective);
    return form.persists ? MPI_SUCCESS : start(*form.request);
}

int collective_run(struct collective *collective, struct comm *comm, struct form form)
{
    if (form.request)
        return make_request(collective, comm, form);
    pack(collective);
    expect_mismatch(collective, comm);
    coll_run(comm->whole, &collective->call);
    if (UNLIKELY(collective->in.pieces))
        staging_unpack(&collective->in);
    staging_close(&collective->out);
    staging_close(&collective->in);
    requests_deliver_orphans();
    return check_sizes(&collective->mismatch);
}

int collective_run_plain(struct coll_call *call, const struct comm *comm)
{
    struct coll_mismatch mismatch = {NULL};
    if (comm->object.errhandler)
        call->mismatch = &mismatch;
    coll_run(comm->whole, call);
    requests_deliver_orphans();
    return check_sizes(&mismatch); /* NOLINT(clang-analyzer-core.StackAddressEscape): it is over. */
}

int collective_exchange(const struct spread *out, const struct spread *in, bool crosses,
                        struct comm *comm, struct form form)
{
    TRY(spread_check("sendbuf", out));
    TRY(spread_check("recvbuf", in));
    struct collective collective = {0};
    staging_open(&collective.out, out, true);
    staging_open(&collective.in, in, true);
    struct coll_links links[] = {{out->blocks, out->partners, collective.out.blocks, false},
                                 {in->blocks, in->partners, collective.in.blocks, crosses}};
    collective.call = (struct coll_call){.kind = COLL_EXCHANGE,
                                         .source = collective.out.data,
                                         .destination = collective.in.data,
                                         .varies = true,
                                         .links = links};
    return collective_run(&collective, comm, form);
}

void collective_sit_out(struct comm *comm, struct form form)
{
    const struct coll_links none[2] = {{0}};
    struct coll_call call = {.kind = COLL_EXCHANGE, .varies = true, .links = none};
    if (!form.request) {
        coll_run(comm->whole, &call);
        return;
    }
    struct coll_request *request = coll_prepare(comm->whole, &call);
    if (form.persists)
        coll_set_apart(request, comm->whole);
    coll_begin(request);
    coll_wait(request);
    coll_free(request);
}

int collective_find_role(int root, const struct comm *comm, struct role *role)
{
    if (comm->remote && (root == MPI_ROOT || root == MPI_PROC_NULL)) {
        bool is_root = root == MPI_ROOT;
        *role = (struct role){is_root, false, is_root ? comm->local_first + comm->rank : -1};
        return MPI_SUCCESS;
    }
    *role = (struct role){!comm->remote && root == comm->rank, true, comm->peer_first + root};
    return check_rank("root", root, comm->peer_count, MPI_ERR_ROOT);
}
