/* Operations as objects, and how one is applied to data that is not a plain array. */
#include "mpi/op.h"

#include "calls/extension.h"
#include "calls/op.h"
#include "mpi/checks.h"

#include <stdlib.h>
#include <string.h>

/* Operands are laid out a batch at a time: on the stack if they are few, and in cache if not. */
#define STACK_BYTES (2 * KIB)
#define BATCH_BYTES (32 * KIB)

static struct op predefined[OP_NUMBERS];

void ops_start(void)
{
    op_kernels_start();
    for (MPI_Op handle = MPI_MAX; handle <= MPI_NO_OP; handle++) {
        struct op *op = &predefined[handle % OP_NUMBERS];
        op->number = handle % OP_NUMBERS;
        op->commutes = handle != MPI_REPLACE && handle != MPI_NO_OP;
        object_predefine(&op->object, handle);
    }
}

static int create(struct op model, struct op **op)
{
    *op = memcpy(allocate(1, sizeof model), &model, sizeof model);
    object_register(&(*op)->object, OBJECT_OP);
    return MPI_SUCCESS;
}

int mpi_op_create(MPI_User_function *user_fn, int commute, struct op **op)
{
    return create((struct op){.commutes = commute, .function = user_fn}, op);
}

int mpi_op_create_c(MPI_User_function_c *user_fn, int commute, struct op **op)
{
    return create((struct op){.commutes = commute, .large_function = user_fn}, op);
}

int mpix_op_create_x(MPIX_User_function_x *function, MPIX_Destructor_function *destructor,
                     int commute, void *state, struct op **op)
{
    return create((struct op){.commutes = commute,
                              .function_with_state = function,
                              .state = {true, state, destructor}},
                  op);
}

int mpii_op_set_cxx(struct op *op, MPII_Op_proxy_function *proxy)
{
    op->cxx_proxy = proxy;
    return MPI_SUCCESS;
}

void op_release(struct op *op)
{
    if (object_release(&op->object)) {
        object_unregister(&op->object);
        callback_state_release(op->state);
        free(op);
    }
}

int mpi_op_free(struct op **op)
{
    if ((*op)->number)
        return fail(MPI_ERR_OP, "a predefined operation cannot be freed");
    op_release(*op);
    *op = NULL;
    return MPI_SUCCESS;
}

int mpi_op_commutative(struct op *op, int *commute)
{
    *commute = op->commutes;
    return MPI_SUCCESS;
}

const struct coll_reduction *op_kernel(int op, const struct datatype *element)
{
    const struct op *found = object_find(op, OBJECT_OP);
    return found && element ? op_kernels[found->number][element->number] : NULL;
}

int op_check(const struct op *op, const struct datatype *type)
{
    if (!op)
        return fail(MPI_ERR_OP, "op is not an MPI_Op, or has been freed");
    if (!op->number || op_kernel(op->object.handle, type->element))
        return MPI_SUCCESS;
    if (!op->commutes)
        return fail(MPI_ERR_OP, "MPI_REPLACE and MPI_NO_OP are only for one-sided calls");
    return fail(MPI_ERR_OP, "this predefined operation does not apply to %s",
                type->element ? type->element->object.name : "a datatype of mixed elements");
}

/* right = left OP right, in buffers that are laid out as the type says. */
static void apply_in_layout(const struct op *op, const struct datatype *type, uintptr_t left,
                            uintptr_t right, size_t count)
{
    const struct coll_reduction *kernel = op_kernels[op->number][type->number];
    if (kernel) {
        kernel->apply(kernel, (void *)right, (void *)left, (void *)right, count);
        return;
    }
    for (size_t done = 0; done < count; done += INT_MAX) {
        MPI_Datatype handle = type->object.handle;
        MPI_Count length = (MPI_Count)MIN(count - done, INT_MAX);
        size_t offset = done * (size_t)type->extent;
        void *in = (void *)(left + offset);
        void *inout = (void *)(right + offset);
        if (op->cxx_proxy)
            op->cxx_proxy(in, inout, (int)length, handle, op->function);
        else if (op->function)
            op->function(in, inout, &(int){(int)length}, &handle);
        else if (op->large_function)
            op->large_function(in, inout, &length, &handle);
        else
            op->function_with_state(in, inout, length, handle, op->state.value);
    }
}

/* Room for two buffers of some items. A function may copy whole structs, padding included. */
struct workspace {
    uintptr_t left;
    uintptr_t right;
    char *heap;
    char stack[STACK_BYTES];
};

static void open_workspace(struct workspace *space, const struct datatype *type, size_t count)
{
    ptrdiff_t low, high;
    datatype_span(type, count, &low, &high);
    ptrdiff_t padding = MIN(labs(type->extent), (ptrdiff_t)BATCH_BYTES);
    low -= CLAMP(type->true_lower - type->lower, 0, padding);
    high += CLAMP(type->lower + type->extent - type->true_lower - type->true_extent, 0, padding);
    size_t each = ROUND_UP((size_t)(high - low), CACHE_LINE_BYTES) + CACHE_LINE_BYTES;
    space->heap = 2 * each > STACK_BYTES ? malloc(2 * each) : NULL;
    if (2 * each > STACK_BYTES && !space->heap)
        fatal(NULL, "no memory to reduce a datatype that spans %zu bytes", each);
    uintptr_t origin = (uintptr_t)(space->heap ? space->heap : space->stack) - (uintptr_t)low;
    space->left = ROUND_UP(origin, CACHE_LINE_BYTES);
    space->right = space->left + each;
}

static void apply_in_batches(const struct packed_reduction *self, char *result, const char *left,
                             const char *right, size_t count)
{
    const struct datatype *type = self->type;
    size_t item_bytes = MAX(type->size, (size_t)labs(type->extent));
    size_t batch = CLAMP(BATCH_BYTES / item_bytes, 1, count);
    struct workspace space;
    open_workspace(&space, type, batch);
    for (size_t done = 0; done < count; done += batch) {
        size_t items = MIN(count - done, batch);
        size_t offset = done * type->size;
        size_t bytes = items * type->size;
        datatype_unpack(type, (void *)space.left, 0, bytes, left + offset);
        datatype_unpack(type, (void *)space.right, 0, bytes, right + offset);
        apply_in_layout(self->op, type, space.left, space.right, items);
        datatype_pack(type, (void *)space.right, 0, bytes, result + offset);
    }
    free(space.heap);
}

/* Operands are never swapped, so ranks agree even if an operation only nearly commutes. */
static void apply_to_packed(const struct coll_reduction *reduction, void *result, const void *left,
                            const void *right, size_t count)
{
    const struct packed_reduction *self = (const struct packed_reduction *)reduction;
    const struct datatype *type = self->type;
    if (!type->contiguous || (result == left && !self->op->number)) {
        apply_in_batches(self, result, left, right, count);
    } else if (self->op->number) {
        const struct coll_reduction *kernel = op_kernels[self->op->number][type->number];
        kernel->apply(kernel, result, left, right, count);
    } else {
        if (result != right)
            memcpy(result, right, count * type->size);
        apply_in_layout(self->op, type, (uintptr_t)left - (uintptr_t)type->true_lower,
                        (uintptr_t)result - (uintptr_t)type->true_lower, count);
    }
}

struct packed_reduction op_on_packed(struct op *op, const struct datatype *type)
{
    type = op->number ? type->element : type;
    return (struct packed_reduction){
        .reduction = {.apply = apply_to_packed,
                      .element_bytes = MAX(type->size, 1),
                      .type = COLL_TYPES,
                      .operation = COLL_OPERATORS,
                      .commutes = op->commutes,
                      .needs_program_thread = !op->number && !mpi_library.is_threaded},
        .op = op,
        .type = type};
}

/* Where a range of the packed stream lies, if that is in one piece. Otherwise NULL. */
static char *find_run(const struct layout *layout, void *buffer, size_t first, size_t bytes)
{
    size_t size = layout->root.count * layout->root.body_bytes;
    if (!layout_loop_is_run(&layout->root) ||
        (first + bytes > size && layout->extent != (ptrdiff_t)size))
        return NULL;
    return (char *)((uintptr_t)buffer + (uintptr_t)layout->root.offset + first);
}

void op_accumulate(int op, const struct datatype *element, const struct layout *layout,
                   void *buffer, size_t first, size_t bytes, const void *operands)
{
    struct packed_reduction packed = op_on_packed(&predefined[op % OP_NUMBERS], element);
    const struct coll_reduction *reduction = &packed.reduction;
    size_t size = element->size;
    char *run = find_run(layout, buffer, first, bytes);
    size_t alignment = MIN(size & -size, _Alignof(max_align_t));
    if (run && bytes > 0 && ((uintptr_t)run | (uintptr_t)operands) % alignment == 0) {
        reduction->apply(reduction, run, operands, run, bytes / size);
        return;
    }
    _Alignas(CACHE_LINE_BYTES) char given[STACK_BYTES];
    _Alignas(CACHE_LINE_BYTES) char held[STACK_BYTES];
    size_t batch = STACK_BYTES / size * size;
    for (size_t done = 0; done < bytes; done += batch) {
        size_t here = MIN(bytes - done, batch);
        memcpy(given, (const char *)operands + done, here);
        layout_pack(layout, buffer, first + done, here, held);
        reduction->apply(reduction, held, given, held, here / size);
        layout_unpack(layout, buffer, first + done, here, held);
    }
}

int mpi_reduce_local(const void *inbuf, void *inoutbuf, MPI_Count count, struct datatype *datatype,
                     struct op *op)
{
    TRY(op_check(op, datatype));
    TRY(check_data("inbuf", inbuf, count, datatype));
    size_t total = (size_t)count * datatype->size;
    if (total > 0 && inbuf == inoutbuf)
        return fail(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same");
    if (!op->number || datatype->number) {
        apply_in_layout(op, datatype, (uintptr_t)inbuf, (uintptr_t)inoutbuf, (size_t)count);
        return MPI_SUCCESS;
    }
    char packed[STACK_BYTES];
    size_t batch = STACK_BYTES / datatype->element->size * datatype->element->size;
    for (size_t done = 0; done < total; done += batch) {
        size_t bytes = MIN(total - done, batch);
        datatype_pack(datatype, inbuf, done, bytes, packed);
        op_accumulate(op->object.handle, datatype->element, datatype->layout, inoutbuf, done, bytes,
                      packed);
    }
    return MPI_SUCCESS;
}
