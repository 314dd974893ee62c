/* Checks a collective's buffers, and packs those that coll cannot use as they are. */
#include "mpi/spread.h"

#include "mpi/checks.h"

#include <stdlib.h>

/* Some items in the program's memory. */
struct piece {
    struct datatype *type;
    uintptr_t address;
    size_t count;
    size_t packed_offset;
};

static bool is_uniform(const struct spread *spread)
{
    return spread->shape == SPREAD_SINGLE || spread->shape == SPREAD_EQUAL;
}

static MPI_Count count_of(const struct spread *spread, int block)
{
    if (spread->partners && spread->partners[block] < 0)
        return 0;
    return is_uniform(spread) ? spread->count : number_at(spread->counts, (size_t)block);
}

static struct datatype *type_of(const struct spread *spread, int block)
{
    return spread->shape == SPREAD_TYPED ? datatype_find(spread->types[block]) : spread->type;
}

/* Of a block that has items. */
static uintptr_t offset_of(const struct spread *spread, int block)
{
    if (spread->shape == SPREAD_SINGLE)
        return 0;
    uintptr_t distance = spread->shape == SPREAD_EQUAL
                             ? (uintptr_t)block * (uintptr_t)spread->count
                             : (uintptr_t)number_at(spread->displacements, (size_t)block);
    return spread->shape == SPREAD_TYPED ? distance : distance * (uintptr_t)spread->type->extent;
}

ALWAYS_INLINE int check_items(const char *name, MPI_Count count, const struct datatype *type)
{
    if (UNLIKELY(count < 0))
        return fail(MPI_ERR_COUNT, "a count for %s is %ld; it must not be negative", name, count);
    if (UNLIKELY(count > 0 && (!type || !type->committed)))
        return fail(MPI_ERR_TYPE, "the type for %s %s", name,
                    type ? "has not been committed; call MPI_Type_commit"
                         : "is not an MPI_Datatype, or has been freed");
    return MPI_SUCCESS;
}

static int check_listed(const char *name, const struct spread *spread)
{
    if (!spread->counts.values || !spread->displacements.values ||
        (spread->shape == SPREAD_TYPED && !spread->types))
        return fail(MPI_ERR_ARG, "an array that describes %s is a null pointer", name);
    for (int block = 0; block < spread->blocks; block++) {
        MPI_Count count = count_of(spread, block);
        const struct datatype *type = type_of(spread, block);
        TRY(check_items(name, count, type));
        if (count == 0)
            continue;
        /* From MPI_BOTTOM, a displacement in bytes may be an address. */
        bool is_address = !spread->buffer && spread->shape == SPREAD_TYPED;
        const void *start = is_address ? (void *)offset_of(spread, block) : spread->buffer;
        TRY(check_data(name, start, count, type));
    }
    return MPI_SUCCESS;
}

int spread_check(const char *name, const struct spread *spread)
{
    if (spread->blocks == 0)
        return MPI_SUCCESS;
    if (!is_uniform(spread))
        return check_listed(name, spread);
    TRY(check_items(name, spread->count, spread->type));
    MPI_Count items = spread->count;
    if (spread->shape == SPREAD_EQUAL && __builtin_mul_overflow(items, spread->blocks, &items))
        items = LONG_MAX;
    return items > 0 ? check_data(name, spread->buffer, items, spread->type) : MPI_SUCCESS;
}

size_t spread_block_bytes(const struct spread *spread, int block)
{
    size_t count = (size_t)count_of(spread, block);
    return count > 0 ? count * type_of(spread, block)->size : 0;
}

bool spreads_coincide(const struct spread *a, const struct spread *b, int block)
{
    return spread_block_bytes(a, block) > 0 && type_of(a, block) == type_of(b, block) &&
           (uintptr_t)a->buffer + offset_of(a, block) == (uintptr_t)b->buffer + offset_of(b, block);
}

static void make_copy(struct staging *staging, size_t bytes)
{
    staging->data = malloc(MAX(bytes, 1));
    if (!staging->data)
        fatal(NULL, "no memory to pack a collective's %zu bytes", bytes);
}

static void add_piece(struct staging *staging, struct piece piece)
{
    datatype_retain(piece.type);
    staging->pieces[staging->piece_count++] = piece;
}

/* All of the buffer's items are one piece. */
static void open_whole(struct staging *staging, const struct spread *spread)
{
    size_t blocks = spread->shape == SPREAD_EQUAL ? (size_t)spread->blocks : 1;
    size_t count = (size_t)spread->count * blocks;
    if (count == 0)
        return;
    if (LIKELY(!datatype_needs_copy(spread->type, count, spread->buffer))) {
        staging->data = datatype_run_start(spread->type, spread->buffer);
        return;
    }
    staging->pieces = allocate(1, sizeof *staging->pieces);
    add_piece(staging, (struct piece){spread->type, (uintptr_t)spread->buffer, count, 0});
    make_copy(staging, count * spread->type->size);
}

static bool has_only_runs(const struct spread *spread)
{
    for (int block = 0; block < spread->blocks; block++)
        if (spread_block_bytes(spread, block) > 0 &&
            datatype_needs_copy(type_of(spread, block), (size_t)count_of(spread, block),
                                (void *)((uintptr_t)spread->buffer + offset_of(spread, block))))
            return false;
    return true;
}

static void open_blocks(struct staging *staging, const struct spread *spread)
{
    bool packs = !has_only_runs(spread);
    size_t packed_bytes = 0;
    if (packs)
        staging->pieces = allocate((size_t)spread->blocks, sizeof *staging->pieces);
    for (int block = 0; block < spread->blocks; block++) {
        size_t bytes = spread_block_bytes(spread, block);
        if (bytes == 0)
            continue;
        struct datatype *type = type_of(spread, block);
        uintptr_t offset = offset_of(spread, block);
        if (packs)
            add_piece(staging, (struct piece){type, (uintptr_t)spread->buffer + offset,
                                              (size_t)count_of(spread, block), packed_bytes});
        offset = packs ? packed_bytes : offset + (uintptr_t)type->true_lower;
        staging->blocks[block] = (struct coll_block){(ptrdiff_t)offset, bytes};
        packed_bytes += bytes;
    }
    if (packs)
        make_copy(staging, packed_bytes);
    else
        staging->data = (char *)spread->buffer;
}

void staging_open(struct staging *staging, const struct spread *spread, bool lists)
{
    if (spread->blocks == 0)
        return;
    if (LIKELY(!lists && is_uniform(spread))) {
        open_whole(staging, spread);
        return;
    }
    staging->blocks = allocate((size_t)spread->blocks, sizeof *staging->blocks);
    if (spread->shape != SPREAD_SINGLE) {
        open_blocks(staging, spread);
        return;
    }
    open_whole(staging, spread);
    for (int block = 0; block < spread->blocks; block++)
        staging->blocks[block].bytes = spread_block_bytes(spread, block);
}

void staging_pack(const struct staging *staging)
{
    for (int i = 0; i < staging->piece_count; i++) {
        const struct piece *piece = &staging->pieces[i];
        datatype_pack(piece->type, (void *)piece->address, 0, piece->count * piece->type->size,
                      staging->data + piece->packed_offset);
    }
}

void staging_unpack(const struct staging *staging)
{
    for (int i = 0; i < staging->piece_count; i++) {
        const struct piece *piece = &staging->pieces[i];
        datatype_unpack(piece->type, (void *)piece->address, 0, piece->count * piece->type->size,
                        staging->data + piece->packed_offset);
    }
}

void staging_close(struct staging *staging)
{
    if (staging->blocks)
        free(staging->blocks);
    if (!staging->pieces)
        return;
    for (int i = 0; i < staging->piece_count; i++)
        datatype_release(staging->pieces[i].type);
    free(staging->pieces);
    free(staging->data);
}
