/* What a program may ask about a datatype, and about a message in terms of one. */
#include "calls/datatype.h"
#include "mpi/checks.h"
#include "mpi/datatype_maker.h"
#include "mpi/status.h"

int mpi_type_size(struct datatype *datatype, MPI_Count *size)
{
    *size = (MPI_Count)datatype->size;
    return MPI_SUCCESS;
}

int mpi_type_get_extent(struct datatype *datatype, MPI_Count *lb, MPI_Count *extent)
{
    *lb = datatype->lower;
    *extent = datatype->extent;
    return MPI_SUCCESS;
}

int mpi_type_get_true_extent(struct datatype *datatype, MPI_Count *true_lb, MPI_Count *true_extent)
{
    *true_lb = datatype->true_lower;
    *true_extent = datatype->true_extent;
    return MPI_SUCCESS;
}

int mpi_type_extent(struct datatype *datatype, MPI_Aint *extent)
{
    *extent = datatype->extent;
    return MPI_SUCCESS;
}

int mpi_type_lb(struct datatype *datatype, MPI_Aint *displacement)
{
    *displacement = datatype->lower;
    return MPI_SUCCESS;
}

int mpi_type_ub(struct datatype *datatype, MPI_Aint *displacement)
{
    *displacement = datatype->lower + datatype->extent;
    return MPI_SUCCESS;
}

int mpi_get_address(const void *location, MPI_Aint *address)
{
    *address = (MPI_Aint)location;
    return MPI_SUCCESS;
}

int mpi_type_get_envelope_c(struct datatype *datatype, MPI_Count *num_integers,
                            MPI_Count *num_addresses, MPI_Count *num_large_counts,
                            MPI_Count *num_datatypes, int *combiner)
{
    const struct arguments *lists = datatype->details->arguments;
    *num_integers = (MPI_Count)lists[ARGUMENT_INTEGERS].count;
    *num_addresses = (MPI_Count)lists[ARGUMENT_ADDRESSES].count;
    *num_large_counts = (MPI_Count)lists[ARGUMENT_LARGE_COUNTS].count;
    *num_datatypes = (MPI_Count)lists[ARGUMENT_TYPES].count;
    *combiner = datatype->details->combiner;
    return MPI_SUCCESS;
}

static int check_not_large(const struct datatype *type)
{
    if (type->details->arguments[ARGUMENT_LARGE_COUNTS].count > 0)
        return fail(MPI_ERR_TYPE, "the datatype was made with large counts; use the _c call");
    return MPI_SUCCESS;
}

int mpi_type_get_envelope(struct datatype *datatype, int *num_integers, int *num_addresses,
                          int *num_datatypes, int *combiner)
{
    TRY(check_not_large(datatype));
    const struct arguments *lists = datatype->details->arguments;
    *num_integers = narrow((MPI_Count)lists[ARGUMENT_INTEGERS].count);
    *num_addresses = narrow((MPI_Count)lists[ARGUMENT_ADDRESSES].count);
    *num_datatypes = narrow((MPI_Count)lists[ARGUMENT_TYPES].count);
    *combiner = datatype->details->combiner;
    return MPI_SUCCESS;
}

static int check_room(const char *name, const void *array, MPI_Count room, struct arguments list)
{
    if (room < (MPI_Count)list.count)
        return fail(MPI_ERR_ARG, "%s has room for %ld, but %zu are needed", name, room, list.count);
    return check_array(name, array, (MPI_Count)list.count);
}

/* The program must free what it is given. */
static MPI_Datatype hand_out(MPI_Datatype handle)
{
    struct datatype *type = datatype_retain(datatype_find(handle));
    if (!type->predefined)
        type->details->handles++;
    return handle;
}

int mpi_type_get_contents_c(struct datatype *datatype, MPI_Count max_integers,
                            MPI_Count max_addresses, MPI_Count max_large_counts,
                            MPI_Count max_datatypes, int array_of_integers[],
                            MPI_Aint array_of_addresses[], MPI_Count array_of_large_counts[],
                            MPI_Datatype array_of_datatypes[])
{
    if (datatype->details->combiner == MPI_COMBINER_NAMED)
        return fail(MPI_ERR_TYPE, "a named datatype has no contents");
    struct arguments integers = datatype->details->arguments[ARGUMENT_INTEGERS];
    struct arguments addresses = datatype->details->arguments[ARGUMENT_ADDRESSES];
    struct arguments counts = datatype->details->arguments[ARGUMENT_LARGE_COUNTS];
    struct arguments types = datatype->details->arguments[ARGUMENT_TYPES];
    TRY(check_room("array_of_integers", array_of_integers, max_integers, integers));
    TRY(check_room("array_of_addresses", array_of_addresses, max_addresses, addresses));
    TRY(check_room("array_of_large_counts", array_of_large_counts, max_large_counts, counts));
    TRY(check_room("array_of_datatypes", array_of_datatypes, max_datatypes, types));

    for (size_t i = 0; i < integers.count; i++)
        array_of_integers[i] = (int)integers.values[i];
    for (size_t i = 0; i < addresses.count; i++)
        array_of_addresses[i] = addresses.values[i];
    for (size_t i = 0; i < counts.count; i++)
        array_of_large_counts[i] = counts.values[i];
    for (size_t i = 0; i < types.count; i++)
        array_of_datatypes[i] = hand_out((MPI_Datatype)types.values[i]);
    return MPI_SUCCESS;
}

int mpi_type_get_contents(struct datatype *datatype, int max_integers, int max_addresses,
                          int max_datatypes, int array_of_integers[], MPI_Aint array_of_addresses[],
                          MPI_Datatype array_of_datatypes[])
{
    TRY(check_not_large(datatype));
    return mpi_type_get_contents_c(datatype, max_integers, max_addresses, 0, max_datatypes,
                                   array_of_integers, array_of_addresses, NULL, array_of_datatypes);
}

static int check_status(const MPI_Status *status)
{
    return status == MPI_STATUS_IGNORE ? fail(MPI_ERR_ARG, "status is MPI_STATUS_IGNORE")
                                       : MPI_SUCCESS;
}

int mpi_get_count(const MPI_Status *status, struct datatype *datatype, MPI_Count *count)
{
    TRY(check_status(status));
    size_t bytes = status_bytes(status);
    if (datatype->size == 0)
        *count = bytes == 0 ? 0 : MPI_UNDEFINED;
    else
        *count = bytes % datatype->size == 0 ? (MPI_Count)(bytes / datatype->size) : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int mpi_get_elements(const MPI_Status *status, struct datatype *datatype, MPI_Count *count)
{
    TRY(check_status(status));
    size_t elements;
    bool is_whole = layout_count_elements(datatype->layout, status_bytes(status), &elements);
    *count = is_whole ? (MPI_Count)elements : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int mpi_status_set_elements(MPI_Status *status, struct datatype *datatype, MPI_Count count)
{
    TRY(check_status(status));
    TRY(check_natural("count", count, MPI_ERR_COUNT));
    size_t elements = (size_t)count;
    status_set_bytes(status,
                     datatype->size > 0 ? layout_bytes_of_elements(datatype->layout, elements) : 0);
    return MPI_SUCCESS;
}
