#include "mpi/fortran/section.h"

#include "base/compiler.h"
#include "mpi/fortran/special.h"

#include <stdlib.h>
#include <string.h>

/* Runs of contiguous bytes, repeated along each dimension. With no dimension it is contiguous. */
struct shape {
    size_t run_bytes;
    int rank;
    struct {
        size_t count;
        ptrdiff_t stride_bytes;
    } dimensions[DESCRIPTOR_MAX_RANK];
};

/* A call may use only some of a section, while the program or another call changes the rest. So
 * only what differs from `original` is stored back. */
struct section_copy {
    struct section_copy *next;
    char *first;
    struct shape shape;
    size_t bytes;
    char *original; /* NULL if the call only reads. */
    _Alignas(max_align_t) char elements[];
};

static void find_shape(const struct descriptor *array, struct shape *shape)
{
    shape->run_bytes = array->element_bytes;
    shape->rank = 0;
    /* An unallocated array has no bounds. */
    for (int i = 0; array->first && array->element_bytes > 0 && i < array->rank; i++) {
        ptrdiff_t count = array->dimensions[i].upper_bound - array->dimensions[i].lower_bound + 1;
        ptrdiff_t stride_bytes = array->dimensions[i].stride * array->span;
        if (count <= 0) { /* It is empty, or of assumed size. */
            shape->rank = 0;
            return;
        }
        if (count == 1)
            continue;
        if (shape->rank == 0 && stride_bytes == (ptrdiff_t)shape->run_bytes) {
            shape->run_bytes *= (size_t)count;
        } else {
            shape->dimensions[shape->rank].count = (size_t)count;
            shape->dimensions[shape->rank++].stride_bytes = stride_bytes;
        }
    }
}

/* Of its first `rank` dimensions. */
static size_t bytes_of(const struct shape *shape, int rank)
{
    size_t bytes = shape->run_bytes;
    for (int i = 0; i < rank; i++)
        bytes *= shape->dimensions[i].count;
    return bytes;
}

static void store_changes(const struct section_copy *copy, char *run, size_t offset)
{
    for (size_t i = 0; i < copy->shape.run_bytes; i++)
        if (copy->elements[offset + i] != copy->original[offset + i])
            run[i] = copy->elements[offset + i];
}

/* Moves the runs of `rank` dimensions, which start at `place` in the array and `offset` in the
 * copy. Returns the offset after them. */
static size_t move(struct section_copy *copy, bool is_storing, int rank, char *place, size_t offset)
{
    const struct shape *shape = &copy->shape;
    for (size_t i = 0; i < shape->dimensions[rank - 1].count; i++) {
        char *part = place + (ptrdiff_t)i * shape->dimensions[rank - 1].stride_bytes;
        if (rank > 1) {
            offset = move(copy, is_storing, rank - 1, part, offset);
            continue;
        }
        if (is_storing)
            store_changes(copy, part, offset);
        else
            memcpy(copy->elements + offset, part, shape->run_bytes);
        offset += shape->run_bytes;
    }
    return offset;
}

static void fill(struct section_copy *copy)
{
    move(copy, false, copy->shape.rank, copy->first, 0);
    if (copy->original)
        memcpy(copy->original, copy->elements, copy->bytes);
}

static void fill_all(void *copies)
{
    for (struct section_copy *copy = copies; copy; copy = copy->next)
        fill(copy);
}

static void store_all(void *copies)
{
    for (struct section_copy *copy = copies; copy; copy = copy->next)
        if (copy->original)
            move(copy, true, copy->shape.rank, copy->first, 0);
}

static void free_all(void *copies)
{
    for (struct section_copy *copy = copies, *next; copy; copy = next) {
        next = copy->next;
        free(copy);
    }
}

static void *make_copy(struct sections *sections, char *first, const struct shape *shape,
                       enum section_use use)
{
    if (use == SECTION_KEPT) {
        sections->refusal = MPII_Section_has_gaps;
        return NULL;
    }
    size_t bytes = bytes_of(shape, shape->rank);
    bool is_written = use == SECTION_WRITTEN;
    struct section_copy *copy = MPII_Allocate(sizeof *copy + bytes * (1 + is_written));
    copy->next = sections->copies;
    copy->first = first;
    copy->shape = *shape;
    copy->bytes = bytes;
    copy->original = is_written ? copy->elements + bytes : NULL;
    sections->copies = copy;
    fill(copy);
    return copy->elements;
}

/* The datatype of the first `bytes` of `rank` dimensions: some whole parts, and the start of one
 * more. An item has `extent` bytes, which divide a run. */
static MPI_Datatype describe(const struct shape *shape, int rank, size_t bytes, MPI_Datatype item,
                             size_t extent)
{
    MPI_Datatype result;
    if (rank == 0) {
        PMPI_Type_contiguous_c((MPI_Count)(bytes / extent), item, &result);
        return result;
    }
    size_t part_bytes = bytes_of(shape, rank - 1);
    MPI_Count whole_count = (MPI_Count)(bytes / part_bytes);
    ptrdiff_t stride_bytes = shape->dimensions[rank - 1].stride_bytes;
    MPI_Datatype part = describe(shape, rank - 1, part_bytes, item, extent);
    PMPI_Type_create_hvector_c(whole_count, 1, stride_bytes, part, &result);
    PMPI_Type_free(&part);
    if (bytes % part_bytes == 0)
        return result;

    MPI_Datatype members[] = {result, describe(shape, rank - 1, bytes % part_bytes, item, extent)};
    PMPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, whole_count * stride_bytes}, members,
                            &result);
    PMPI_Type_free(&members[0]);
    PMPI_Type_free(&members[1]);
    return result;
}

void *section_address(const struct descriptor *array)
{
    return special_buffer(array->first);
}

void *section_bytes(struct sections *sections, const struct descriptor *array, enum section_use use)
{
    struct shape shape;
    find_shape(array, &shape);
    return shape.rank == 0 ? section_address(array)
                           : make_copy(sections, array->first, &shape, use);
}

/* Of items in a section with gaps. */
static void relocate(struct sections *sections, const struct shape *shape, enum section_use use,
                     struct items *items)
{
    MPI_Aint lower_bound, extent, start, width;
    if (PMPI_Type_get_extent(items->datatype, &lower_bound, &extent) != MPI_SUCCESS ||
        PMPI_Type_get_true_extent(items->datatype, &start, &width) != MPI_SUCCESS || width == 0)
        return;
    __int128 last = (__int128)(items->count - 1) * extent;
    __int128 end = MAX(last, 0) + start + width;
    if (MIN(last, 0) + start < 0 || end > (__int128)bytes_of(shape, shape->rank)) {
        sections->refusal = MPII_Section_is_too_small;
    } else if (end <= (__int128)shape->run_bytes) {
        return;
    } else if (start + width <= extent && shape->run_bytes % (size_t)extent == 0) {
        items->datatype = describe(shape, shape->rank, (size_t)(items->count * extent),
                                   items->datatype, (size_t)extent);
        items->count = 1;
        PMPI_Type_commit(&items->datatype);
        sections->datatypes[sections->datatype_count++] = items->datatype;
    } else {
        items->address = make_copy(sections, items->address, shape, use);
    }
}

struct items section_items(struct sections *sections, const struct descriptor *array,
                           enum section_use use, MPI_Count count, MPI_Datatype datatype)
{
    struct items items = {section_address(array), count, datatype};
    struct shape shape;
    find_shape(array, &shape);
    if (UNLIKELY(shape.rank > 0) && count > 0 && datatype != MPI_DATATYPE_NULL)
        relocate(sections, &shape, use, &items);
    return sections->refusal ? (struct items){(void *)sections->refusal, 0, datatype} : items;
}

void sections_end(struct sections *sections, const MPI_Request *request)
{
    for (int i = 0; i < sections->datatype_count; i++)
        PMPI_Type_free(&sections->datatypes[i]);
    if (LIKELY(!sections->copies))
        return;
    if (request) {
        PMPII_Request_add_hooks(*request, fill_all, store_all, free_all, sections->copies);
    } else {
        store_all(sections->copies);
        free_all(sections->copies);
    }
}
