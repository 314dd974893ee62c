/* How datatypes are made, and what each remembers of that. */
#pragma once

#include "mpi/datatype.h"
#include "mpi/layout_builder.h"
#include "mpi/numbers.h"

/* Holds any product of two arguments, so overflow is checked in one place. */
typedef __int128 wide_offset;

/* The lists that MPI_Type_get_contents gives. Types are kept as their handles. */
enum argument_list {
    ARGUMENT_INTEGERS,
    ARGUMENT_ADDRESSES,
    ARGUMENT_LARGE_COUNTS,
    ARGUMENT_TYPES,
    ARGUMENT_LISTS
};

struct arguments {
    MPI_Count *values;
    size_t count;
    size_t capacity;
};

struct datatype_details {
    int combiner;
    _Atomic int handles; /* Those that the program has yet to free. */
    struct arguments arguments[ARGUMENT_LISTS];
    size_t alignment;
    size_t external_size; /* In external32. */
    bool marks_lower;     /* That bound comes from MPI_LB or MPI_UB. */
    bool marks_upper;
};

struct bound {
    wide_offset value;
    enum {
        BOUND_UNSET,
        BOUND_FROM_DATA,
        BOUND_FROM_MARKER
    } origin;
};

/* Starts zeroed, but for the first two fields. */
struct maker {
    int combiner;
    bool is_large; /* The constructor was called in its _c form. */

    bool overflows;
    size_t size;
    const struct datatype *element;
    struct bound lower, upper, true_lower, true_upper;
    struct layout_builder layout;
    struct datatype_details details;
};

/* Adds `blocks` blocks of `length` items each. Distances are in bytes. */
void maker_add(struct maker *maker, wide_offset offset, MPI_Count blocks, wide_offset stride,
               MPI_Count length, const struct datatype *type);

/* After the last part. */
void maker_set_bounds(struct maker *maker, wide_offset lower, wide_offset extent);
void maker_pad(struct maker *maker);

/* Notes an argument, for the list that it has in the call's ordinary form. In the large form all
 * that were noted so are large counts. */
void maker_note(struct maker *maker, enum argument_list list, MPI_Count value);
void maker_note_all(struct maker *maker, enum argument_list list, struct numbers values,
                    MPI_Count count);

/* These are the same in both forms. */
void maker_note_integers(struct maker *maker, const int *values, int count);
void maker_note_type(struct maker *maker, struct datatype *type);

/* Fills in a type and its details, and gives it no handle. */
void maker_fill(struct maker *maker, struct datatype *type, struct datatype_details *details);

/* Makes a type that has a handle and one reference. */
int maker_finish(struct maker *maker, struct datatype **made);

/* The same, for a constructor whose last argument is its one old type. */
static inline int maker_finish_from(struct maker *maker, struct datatype *old,
                                    struct datatype **made)
{
    maker_note_type(maker, old);
    return maker_finish(maker, made);
}
