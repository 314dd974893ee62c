/* Constants of the standard ABI that lie inside other values, or that one call alone has. */
#include "mpi/standard/adapters.h"

enum {
    ABI_MAJOR = 1,
    ABI_MINOR = 0,
    DARRAY_DIMENSIONS_INDEX = 2,
};

int outcome_out(int code)
{
    return error_out(code);
}

int adapt_abi_get_version(int *abi_major, int *abi_minor)
{
    int code = NATIVE(MPI_Abi_get_version)(abi_major, abi_minor);
    if (code == MPI_SUCCESS) {
        *abi_major = ABI_MAJOR;
        *abi_minor = ABI_MINOR;
    }
    return code;
}

/* The program is given the address of a predefined attribute's value, which must last. */
static void attribute_out(const int **place, int (*translate)(int))
{
    static const int lasting[] = {
        STANDARD_ANY_SOURCE,        STANDARD_PROC_NULL,           STANDARD_ERR_LASTCODE,
        STANDARD_WIN_FLAVOR_CREATE, STANDARD_WIN_FLAVOR_ALLOCATE, STANDARD_WIN_FLAVOR_DYNAMIC,
        STANDARD_WIN_FLAVOR_SHARED, STANDARD_WIN_UNIFIED,         STANDARD_WIN_SEPARATE};
    int value = translate(**place);
    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        if (lasting[i] == value)
            *place = &lasting[i];
}

int adapt_comm_get_attr(MPI_Comm object, int key, void *value, int *flag)
{
    int code = NATIVE(MPI_Comm_get_attr)(object, key, value, flag);
    if (code == MPI_SUCCESS && *flag &&
        (key == MPI_HOST || key == MPI_IO || key == MPI_LASTUSEDCODE))
        attribute_out(value, key == MPI_LASTUSEDCODE ? error_out : rank_out);
    return code;
}

int adapt_attr_get(MPI_Comm object, int key, void *value, int *flag)
{
    return adapt_comm_get_attr(object, key, value, flag);
}

int adapt_win_get_attr(MPI_Win object, int key, void *value, int *flag)
{
    int code = NATIVE(MPI_Win_get_attr)(object, key, value, flag);
    if (code == MPI_SUCCESS && *flag && (key == MPI_WIN_CREATE_FLAVOR || key == MPI_WIN_MODEL))
        attribute_out(value, key == MPI_WIN_MODEL ? model_out : flavor_out);
    return code;
}

/* An array type's integers end with its order. In a distributed one, the distributions, their
 * arguments and the grid's sizes come before that. */
static void contents_out(MPI_Datatype datatype, int *integers)
{
    MPI_Count count;
    MPI_Count other;
    int combiner;
    NATIVE(MPI_Type_get_envelope_c)(datatype, &count, &other, &other, &other, &combiner);
    if (combiner != MPI_COMBINER_SUBARRAY && combiner != MPI_COMBINER_DARRAY)
        return;
    int *order = integers + count - 1;
    *order = order_out(*order);
    int dimensions = combiner == MPI_COMBINER_DARRAY ? integers[DARRAY_DIMENSIONS_INDEX] : 0;
    int *distributions = order - 3 * dimensions;
    int *arguments = order - 2 * dimensions;
    for (int i = 0; i < dimensions; i++) {
        distributions[i] = distribution_out(distributions[i]);
        arguments[i] = block_size_out(arguments[i]);
    }
}

int adapt_type_get_contents(MPI_Datatype datatype, int max_integers, int max_addresses,
                            int max_datatypes, int array_of_integers[],
                            MPI_Aint array_of_addresses[], MPI_Datatype array_of_datatypes[])
{
    int code =
        NATIVE(MPI_Type_get_contents)(datatype, max_integers, max_addresses, max_datatypes,
                                      array_of_integers, array_of_addresses, array_of_datatypes);
    if (code == MPI_SUCCESS)
        contents_out(datatype, array_of_integers);
    return code;
}

int adapt_type_get_contents_c(MPI_Datatype datatype, MPI_Count max_integers,
                              MPI_Count max_addresses, MPI_Count max_large_counts,
                              MPI_Count max_datatypes, int array_of_integers[],
                              MPI_Aint array_of_addresses[], MPI_Count array_of_large_counts[],
                              MPI_Datatype array_of_datatypes[])
{
    int code = NATIVE(MPI_Type_get_contents_c)(
        datatype, max_integers, max_addresses, max_large_counts, max_datatypes, array_of_integers,
        array_of_addresses, array_of_large_counts, array_of_datatypes);
    if (code == MPI_SUCCESS)
        contents_out(datatype, array_of_integers);
    return code;
}

int adapt_file_set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                        const char *datarep, MPI_Info info)
{
    return NATIVE(MPI_File_set_view)(
        fh, disp == STANDARD_DISPLACEMENT_CURRENT ? MPI_DISPLACEMENT_CURRENT : disp, etype,
        filetype, datarep, info);
}
