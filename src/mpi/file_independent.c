/* A rank's own reading and writing. Small runs that lie close together are moved as one block, with
 * the holes between them, where that is safe. */
#include "mpi/file.h"
#include "mpi/file_scratch.h"

struct mover {
    struct transfer *transfer;
    struct storage *storage;
    bool locks;        /* Each block by itself. */
    size_t near_bytes; /* A run joins the block if it makes that no more than this much longer. */
    size_t most_bytes; /* Of a buffer. */

    struct region block;
    size_t bytes; /* Of the stream, in the block. */

    int code;
    bool is_over;
    struct scratch image;
    struct scratch packed;
};

/* The address that the view's displacement would have, if the block is at `image`. */
static void *origin_of(const struct mover *mover, const char *image, struct region block)
{
    MPI_Offset displacement = mover->transfer->file->view.displacement;
    return (void *)((uintptr_t)image + (uintptr_t)(displacement - block.low));
}

static int write_block(struct mover *mover, struct region block, size_t bytes)
{
    struct transfer *transfer = mover->transfer;
    char *packed = scratch_stage(&mover->packed, transfer->memory, transfer->done, bytes, true);
    if (bytes == region_bytes(block))
        return storage_write(mover->storage, block, packed, &transfer->done);

    char *image = scratch_take(&mover->image, region_bytes(block));
    TRY(storage_read_padded(mover->storage, block, image));
    datatype_unpack(transfer->file->view.tile, origin_of(mover, image, block),
                    transfer->stretch.first + transfer->done, bytes, packed);
    TRY(storage_write(mover->storage, block, image, &(size_t){0}));
    transfer->done += bytes;
    return MPI_SUCCESS;
}

static int read_block(struct mover *mover, struct region block, size_t bytes)
{
    struct transfer *transfer = mover->transfer;
    const struct view *view = &transfer->file->view;
    char *packed = scratch_stage(&mover->packed, transfer->memory, transfer->done, bytes, false);
    bool has_holes = bytes < region_bytes(block);
    char *image = has_holes ? scratch_take(&mover->image, region_bytes(block)) : packed;
    size_t found = 0;
    TRY(storage_read(mover->storage, block, image, &found));
    if (has_holes) {
        struct stretch stretch = {transfer->stretch.first + transfer->done, bytes};
        found = found == region_bytes(block)
                    ? bytes
                    : view_bytes_before(view, stretch, block.low + (MPI_Offset)found);
        datatype_pack(view->tile, origin_of(mover, image, block), stretch.first, found, packed);
    }
    scratch_deliver(&mover->packed, transfer->memory, transfer->done, found);
    transfer->done += found;
    mover->is_over = found < bytes;
    return MPI_SUCCESS;
}

static int move_block(struct mover *mover, struct region block, size_t bytes)
{
    bool writes = mover->transfer->writes;
    if (mover->locks)
        TRY(storage_lock(mover->storage, block, writes));
    int code = writes ? write_block(mover, block, bytes) : read_block(mover, block, bytes);
    return mover->locks ? storage_unlock(mover->storage, block, code) : code;
}

/* Only a block of one run can be longer than a buffer. */
static void flush(struct mover *mover)
{
    struct items memory = mover->transfer->memory;
    size_t most = datatype_needs_copy(memory.type, memory.count, memory.buffer) ? mover->most_bytes
                                                                                : SIZE_MAX;
    while (mover->bytes > 0 && !mover->is_over) {
        struct region part = mover->block;
        size_t bytes = MIN(mover->bytes, most);
        if (bytes < mover->bytes)
            part.high = mover->block.low += (MPI_Offset)bytes;
        mover->bytes -= bytes;
        mover->code = move_block(mover, part, bytes);
        mover->is_over |= mover->code != MPI_SUCCESS;
    }
    mover->bytes = 0;
}

static void add_run(void *context, ptrdiff_t offset, size_t bytes, layout_basic basic)
{
    (void)basic;
    struct mover *mover = context;
    MPI_Offset low = mover->transfer->file->view.displacement + offset;
    MPI_Offset high = low + (MPI_Offset)bytes;
    bool joins = mover->bytes > 0 && low >= mover->block.high &&
                 (size_t)(high - mover->block.high) <= mover->near_bytes &&
                 (size_t)(high - mover->block.low) <= mover->most_bytes;
    if (!joins) {
        flush(mover);
        mover->block.low = low;
    }
    mover->block.high = high;
    mover->bytes += bytes;
}

static int move_all(struct transfer *transfer, bool locks)
{
    struct file *file = transfer->file;
    struct storage *storage = &file->storage;
    bool joins = !transfer->writes || storage_may_fill_holes(storage);
    struct mover mover = {.transfer = transfer,
                          .storage = storage,
                          .locks = locks,
                          .near_bytes = joins ? storage_call_bytes(storage) : 0,
                          .most_bytes = (size_t)file->hints.buffer_bytes};
    view_walk(&file->view, transfer->stretch, add_run, &mover);
    flush(&mover);
    free(mover.image.data);
    free(mover.packed.data);
    return mover.code;
}

int transfer_alone(struct transfer *transfer)
{
    struct file *file = transfer->file;
    if (transfer->stretch.bytes == 0)
        return MPI_SUCCESS;
    if (!file->is_atomic)
        return move_all(transfer, storage_needs_lock(&file->storage, transfer->writes));
    struct region all = view_region(&file->view, transfer->stretch);
    TRY(storage_lock(&file->storage, all, transfer->writes));
    return storage_unlock(&file->storage, all, move_all(transfer, false));
}
