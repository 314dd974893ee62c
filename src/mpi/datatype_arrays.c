/* The constructors that select part of an array of several dimensions. */
#include "calls/datatype.h"
#include "mpi/checks.h"
#include "mpi/datatype_maker.h"

#include <stdlib.h>

/* What is taken of a dimension: runs of `length`, `period` apart, from `start` up to its end. */
struct slice {
    MPI_Count size;
    wide_offset start;
    wide_offset length;
    wide_offset period;
};

static void add_slice(struct maker *maker, struct slice slice, const struct datatype *inner)
{
    wide_offset left = MAX(slice.size - slice.start, 0);
    wide_offset periods = left / slice.period;
    wide_offset rest = MIN(left % slice.period, slice.length);
    maker_add(maker, MIN(slice.start, slice.size) * inner->extent, (MPI_Count)periods,
              MIN(slice.period, slice.size) * inner->extent, (MPI_Count)slice.length, inner);
    if (rest > 0)
        maker_add(maker, (slice.start + periods * slice.period) * inner->extent, 1, 0,
                  (MPI_Count)rest, inner);
    maker_set_bounds(maker, 0, (wide_offset)slice.size * inner->extent);
}

/* Works outward from the dimension that varies fastest. Frees the slices. */
static int make_array(struct maker *maker, struct slice *slices, int dimensions, int order,
                      struct datatype *old, struct datatype **made)
{
    struct datatype *inner = datatype_retain(old);
    int code = MPI_SUCCESS;
    for (int i = 0; i < dimensions; i++) {
        struct maker row = {0};
        struct datatype *outer = NULL;
        add_slice(&row, slices[order == MPI_ORDER_C ? dimensions - 1 - i : i], inner);
        code = maker_finish(&row, &outer);
        if (code != MPI_SUCCESS)
            break;
        datatype_release(inner);
        inner = outer;
    }
    maker->overflows = code != MPI_SUCCESS;
    maker_add(maker, 0, 1, 0, 1, inner);
    maker_note_integers(maker, &order, 1);
    code = maker_finish_from(maker, old, made);
    datatype_release(inner);
    free(slices);
    return code;
}

static int check_shape(int dimensions, struct numbers sizes, int order)
{
    if (dimensions <= 0)
        return fail(MPI_ERR_ARG, "ndims is %d; it must be positive", dimensions);
    if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
        return fail(MPI_ERR_ARG, "order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN");
    for (size_t i = 0; i < (size_t)dimensions; i++)
        TRY(check_natural("the size of a dimension", number_at(sizes, i), MPI_ERR_ARG));
    return MPI_SUCCESS;
}

int mpi_type_create_subarray(int ndims, struct numbers array_of_sizes,
                             struct numbers array_of_subsizes, struct numbers array_of_starts,
                             int order, struct datatype *oldtype, struct datatype **newtype,
                             bool is_large)
{
    TRY(check_shape(ndims, array_of_sizes, order));
    struct slice *slices = allocate((size_t)ndims, sizeof *slices);
    for (size_t i = 0; i < (size_t)ndims; i++) {
        MPI_Count size = number_at(array_of_sizes, i);
        MPI_Count start = number_at(array_of_starts, i);
        MPI_Count length = number_at(array_of_subsizes, i);
        if (start < 0 || length < 0 || length > size - start) {
            free(slices);
            return fail(MPI_ERR_ARG, "%ld items from %ld on do not fit dimension %zu, of %ld",
                        length, start, i, size);
        }
        slices[i] = (struct slice){size, start, length, MAX(size, 1)};
    }
    struct maker maker = {.combiner = MPI_COMBINER_SUBARRAY, .is_large = is_large};
    maker_note_integers(&maker, &ndims, 1);
    maker_note_all(&maker, ARGUMENT_INTEGERS, array_of_sizes, ndims);
    maker_note_all(&maker, ARGUMENT_INTEGERS, array_of_subsizes, ndims);
    maker_note_all(&maker, ARGUMENT_INTEGERS, array_of_starts, ndims);
    return make_array(&maker, slices, ndims, order, oldtype, newtype);
}

/* Every distribution is a cyclic one with a suitable block. */
static int distribute(MPI_Count size, int distribution, int argument, int processes, int place,
                      struct slice *slice)
{
    wide_offset even_share = MAX(((wide_offset)size + processes - 1) / processes, 1);
    bool is_default = argument == MPI_DISTRIBUTE_DFLT_DARG;
    wide_offset block = argument;
    if (distribution == MPI_DISTRIBUTE_NONE)
        block = MAX(size, 1);
    else if (distribution != MPI_DISTRIBUTE_BLOCK && distribution != MPI_DISTRIBUTE_CYCLIC)
        return fail(MPI_ERR_ARG, "%d is not a distribution", distribution);
    else if (is_default)
        block = distribution == MPI_DISTRIBUTE_BLOCK ? even_share : 1;
    if (block < (distribution == MPI_DISTRIBUTE_BLOCK ? even_share : 1))
        return fail(MPI_ERR_ARG, "blocks of %d on %d processes cannot hold %ld items", argument,
                    processes, size);
    *slice = (struct slice){size, place * block, block, processes * block};
    return MPI_SUCCESS;
}

static int check_grid(int size, int rank, int dimensions, const int *processes)
{
    long product = 1;
    for (int i = 0; i < dimensions && product > 0 && product <= size; i++)
        product *= MAX(processes[i], 0);
    if (size <= 0 || product != size)
        return fail(MPI_ERR_ARG, "array_of_psizes is not a grid of %d processes", size);
    return check_rank("rank", rank, size, MPI_ERR_RANK);
}

int mpi_type_create_darray(int size, int rank, int ndims, struct numbers array_of_gsizes,
                           const int array_of_distribs[], const int array_of_dargs[],
                           const int array_of_psizes[], int order, struct datatype *oldtype,
                           struct datatype **newtype, bool is_large)
{
    TRY(check_shape(ndims, array_of_gsizes, order));
    TRY(check_grid(size, rank, ndims, array_of_psizes));
    struct slice *slices = allocate((size_t)ndims, sizeof *slices);
    for (int i = ndims - 1, rest = rank; i >= 0; rest /= array_of_psizes[i--]) {
        int code = distribute(number_at(array_of_gsizes, (size_t)i), array_of_distribs[i],
                              array_of_dargs[i], array_of_psizes[i], rest % array_of_psizes[i],
                              &slices[i]);
        if (code != MPI_SUCCESS) {
            free(slices);
            return code;
        }
    }
    struct maker maker = {.combiner = MPI_COMBINER_DARRAY, .is_large = is_large};
    maker_note_integers(&maker, (int[]){size, rank, ndims}, 3);
    maker_note_all(&maker, ARGUMENT_INTEGERS, array_of_gsizes, ndims);
    maker_note_integers(&maker, array_of_distribs, ndims);
    maker_note_integers(&maker, array_of_dargs, ndims);
    maker_note_integers(&maker, array_of_psizes, ndims);
    return make_array(&maker, slices, ndims, order, oldtype, newtype);
}
