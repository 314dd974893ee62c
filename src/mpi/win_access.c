/* Puts, gets and accumulates: checks them, and turns their datatypes into the engine's runs. */
#include "mpi/win.h"

#include "calls/window.h"
#include "mpi/op.h"
#include "mpi/request.h"

struct buffer {
    const void *address;
    MPI_Count count;
    const struct datatype *type; /* NULL if the call has no such buffer. */
};

struct transfer {
    struct buffer origin;
    struct buffer result;
    int rank;
    MPI_Aint displacement;
    struct buffer target; /* With no address. */
    struct window_operation operation;
};

static size_t bytes_of(struct buffer buffer)
{
    return (size_t)buffer.count * buffer.type->size;
}

static bool is_run(struct buffer buffer)
{
    return !buffer.type || datatype_is_run(buffer.type, (size_t)buffer.count);
}

static char *run_start(struct buffer buffer)
{
    return buffer.type ? datatype_run_start(buffer.type, buffer.address) : NULL;
}

/* Gives the target's offset in bytes. Only the target knows the bounds of a dynamic window. */
ALWAYS_INLINE int locate(const struct win *win, const struct transfer *transfer, uint64_t *offset)
{
    const struct window_card *card = &win->window.members[transfer->rank].card;
    const struct datatype *type = transfer->target.type;
    *offset = (uint64_t)transfer->displacement;
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return MPI_SUCCESS;
    __int128 start = (__int128)transfer->displacement * (int64_t)card->unit;
    __int128 last = (__int128)(transfer->target.count - 1) * type->extent;
    __int128 low = start + type->true_lower + MIN(last, 0);
    __int128 high = start + type->true_lower + type->true_extent + MAX(last, 0);
    if (UNLIKELY(low < 0 || high > card->bytes))
        return fail(transfer->displacement < 0 ? MPI_ERR_DISP : MPI_ERR_RMA_RANGE,
                    "the access covers bytes %ld to %ld, but rank %d's window has %lu", (long)low,
                    (long)high, transfer->rank, card->bytes);
    *offset = (uint64_t)start;
    return MPI_SUCCESS;
}

/* As with a send and its receive, what is read must fit where it goes. */
ALWAYS_INLINE int measure(const struct transfer *transfer, size_t *bytes)
{
    size_t target_bytes;
    if (__builtin_mul_overflow(transfer->target.count, transfer->target.type->size, &target_bytes))
        return fail(MPI_ERR_COUNT, "target_count is %ld, which cannot exist",
                    transfer->target.count);
    *bytes = transfer->origin.type ? bytes_of(transfer->origin) : target_bytes;
    if (UNLIKELY(*bytes > target_bytes))
        return fail(MPI_ERR_TRUNCATE, "the origin has %zu bytes, but the target only %zu", *bytes,
                    target_bytes);
    if (UNLIKELY(transfer->result.type && target_bytes > bytes_of(transfer->result)))
        return fail(MPI_ERR_TRUNCATE, "the target has %zu bytes, but there is room for %zu",
                    target_bytes, bytes_of(transfer->result));
    return MPI_SUCCESS;
}

struct flattening {
    struct run_list list;
    uint64_t base;
};

static void add_run(void *context, ptrdiff_t offset, size_t bytes, layout_basic basic)
{
    (void)basic;
    struct flattening *flattening = context;
    run_list_add(&flattening->list, flattening->base + (uint64_t)offset, bytes);
}

static struct runs flatten(struct flattening *flattening, const struct datatype *type, size_t first,
                           size_t bytes)
{
    flattening->list.count = 0;
    if (type)
        layout_walk(type->layout, first, bytes, false, add_run, flattening);
    return (struct runs){flattening->list.items, flattening->list.count};
}

/* Starts the part of a transfer from `first` up to `end` in its packed stream. */
static void start_pieces(struct win *win, const struct transfer *transfer, uint64_t offset,
                         size_t first, size_t end)
{
    size_t unit = MAX(transfer->operation.element_bytes, 1);
    size_t most = MIN(WINDOW_PIECE_BYTES / unit * unit, end - first);
    struct flattening target = {.base = offset};
    struct flattening result = {.base = (uintptr_t)transfer->result.address};
    struct buffer origin = transfer->origin;
    char *packed = is_run(origin) ? NULL : allocate(most, 1);
    for (size_t bytes; first < end; first += bytes) {
        bytes = MIN(most, end - first);
        struct window_access access = {
            .member = transfer->rank,
            .bytes = bytes,
            .target = flatten(&target, transfer->target.type, first, bytes),
            .result = flatten(&result, transfer->result.type, first, bytes),
            .source = packed,
            .source_is_transient = packed,
            .operation = transfer->operation,
        };
        if (origin.type && packed)
            datatype_pack(origin.type, origin.address, first, bytes, packed);
        else if (origin.type)
            access.source = run_start(origin) + first;
        window_start(&win->window, &access);
    }
    free(packed);
    free(target.list.items);
    free(result.list.items);
}

ALWAYS_INLINE void copy(struct buffer to, struct buffer from, size_t bytes)
{
    if (LIKELY(datatype_is_run(to.type, (size_t)to.count) &&
               datatype_is_run(from.type, (size_t)from.count)))
        memmove(datatype_run_start(to.type, to.address),
                datatype_run_start(from.type, from.address), bytes);
    else
        datatype_copy(to.type, (void *)to.address, from.type, from.address, bytes);
}

ALWAYS_INLINE void start(struct win *win, const struct transfer *transfer, uint64_t offset,
                         size_t bytes)
{
    const struct window_member *member = &win->window.members[transfer->rank];
    bool is_plain = transfer->operation.element_bytes == 0;
    struct buffer target = transfer->target;
    if (is_plain && member->mapped) {
        target.address = member->mapped + (ptrdiff_t)offset;
        if (transfer->origin.type)
            copy(target, transfer->origin, bytes);
        else
            copy(transfer->result, target, bytes);
    } else if (is_run(transfer->origin) && is_run(target) && is_run(transfer->result) &&
               (is_plain || bytes <= WINDOW_PIECE_BYTES)) {
        struct run there = {offset + (uint64_t)target.type->true_lower, bytes, 0, 1};
        struct run here = {(uintptr_t)run_start(transfer->result), bytes, 0, 1};
        window_start(&win->window,
                     &(struct window_access){.member = transfer->rank,
                                             .bytes = bytes,
                                             .target = {&there, 1},
                                             .result = {&here, transfer->result.type != NULL},
                                             .source = run_start(transfer->origin),
                                             .operation = transfer->operation});
    } else {
        struct transfer kept = *transfer; /* Leaves the original in registers. */
        start_pieces(win, &kept, offset, 0, bytes);
    }
}

/* An access to mapped memory does not pass through the engine, where the others are recorded. */
OUT_OF_LINE void start_profiled(struct win *win, struct transfer transfer, uint64_t offset,
                                size_t bytes, size_t fetched_bytes)
{
    const struct window_member *member = &win->window.members[transfer.rank];
    struct profile_access access = {.call = transfer.operation.element_bytes ? PROFILE_ATOMIC
                                            : transfer.origin.type           ? PROFILE_PUT
                                                                             : PROFILE_GET,
                                    .rank = member->card.rank,
                                    .bytes = bytes,
                                    .fetches = transfer.result.type,
                                    .address = offset,
                                    .result = run_start(transfer.result)};
    bool is_timed = member->is_mapped && profile_begin_access(&access);
    if (bytes > 0)
        start(win, &transfer, offset, bytes);
    profile_end_access(&access, is_timed);
    if (fetched_bytes == bytes && is_run(transfer.result))
        profile_expect_word(&win->window, &access);
}

ALWAYS_INLINE int perform(struct win *win, struct transfer transfer)
{
    size_t bytes = 0;
    uint64_t offset = 0;
    if (UNLIKELY(transfer.rank == MPI_PROC_NULL))
        return MPI_SUCCESS;
    TRY(check_rank("target_rank", transfer.rank, win->window.size, MPI_ERR_RANK));
    TRY(win_check_permit(win, transfer.rank));
    TRY(measure(&transfer, &bytes));
    size_t fetched_bytes = transfer.result.type ? bytes_of(transfer.target) : 0;
    if (UNLIKELY(bytes == 0 && fetched_bytes == 0))
        return MPI_SUCCESS;
    TRY(locate(win, &transfer, &offset));
    if (UNLIKELY(profile.is_on))
        start_profiled(win, transfer, offset, bytes, fetched_bytes);
    else if (LIKELY(bytes > 0))
        start(win, &transfer, offset, bytes);
    if (UNLIKELY(fetched_bytes > bytes)) {
        /* What has no operand is only read. */
        struct transfer rest = transfer;
        rest.origin.type = NULL;
        rest.operation.kind = ATOMIC_LOAD;
        start_pieces(win, &rest, offset, bytes, fetched_bytes);
    }
    return MPI_SUCCESS;
}

int mpi_put(const void *origin_addr, MPI_Count origin_count, struct datatype *origin_datatype,
            int target_rank, MPI_Aint target_disp, MPI_Count target_count,
            struct datatype *target_datatype, struct win *win)
{
    return perform(win, (struct transfer){.origin = {origin_addr, origin_count, origin_datatype},
                                          .rank = target_rank,
                                          .displacement = target_disp,
                                          .target = {NULL, target_count, target_datatype}});
}

int mpi_get(void *origin_addr, MPI_Count origin_count, struct datatype *origin_datatype,
            int target_rank, MPI_Aint target_disp, MPI_Count target_count,
            struct datatype *target_datatype, struct win *win)
{
    return perform(win, (struct transfer){.result = {origin_addr, origin_count, origin_datatype},
                                          .rank = target_rank,
                                          .displacement = target_disp,
                                          .target = {NULL, target_count, target_datatype}});
}

/* The values are packed, so they lie as an array of bytes does. */
void win_combine(const struct window_operation *operation, void *values, const void *operands,
                 size_t bytes)
{
    MPI_Op op = (MPI_Op)operation->operator_name;
    const struct datatype *element = datatype_find((int)operation->element_name);
    if (!element || !element->predefined || element->size != operation->element_bytes ||
        !op_kernel(op, element))
        fatal(NULL, "another rank asked for an accumulate that does not exist");
    op_accumulate(op, element, datatype_find(MPI_BYTE)->layout, values, 0, bytes, operands);
}

static struct window_operation describe(const struct datatype *element, enum atomic_kind kind,
                                        MPI_Op op)
{
    bool is_word = element->contiguous &&
                   (element->size == sizeof(uint32_t) || element->size == sizeof(uint64_t));
    return (struct window_operation){(uint32_t)element->size, is_word, kind, (uint32_t)op,
                                     (uint32_t)handle_of(element)};
}

static enum atomic_kind instruction_for(const struct coll_reduction *kernel)
{
    switch (kernel->type <= COLL_UINT64 ? kernel->operation : COLL_OPERATORS) {
    case COLL_SUM:
        return ATOMIC_ADD;
    case COLL_BIT_AND:
        return ATOMIC_AND;
    case COLL_BIT_OR:
        return ATOMIC_OR;
    case COLL_BIT_XOR:
        return ATOMIC_XOR;
    default:
        return ATOMIC_KINDS;
    }
}

static int check_element(const char *name, struct buffer buffer, const struct datatype *element)
{
    if (!buffer.type || buffer.type->element == element || bytes_of(buffer) == 0)
        return MPI_SUCCESS;
    return fail(MPI_ERR_TYPE, "%s and target_datatype are not built from the same predefined type",
                name);
}

static int accumulate(struct win *win, struct transfer transfer, MPI_Op op)
{
    const struct datatype *element = transfer.target.type->element;
    if (bytes_of(transfer.target) == 0)
        return perform(win, transfer);
    if (!element)
        return fail(MPI_ERR_TYPE, "target_datatype is not built from one predefined type");
    TRY(check_element("origin_datatype", transfer.origin, element));
    TRY(check_element("result_datatype", transfer.result, element));

    enum atomic_kind kind = op == MPI_NO_OP ? ATOMIC_LOAD : ATOMIC_SWAP;
    if (op == MPI_NO_OP && !transfer.result.type)
        return fail(MPI_ERR_OP, "MPI_NO_OP is only for the calls that fetch");
    if (op != MPI_NO_OP && op != MPI_REPLACE) {
        const struct coll_reduction *kernel = op_kernel(op, element);
        if (!kernel)
            return fail(MPI_ERR_OP, "op is %#x, not a predefined operation on this datatype", op);
        kind = instruction_for(kernel);
    }
    transfer.operation = describe(element, kind, op);
    return perform(win, transfer);
}

int mpi_accumulate(const void *origin_addr, MPI_Count origin_count,
                   struct datatype *origin_datatype, int target_rank, MPI_Aint target_disp,
                   MPI_Count target_count, struct datatype *target_datatype, MPI_Op op,
                   struct win *win)
{
    return accumulate(win,
                      (struct transfer){.origin = {origin_addr, origin_count, origin_datatype},
                                        .rank = target_rank,
                                        .displacement = target_disp,
                                        .target = {NULL, target_count, target_datatype}},
                      op);
}

int mpi_get_accumulate(const void *origin_addr, MPI_Count origin_count,
                       struct datatype *origin_datatype, void *result_addr, MPI_Count result_count,
                       struct datatype *result_datatype, int target_rank, MPI_Aint target_disp,
                       MPI_Count target_count, struct datatype *target_datatype, MPI_Op op,
                       struct win *win)
{
    struct transfer transfer = {.result = {result_addr, result_count, result_datatype},
                                .rank = target_rank,
                                .displacement = target_disp,
                                .target = {NULL, target_count, target_datatype}};
    if (op != MPI_NO_OP) { /* Which ignores the origin. */
        if (!origin_datatype)
            return fail(MPI_ERR_TYPE, "origin_datatype is not a datatype, or has been freed");
        TRY(check_natural("origin_count", origin_count, MPI_ERR_COUNT));
        TRY(check_committed("origin_datatype", origin_datatype));
        TRY(check_data("origin_addr", origin_addr, origin_count, origin_datatype));
        transfer.origin = (struct buffer){origin_addr, origin_count, origin_datatype};
    }
    return accumulate(win, transfer, op);
}

int mpi_fetch_and_op(const void *origin_addr, void *result_addr, struct datatype *datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Op op, struct win *win)
{
    if (!datatype->predefined)
        return fail(MPI_ERR_TYPE, "datatype is not predefined; use MPI_Get_accumulate");
    TRY(check_pointer("result_addr", result_addr));
    return mpi_get_accumulate(origin_addr, 1, datatype, result_addr, 1, datatype, target_rank,
                              target_disp, 1, datatype, op, win);
}

int mpi_compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                         struct datatype *datatype, int target_rank, MPI_Aint target_disp,
                         struct win *win)
{
    size_t bytes = datatype->size;
    if (!datatype->predefined || bytes > WINDOW_MAX_ELEMENT_BYTES ||
        !(op_kernel(MPI_BAND, datatype) || op_kernel(MPI_LAND, datatype)))
        return fail(MPI_ERR_TYPE, "datatype is not a predefined integer, logical or byte type");
    TRY(check_pointer("origin_addr", origin_addr));
    TRY(check_pointer("compare_addr", compare_addr));
    TRY(check_pointer("result_addr", result_addr));
    char operands[2 * WINDOW_MAX_ELEMENT_BYTES]; /* So small a source is copied at once. */
    memcpy(operands, origin_addr, bytes);
    memcpy(operands + bytes, compare_addr, bytes);
    return perform(win, (struct transfer){
                            .origin = {operands, 1, datatype},
                            .result = {result_addr, 1, datatype},
                            .rank = target_rank,
                            .displacement = target_disp,
                            .target = {NULL, 1, datatype},
                            .operation = describe(datatype, ATOMIC_COMPARE_SWAP, MPI_OP_NULL),
                        });
}

/* A request is done when the accesses to its target, up to its own, have freed their buffers. */
struct awaited {
    struct win *win;
    int rank;
    struct window_mark mark;
};

static bool is_done(struct request *request)
{
    struct awaited *awaited = request->state;
    return awaited->rank == MPI_PROC_NULL || awaited->win->is_closed ||
           window_has_reached(&awaited->win->window, awaited->rank, &awaited->mark);
}

static int finish(struct request *request, MPI_Status *status)
{
    (void)status;
    struct win *win = ((struct awaited *)request->state)->win;
    int code = win->is_closed ? MPI_SUCCESS : win_check_strays(win);
    if (code != MPI_SUCCESS)
        blame(&win->object);
    return code;
}

static int destroy(struct request *request)
{
    struct awaited *awaited = request->state;
    win_release(awaited->win);
    free(awaited);
    return MPI_SUCCESS;
}

static void explain(struct request *request)
{
    window_explain_accesses(&((struct awaited *)request->state)->win->window);
}

static int make_request(struct win *win, int rank, struct request **request)
{
    static const struct request_operations operations = {
        .is_done = is_done, .finish = finish, .destroy = destroy, .explain = explain};
    struct awaited *awaited = allocate(1, sizeof *awaited);
    *awaited = (struct awaited){object_retain(&win->object), rank, window_mark(&win->window)};
    *request = request_new(&operations, NULL, awaited);
    return MPI_SUCCESS;
}

int mpi_rput(const void *origin_addr, MPI_Count origin_count, struct datatype *origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             struct datatype *target_datatype, struct win *win, struct request **request)
{
    TRY(mpi_put(origin_addr, origin_count, origin_datatype, target_rank, target_disp, target_count,
                target_datatype, win));
    return make_request(win, target_rank, request);
}

int mpi_rget(void *origin_addr, MPI_Count origin_count, struct datatype *origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             struct datatype *target_datatype, struct win *win, struct request **request)
{
    TRY(mpi_get(origin_addr, origin_count, origin_datatype, target_rank, target_disp, target_count,
                target_datatype, win));
    return make_request(win, target_rank, request);
}

int mpi_raccumulate(const void *origin_addr, MPI_Count origin_count,
                    struct datatype *origin_datatype, int target_rank, MPI_Aint target_disp,
                    MPI_Count target_count, struct datatype *target_datatype, MPI_Op op,
                    struct win *win, struct request **request)
{
    TRY(mpi_accumulate(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                       target_count, target_datatype, op, win));
    return make_request(win, target_rank, request);
}

int mpi_rget_accumulate(const void *origin_addr, MPI_Count origin_count,
                        struct datatype *origin_datatype, void *result_addr, MPI_Count result_count,
                        struct datatype *result_datatype, int target_rank, MPI_Aint target_disp,
                        MPI_Count target_count, struct datatype *target_datatype, MPI_Op op,
                        struct win *win, struct request **request)
{
    TRY(mpi_get_accumulate(origin_addr, origin_count, origin_datatype, result_addr, result_count,
                           result_datatype, target_rank, target_disp, target_count, target_datatype,
                           op, win));
    return make_request(win, target_rank, request);
}
