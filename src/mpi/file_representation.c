/* The standard's data representations, and those that the program registers. */
#include "mpi/file_representation.h"

#include "base/lock.h"
#include "calls/datatype.h"
#include "calls/file.h"
#include "mpi/datatype_maker.h"

#include <stdlib.h>
#include <string.h>

struct representation {
    const struct representation *next;
    char name[MPI_MAX_DATAREP_STRING];
    MPI_Datarep_extent_function *extent; /* Only a registered one has this, and what follows. */
    MPI_Datarep_conversion_function *convert[2]; /* For reading, then for writing. */
    MPI_Datarep_conversion_function_c *convert_large[2];
    void *extra_state;
};

static const struct representation native = {.name = "native"};
static const struct representation internal = {.next = &native, .name = "internal"};
static const struct representation external32 = {.next = &internal, .name = "external32"};

/* They last for ever. The lock is for adding one. */
static const struct representation *_Atomic newest = &external32;
static struct lock registration_lock;

/* MPICH takes the standard's names in capitals too. */
static const struct representation *find(const char *name)
{
    const struct representation *each = newest;
    while (each && (each->extent ? strcmp : strcasecmp)(each->name, name) != 0)
        each = each->next;
    return each;
}

int representation_find(const char *name, const struct representation **found)
{
    *found = find(name);
    return *found ? MPI_SUCCESS
                  : fail(MPI_ERR_UNSUPPORTED_DATAREP,
                         "\"%.128s\" is not native, internal, external32 or registered", name);
}

const char *representation_name(const struct representation *representation)
{
    return representation->name;
}

bool representation_is_native(const struct representation *representation)
{
    return representation == &native || representation == &internal;
}

static int add(const char *name, struct representation model)
{
    if (!name[0] || strlen(name) >= sizeof model.name)
        return fail(MPI_ERR_ARG, "datarep must have 1 to %zu characters", sizeof model.name - 1);
    stpcpy(model.name, name);
    lock_acquire(&registration_lock);
    bool is_new = !find(name);
    model.next = newest;
    if (is_new)
        newest = memcpy(allocate(1, sizeof model), &model, sizeof model);
    lock_release(&registration_lock);
    return is_new ? MPI_SUCCESS : fail(MPI_ERR_DUP_DATAREP, "\"%s\" exists already", name);
}

int mpi_register_datarep(const char *datarep, MPI_Datarep_conversion_function *read_conversion_fn,
                         MPI_Datarep_conversion_function *write_conversion_fn,
                         MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state)
{
    return add(datarep,
               (struct representation){.extent = dtype_file_extent_fn,
                                       .convert = {read_conversion_fn, write_conversion_fn},
                                       .extra_state = extra_state});
}

int mpi_register_datarep_c(const char *datarep,
                           MPI_Datarep_conversion_function_c *read_conversion_fn,
                           MPI_Datarep_conversion_function_c *write_conversion_fn,
                           MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state)
{
    return add(datarep,
               (struct representation){.extent = dtype_file_extent_fn,
                                       .convert_large = {read_conversion_fn, write_conversion_fn},
                                       .extra_state = extra_state});
}

/* A walk over the elements of some items, which only measures them if there is no `data`. */
struct conversion {
    const struct representation *representation;
    bool writes;
    struct items items;
    char *data;
    size_t room;

    int code;
    bool is_over;
    size_t widths[DATATYPE_NUMBERS]; /* In the file; 0 until one is needed. */
    size_t memory_bytes;
    struct progress_mark {
        size_t elements;
        size_t file_bytes;
    } walked, handed; /* The second is how far the program's function has been called. */
};

static int find_width(const struct representation *representation, const struct datatype *type,
                      size_t *width)
{
    MPI_Aint extent = (MPI_Aint)type->details->external_size;
    if (representation->extent &&
        representation->extent(type->object.handle, &extent, representation->extra_state) != 0)
        return fail(MPI_ERR_CONVERSION, "the extent function of \"%s\" failed",
                    representation->name);
    if (extent <= 0 || extent > INT_MAX)
        return fail(extent == MPI_UNDEFINED ? MPI_ERR_VALUE_TOO_LARGE : MPI_ERR_CONVERSION,
                    "\"%s\" gives an element the extent %ld", representation->name, extent);
    *width = (size_t)extent;
    return MPI_SUCCESS;
}

static int hand_to_program(struct conversion *conversion)
{
    const struct representation *functions = conversion->representation;
    struct items items = conversion->items;
    MPI_Offset position = (MPI_Offset)conversion->handed.elements;
    MPI_Count count = (MPI_Count)conversion->walked.elements - position;
    char *data = conversion->data + conversion->handed.file_bytes;
    conversion->handed = conversion->walked;
    int code = MPI_SUCCESS;
    if (count > 0 && functions->convert[conversion->writes])
        code = functions->convert[conversion->writes](items.buffer, items.type->object.handle,
                                                      (int)count, data, position,
                                                      functions->extra_state);
    if (count > 0 && functions->convert_large[conversion->writes])
        code = functions->convert_large[conversion->writes](
            items.buffer, items.type->object.handle, count, data, position, functions->extra_state);
    return code == MPI_SUCCESS
               ? code
               : fail(MPI_ERR_CONVERSION, "the conversion function of \"%s\" gave %d",
                      functions->name, code);
}

/* The elements are of one basic type, and no more than an int can count. */
static int convert_elements(struct conversion *conversion, struct items elements, size_t width)
{
    const struct representation *representation = conversion->representation;
    bool writes = conversion->writes;
    char *data = conversion->data + conversion->walked.file_bytes;
    MPI_Count count = (MPI_Count)elements.count;
    MPI_Count bytes = count * (MPI_Count)width;
    MPI_Count position = 0;
    if (representation == &external32 && writes)
        return mpi_pack_external(external32.name, elements.buffer, count, elements.type, data,
                                 bytes, &position);
    if (representation == &external32)
        return mpi_unpack_external(external32.name, data, bytes, &position, elements.buffer, count,
                                   elements.type);
    if (representation->convert[writes] || representation->convert_large[writes]) {
        size_t waiting = conversion->walked.elements - conversion->handed.elements;
        return waiting + elements.count > INT_MAX ? hand_to_program(conversion) : MPI_SUCCESS;
    }
    if (width != elements.type->size)
        return fail(MPI_ERR_CONVERSION, "\"%s\" has no function to fit %zu bytes to %zu",
                    representation->name, elements.type->size, width);
    memcpy(writes ? data : elements.buffer, writes ? elements.buffer : data, (size_t)bytes);
    return MPI_SUCCESS;
}

static int convert_run(struct conversion *conversion, char *memory, size_t bytes,
                       struct datatype *type)
{
    size_t *width = &conversion->widths[type->number];
    if (*width == 0)
        TRY(find_width(conversion->representation, type, width));
    size_t left =
        MIN(bytes / type->size, (conversion->room - conversion->walked.file_bytes) / *width);
    conversion->is_over = left < bytes / type->size;
    while (left > 0) {
        struct items elements = {memory, MIN(left, (size_t)INT_MAX), type};
        if (conversion->data)
            TRY(convert_elements(conversion, elements, *width));
        conversion->walked.elements += elements.count;
        conversion->walked.file_bytes += elements.count * *width;
        conversion->memory_bytes += items_bytes(elements);
        memory = (char *)((uintptr_t)memory + items_bytes(elements));
        left -= elements.count;
    }
    return MPI_SUCCESS;
}

static void visit_run(void *context, ptrdiff_t offset, size_t bytes, layout_basic basic)
{
    struct conversion *conversion = context;
    char *memory = (char *)((uintptr_t)conversion->items.buffer + (uintptr_t)offset);
    if (!conversion->is_over && conversion->code == MPI_SUCCESS)
        conversion->code = convert_run(conversion, memory, bytes, datatype_of_basic(basic));
}

int representation_convert(const struct representation *representation, bool writes,
                           struct items items, char *data, size_t *bytes)
{
    struct conversion conversion = {
        .representation = representation, .writes = writes, .items = items, .room = *bytes};
    conversion.data = data;
    layout_walk(items.type->layout, 0, items_bytes(items), true, visit_run, &conversion);
    *bytes = conversion.memory_bytes;
    return conversion.code != MPI_SUCCESS ? conversion.code : hand_to_program(&conversion);
}

int representation_measure(const struct representation *representation, const struct datatype *type,
                           size_t *bytes)
{
    *bytes = representation == &external32 ? type->details->external_size : type->size;
    if (!representation->extent)
        return MPI_SUCCESS;
    struct conversion conversion = {.representation = representation, .room = PTRDIFF_MAX};
    layout_walk(type->layout, 0, type->size, true, visit_run, &conversion);
    *bytes = conversion.walked.file_bytes;
    return conversion.code;
}

/* A type is translated by calling its constructor again on translated parts. That scales the
 * distances that were given in items and keeps those in bytes, as the standard asks. */

struct recipe {
    const struct arguments *lists;
    size_t taken[ARGUMENT_LISTS];
};

static const MPI_Count *take_from(struct recipe *recipe, enum argument_list list, MPI_Count count)
{
    size_t first = recipe->taken[list];
    recipe->taken[list] += (size_t)count;
    return count > 0 ? &recipe->lists[list].values[first] : NULL;
}

/* The inverse of maker_note_all. */
static struct numbers take_all(struct recipe *recipe, enum argument_list list, MPI_Count count)
{
    bool is_large = recipe->lists[ARGUMENT_LARGE_COUNTS].count > 0;
    return (struct numbers){take_from(recipe, is_large ? ARGUMENT_LARGE_COUNTS : list, count),
                            true};
}

static MPI_Count take(struct recipe *recipe, enum argument_list list)
{
    return number_at(take_all(recipe, list, 1), 0);
}

static int take_integer(struct recipe *recipe)
{
    return (int)*take_from(recipe, ARGUMENT_INTEGERS, 1);
}

static int remake_subarray(struct recipe *recipe, struct datatype *old, struct datatype **made)
{
    int dimensions = take_integer(recipe);
    struct numbers sizes = take_all(recipe, ARGUMENT_INTEGERS, dimensions);
    struct numbers subsizes = take_all(recipe, ARGUMENT_INTEGERS, dimensions);
    struct numbers starts = take_all(recipe, ARGUMENT_INTEGERS, dimensions);
    return mpi_type_create_subarray(dimensions, sizes, subsizes, starts, take_integer(recipe), old,
                                    made, true);
}

static int remake_darray(struct recipe *recipe, struct datatype *old, struct datatype **made)
{
    int size = take_integer(recipe);
    int rank = take_integer(recipe);
    int dimensions = take_integer(recipe);
    struct numbers sizes = take_all(recipe, ARGUMENT_INTEGERS, dimensions);
    int *distributions = allocate(3 * (size_t)dimensions, sizeof(int));
    int *arguments = distributions + dimensions;
    int *processes = arguments + dimensions;
    for (int i = 0; i < 3 * dimensions; i++)
        distributions[i] = take_integer(recipe);
    int code = mpi_type_create_darray(size, rank, dimensions, sizes, distributions, arguments,
                                      processes, take_integer(recipe), old, made, true);
    free(distributions);
    return code;
}

static int remake_blocks(struct recipe *recipe, int combiner, const MPI_Datatype *parts,
                         struct datatype **made)
{
    MPI_Count count = take(recipe, ARGUMENT_INTEGERS);
    bool has_one_length = combiner != MPI_COMBINER_INDEXED && combiner != MPI_COMBINER_HINDEXED &&
                          combiner != MPI_COMBINER_STRUCT;
    MPI_Count length = has_one_length ? take(recipe, ARGUMENT_INTEGERS) : 0;
    struct numbers lengths = take_all(recipe, ARGUMENT_INTEGERS, has_one_length ? 0 : count);
    struct datatype *old = datatype_find(parts[0]);
    switch (combiner) {
    case MPI_COMBINER_VECTOR:
        return mpi_type_vector(count, length, take(recipe, ARGUMENT_INTEGERS), old, made, true);
    case MPI_COMBINER_HVECTOR:
        return mpi_type_create_hvector(count, length, take(recipe, ARGUMENT_ADDRESSES), old, made,
                                       true);
    case MPI_COMBINER_INDEXED_BLOCK:
        return mpi_type_create_indexed_block(
            count, length, take_all(recipe, ARGUMENT_INTEGERS, count), old, made, true);
    case MPI_COMBINER_HINDEXED_BLOCK:
        return mpi_type_create_hindexed_block(
            count, length, take_all(recipe, ARGUMENT_ADDRESSES, count), old, made, true);
    case MPI_COMBINER_INDEXED:
        return mpi_type_indexed(count, lengths, take_all(recipe, ARGUMENT_INTEGERS, count), old,
                                made, true);
    case MPI_COMBINER_HINDEXED:
        return mpi_type_create_hindexed(count, lengths, take_all(recipe, ARGUMENT_ADDRESSES, count),
                                        old, made, true);
    default:
        return mpi_type_create_struct(count, lengths, take_all(recipe, ARGUMENT_ADDRESSES, count),
                                      parts, made, true);
    }
}

static int remake(const struct datatype *type, const MPI_Datatype *parts, struct datatype **made)
{
    struct recipe recipe = {.lists = type->details->arguments};
    struct datatype *old = datatype_find(parts[0]);
    switch (type->details->combiner) {
    case MPI_COMBINER_DUP:
        return mpi_type_contiguous(1, old, made, true);
    case MPI_COMBINER_CONTIGUOUS:
        return mpi_type_contiguous(take(&recipe, ARGUMENT_INTEGERS), old, made, true);
    case MPI_COMBINER_RESIZED: {
        MPI_Count lower = take(&recipe, ARGUMENT_ADDRESSES);
        return mpi_type_create_resized(old, lower, take(&recipe, ARGUMENT_ADDRESSES), made, true);
    }
    case MPI_COMBINER_SUBARRAY:
        return remake_subarray(&recipe, old, made);
    case MPI_COMBINER_DARRAY:
        return remake_darray(&recipe, old, made);
    default:
        return remake_blocks(&recipe, type->details->combiner, parts, made);
    }
}

int representation_translate(const struct representation *representation, struct datatype *type,
                             struct datatype **translated)
{
    if (representation_is_native(representation) || (type->predefined && type->size == 0)) {
        *translated = datatype_retain(type);
        return MPI_SUCCESS;
    }
    if (type->predefined) {
        size_t bytes;
        TRY(representation_measure(representation, type, &bytes));
        return mpi_type_contiguous((MPI_Count)bytes, datatype_find(MPI_BYTE), translated, true);
    }
    struct arguments olds = type->details->arguments[ARGUMENT_TYPES];
    MPI_Datatype *parts = allocate(olds.count + 1, sizeof *parts);
    size_t count = 0;
    int code = MPI_SUCCESS;
    while (count < olds.count && code == MPI_SUCCESS) {
        struct datatype *part = NULL;
        code =
            representation_translate(representation, datatype_find((int)olds.values[count]), &part);
        if (code == MPI_SUCCESS)
            parts[count++] = part->object.handle;
    }
    if (code == MPI_SUCCESS)
        code = remake(type, parts, translated);
    while (count > 0)
        datatype_release(datatype_find(parts[--count]));
    free(parts);
    return code;
}
