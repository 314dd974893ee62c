/* The life of a derived datatype. Its bounds are MPICH's: the least that hold its parts' bounds,
 * with padding only in a struct, and only MPI_LB and MPI_UB overrule other parts. */
#include "calls/datatype.h"
#include "base/array.h"
#include "mpi/checks.h"
#include "mpi/datatype_maker.h"

#include <stdlib.h>
#include <string.h>

/* Sums and differences of two offsets then fit in a ptrdiff_t. */
#define FURTHEST_OFFSET ((wide_offset)PTRDIFF_MAX / 2)

static bool is_in_reach(wide_offset offset)
{
    return offset >= -FURTHEST_OFFSET && offset <= FURTHEST_OFFSET;
}

static void widen(struct maker *maker, struct bound *bound, wide_offset value, bool is_upper,
                  bool is_marker)
{
    unsigned origin = is_marker ? BOUND_FROM_MARKER : BOUND_FROM_DATA;
    bool is_further = is_upper ? value > bound->value : value < bound->value;
    if (origin > bound->origin || (origin == bound->origin && is_further))
        *bound = (struct bound){value, origin};
    maker->overflows |= !is_in_reach(value);
}

static void add_data(struct maker *maker, wide_offset items, const struct datatype *type)
{
    size_t bytes;
    maker->element = maker->size == 0 || maker->element == type->element ? type->element : NULL;
    maker->overflows |= __builtin_mul_overflow(items, type->size, &bytes) ||
                        __builtin_add_overflow(maker->size, bytes, &maker->size) ||
                        maker->size > PTRDIFF_MAX;
    maker->details.external_size += (size_t)items * type->details->external_size;
    maker->details.alignment = MAX(maker->details.alignment, type->details->alignment);
}

void maker_add(struct maker *maker, wide_offset offset, MPI_Count blocks, wide_offset stride,
               MPI_Count length, const struct datatype *type)
{
    if (maker->size == 0)
        maker->element = type->element;
    if (blocks == 0 || length == 0)
        return;
    stride = blocks > 1 ? stride : 0;
    maker->overflows |= !is_in_reach(offset) || !is_in_reach(stride);
    if (maker->overflows)
        return;

    wide_offset last_block = (blocks - 1) * stride;
    wide_offset last_item = (wide_offset)(length - 1) * type->extent;
    wide_offset low = offset + MIN(last_block, 0) + MIN(last_item, 0);
    wide_offset high = offset + MAX(last_block, 0) + MAX(last_item, 0);
    widen(maker, &maker->lower, low + type->lower, false, type->details->marks_lower);
    widen(maker, &maker->upper, high + type->lower + type->extent, true,
          type->details->marks_upper);
    if (type->size == 0)
        return;
    widen(maker, &maker->true_lower, low + type->true_lower, false, false);
    widen(maker, &maker->true_upper, high + type->true_lower + type->true_extent, true, false);
    add_data(maker, (wide_offset)blocks * length, type);
    struct layout_part part = {(ptrdiff_t)offset, (size_t)blocks, (ptrdiff_t)stride,
                               (size_t)length};
    if (!maker->overflows)
        layout_add(&maker->layout, part, type->layout);
}

void maker_set_bounds(struct maker *maker, wide_offset lower, wide_offset extent)
{
    maker->lower = maker->upper = (struct bound){0};
    widen(maker, &maker->lower, lower, false, false);
    widen(maker, &maker->upper, lower + extent, true, false);
}

void maker_pad(struct maker *maker)
{
    wide_offset extent = maker->upper.value - maker->lower.value;
    if (extent > 0 && maker->lower.origin != BOUND_FROM_MARKER &&
        maker->upper.origin != BOUND_FROM_MARKER)
        maker->upper.value += ROUND_UP(extent, MAX(maker->details.alignment, 1)) - extent;
}

static void append(struct arguments *list, MPI_Count value)
{
    list->values = array_make_room(list->values, &list->capacity, list->count + 1, sizeof value);
    list->values[list->count++] = value;
}

void maker_note(struct maker *maker, enum argument_list list, MPI_Count value)
{
    append(&maker->details.arguments[maker->is_large ? ARGUMENT_LARGE_COUNTS : list], value);
}

void maker_note_all(struct maker *maker, enum argument_list list, struct numbers values,
                    MPI_Count count)
{
    for (size_t i = 0; i < (size_t)count; i++)
        maker_note(maker, list, number_at(values, i));
}

void maker_note_integers(struct maker *maker, const int *values, int count)
{
    for (int i = 0; i < count; i++)
        append(&maker->details.arguments[ARGUMENT_INTEGERS], values[i]);
}

void maker_note_type(struct maker *maker, struct datatype *type)
{
    append(&maker->details.arguments[ARGUMENT_TYPES], datatype_retain(type)->object.handle);
}

void maker_fill(struct maker *maker, struct datatype *type, struct datatype_details *details)
{
    if (maker->overflows)
        maker->lower = maker->upper = maker->true_lower = maker->true_upper = (struct bound){0};
    *details = maker->details;
    details->combiner = maker->combiner;
    details->marks_lower = maker->lower.origin == BOUND_FROM_MARKER;
    details->marks_upper = maker->upper.origin == BOUND_FROM_MARKER;
    type->details = details;
    type->size = maker->size;
    type->element = maker->element;
    type->lower = (ptrdiff_t)maker->lower.value;
    type->extent = (ptrdiff_t)(maker->upper.value - maker->lower.value);
    type->true_lower = (ptrdiff_t)maker->true_lower.value;
    type->true_extent = (ptrdiff_t)(maker->true_upper.value - maker->true_lower.value);
    type->layout = layout_finish(&maker->layout, type->extent);
    type->dense = type->size == 0 || layout_loop_is_run(&type->layout->root);
    type->contiguous = type->dense && type->extent == (ptrdiff_t)type->size;
}

int maker_finish(struct maker *maker, struct datatype **made)
{
    struct {
        struct datatype type;
        struct datatype_details details;
    } *both = allocate(1, sizeof *both);
    maker_fill(maker, &both->type, &both->details);
    both->details.handles = 1;
    object_register(&both->type.object, OBJECT_DATATYPE);
    if (maker->overflows) {
        datatype_destroy(&both->type);
        return fail(MPI_ERR_ARG, "the datatype would be larger than any memory");
    }
    *made = &both->type;
    return MPI_SUCCESS;
}

void datatype_destroy(struct datatype *type)
{
    struct arguments *lists = type->details->arguments;
    object_unregister(&type->object);
    for (size_t i = 0; i < lists[ARGUMENT_TYPES].count; i++)
        datatype_release(datatype_find((int)lists[ARGUMENT_TYPES].values[i]));
    for (int list = 0; list < ARGUMENT_LISTS; list++)
        free(lists[list].values);
    free(type->layout);
    free(type);
}

int mpi_type_commit(struct datatype **datatype)
{
    if (!(*datatype)->committed)
        (*datatype)->committed = true;
    return MPI_SUCCESS;
}

int mpi_type_free(struct datatype **datatype)
{
    struct datatype *type = *datatype;
    if (type->predefined)
        return fail(MPI_ERR_TYPE, "a predefined datatype cannot be freed");
    if (type->details->handles == 0)
        return fail(MPI_ERR_TYPE, "the datatype has been freed already");
    if (atomic_fetch_sub(&type->details->handles, 1) == 1) {
        int code = attributes_delete_all(&type->object);
        if (code != MPI_SUCCESS) {
            type->details->handles++;
            return code;
        }
    }
    datatype_release(type);
    *datatype = NULL;
    return MPI_SUCCESS;
}

void datatype_copy(const struct datatype *to_type, void *to, const struct datatype *from_type,
                   const void *from, size_t bytes)
{
    if (from_type->contiguous || (from_type->dense && bytes <= from_type->size)) {
        datatype_unpack(to_type, to, 0, bytes, datatype_run_start(from_type, from));
        return;
    }
    if (to_type->contiguous || (to_type->dense && bytes <= to_type->size)) {
        datatype_pack(from_type, from, 0, bytes, datatype_run_start(to_type, to));
        return;
    }
    char packed[8 * KIB];
    for (size_t first = 0; first < bytes; first += sizeof packed) {
        size_t here = MIN(bytes - first, sizeof packed);
        datatype_pack(from_type, from, first, here, packed);
        datatype_unpack(to_type, to, first, here, packed);
    }
}
