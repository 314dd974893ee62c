/* The constructors that repeat or list blocks of older types. */
#include "calls/datatype.h"
#include "mpi/checks.h"
#include "mpi/datatype_maker.h"

int mpi_type_contiguous(MPI_Count count, struct datatype *oldtype, struct datatype **newtype,
                        bool is_large)
{
    struct maker maker = {.combiner = MPI_COMBINER_CONTIGUOUS, .is_large = is_large};
    maker_note(&maker, ARGUMENT_INTEGERS, count);
    maker_add(&maker, 0, 1, 0, count, oldtype);
    return maker_finish_from(&maker, oldtype, newtype);
}

/* A distance is in bytes if it is an address, and in extents of the old type if it is not. */
static wide_offset in_bytes(MPI_Count distance, enum argument_list list, const struct datatype *old)
{
    return (wide_offset)distance * (list == ARGUMENT_ADDRESSES ? 1 : old->extent);
}

static int make_vector(int combiner, MPI_Count count, MPI_Count length, MPI_Count stride,
                       struct datatype *old, struct datatype **made, bool is_large)
{
    TRY(check_natural("blocklength", length, MPI_ERR_ARG));
    struct maker maker = {.combiner = combiner, .is_large = is_large};
    enum argument_list list =
        combiner == MPI_COMBINER_VECTOR ? ARGUMENT_INTEGERS : ARGUMENT_ADDRESSES;
    maker_note(&maker, ARGUMENT_INTEGERS, count);
    maker_note(&maker, ARGUMENT_INTEGERS, length);
    maker_note(&maker, list, stride);
    maker_add(&maker, 0, count, in_bytes(stride, list, old), length, old);
    return maker_finish_from(&maker, old, made);
}

int mpi_type_vector(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                    struct datatype *oldtype, struct datatype **newtype, bool is_large)
{
    return make_vector(MPI_COMBINER_VECTOR, count, blocklength, stride, oldtype, newtype, is_large);
}

int mpi_type_create_hvector(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                            struct datatype *oldtype, struct datatype **newtype, bool is_large)
{
    return make_vector(MPI_COMBINER_HVECTOR, count, blocklength, stride, oldtype, newtype,
                       is_large);
}

/* The arguments of the five constructors that list blocks. */
struct listing {
    int combiner;
    MPI_Count count;
    struct numbers lengths;
    bool has_one_length;
    struct numbers displacements;
    enum argument_list displacement_list;
    struct datatype *old; /* If NULL, each block has its own. */
    const MPI_Datatype *types;
};

static int check_listing(const struct listing *listing)
{
    for (size_t i = 0; i < (size_t)(listing->has_one_length ? 1 : listing->count); i++) {
        TRY(check_natural("a block's length", number_at(listing->lengths, i), MPI_ERR_ARG));
        if (listing->types && !datatype_find(listing->types[i]))
            return fail(MPI_ERR_TYPE, "array_of_types[%zu] is not a datatype", i);
    }
    return MPI_SUCCESS;
}

static int make_listed(struct listing listing, struct datatype **made, bool is_large)
{
    TRY(check_listing(&listing));
    struct maker maker = {.combiner = listing.combiner, .is_large = is_large};
    maker_note(&maker, ARGUMENT_INTEGERS, listing.count);
    maker_note_all(&maker, ARGUMENT_INTEGERS, listing.lengths,
                   listing.has_one_length ? 1 : listing.count);
    maker_note_all(&maker, listing.displacement_list, listing.displacements, listing.count);
    for (size_t i = 0; i < (size_t)listing.count; i++) {
        struct datatype *type = listing.types ? datatype_find(listing.types[i]) : listing.old;
        MPI_Count displacement = number_at(listing.displacements, i);
        maker_add(&maker, in_bytes(displacement, listing.displacement_list, type), 1, 0,
                  number_at(listing.lengths, listing.has_one_length ? 0 : i), type);
        if (!listing.old)
            maker_note_type(&maker, type);
    }
    if (listing.old)
        return maker_finish_from(&maker, listing.old, made);
    maker_pad(&maker);
    return maker_finish(&maker, made);
}

int mpi_type_indexed(MPI_Count count, struct numbers array_of_blocklengths,
                     struct numbers array_of_displacements, struct datatype *oldtype,
                     struct datatype **newtype, bool is_large)
{
    return make_listed((struct listing){MPI_COMBINER_INDEXED, count, array_of_blocklengths, false,
                                        array_of_displacements, ARGUMENT_INTEGERS, oldtype, NULL},
                       newtype, is_large);
}

int mpi_type_create_hindexed(MPI_Count count, struct numbers array_of_blocklengths,
                             struct numbers array_of_displacements, struct datatype *oldtype,
                             struct datatype **newtype, bool is_large)
{
    return make_listed((struct listing){MPI_COMBINER_HINDEXED, count, array_of_blocklengths, false,
                                        array_of_displacements, ARGUMENT_ADDRESSES, oldtype, NULL},
                       newtype, is_large);
}

int mpi_type_create_indexed_block(MPI_Count count, MPI_Count blocklength,
                                  struct numbers array_of_displacements, struct datatype *oldtype,
                                  struct datatype **newtype, bool is_large)
{
    struct numbers length = {&blocklength, true};
    return make_listed((struct listing){MPI_COMBINER_INDEXED_BLOCK, count, length, true,
                                        array_of_displacements, ARGUMENT_INTEGERS, oldtype, NULL},
                       newtype, is_large);
}

int mpi_type_create_hindexed_block(MPI_Count count, MPI_Count blocklength,
                                   struct numbers array_of_displacements, struct datatype *oldtype,
                                   struct datatype **newtype, bool is_large)
{
    struct numbers length = {&blocklength, true};
    return make_listed((struct listing){MPI_COMBINER_HINDEXED_BLOCK, count, length, true,
                                        array_of_displacements, ARGUMENT_ADDRESSES, oldtype, NULL},
                       newtype, is_large);
}

int mpi_type_create_struct(MPI_Count count, struct numbers array_of_blocklengths,
                           struct numbers array_of_displacements,
                           const MPI_Datatype array_of_types[], struct datatype **newtype,
                           bool is_large)
{
    return make_listed((struct listing){MPI_COMBINER_STRUCT, count, array_of_blocklengths, false,
                                        array_of_displacements, ARGUMENT_ADDRESSES, NULL,
                                        array_of_types},
                       newtype, is_large);
}

int mpi_type_create_resized(struct datatype *oldtype, MPI_Count lb, MPI_Count extent,
                            struct datatype **newtype, bool is_large)
{
    struct maker maker = {.combiner = MPI_COMBINER_RESIZED, .is_large = is_large};
    maker_note(&maker, ARGUMENT_ADDRESSES, lb);
    maker_note(&maker, ARGUMENT_ADDRESSES, extent);
    maker_add(&maker, 0, 1, 0, 1, oldtype);
    maker_set_bounds(&maker, lb, extent);
    return maker_finish_from(&maker, oldtype, newtype);
}

int mpi_type_dup(struct datatype *oldtype, struct datatype **newtype)
{
    struct maker maker = {.combiner = MPI_COMBINER_DUP};
    struct datatype *type;
    maker_add(&maker, 0, 1, 0, 1, oldtype);
    TRY(maker_finish_from(&maker, oldtype, &type));
    type->committed = oldtype->committed;
    int code = attributes_copy(&type->object, &oldtype->object);
    if (code == MPI_SUCCESS)
        *newtype = type;
    else
        datatype_release(type);
    return code;
}
