/* Derived datatypes: what each constructor selects, its bounds, how it is decoded, and packing.
 * Ranks: 1 2 */
#include "job.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define INTS(...) ((int[]){__VA_ARGS__})
#define ADDRESSES(...) ((MPI_Aint[]){__VA_ARGS__})
#define TYPES(...) ((MPI_Datatype[]){__VA_ARGS__})

enum {
    REACH = 512
};

/* origin[i] is i. */
static int numbers[2 * REACH];
static int *const origin = numbers + REACH;

static bool has_bounds(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent)
{
    MPI_Aint found[2];
    MPI_Type_get_extent(type, &found[0], &found[1]);
    return found[0] == lower && found[1] == extent;
}

/* Whether an item holds exactly these ints, in this order. Frees the type. */
static bool selects(MPI_Datatype type, const int *indexes, int count)
{
    int packed[REACH], position = 0, low = INT_MAX, high = INT_MIN, bytes;
    MPI_Aint true_lower, true_extent;
    MPI_Type_commit(&type);
    MPI_Type_size(type, &bytes);
    MPI_Type_get_true_extent(type, &true_lower, &true_extent);
    MPI_Pack(origin, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF);
    MPI_Type_free(&type);
    for (int i = 0; i < count; i++) {
        low = indexes[i] < low ? indexes[i] : low;
        high = indexes[i] > high ? indexes[i] : high;
    }
    return type == MPI_DATATYPE_NULL && bytes == 4 * count && position == bytes &&
           memcmp(packed, indexes, (size_t)bytes) == 0 &&
           (count == 0 || (true_lower == 4 * low && true_extent == 4 * (high + 1 - low)));
}

#define SELECTS(type, ...) selects(type, INTS(__VA_ARGS__), sizeof INTS(__VA_ARGS__) / sizeof(int))

/* Whether it decodes to these integers, these addresses, and `type_count` times MPI_INT. */
static bool decodes(MPI_Datatype type, int combiner, int int_count, const int *ints,
                    int address_count, const MPI_Aint *addresses, int type_count)
{
    int found[4], found_ints[32];
    MPI_Aint found_addresses[8];
    MPI_Datatype found_types[8];
    MPI_Type_get_envelope(type, &found[0], &found[1], &found[2], &found[3]);
    MPI_Type_get_contents(type, 32, 8, 8, found_ints, found_addresses, found_types);
    bool agree = !memcmp(found, INTS(int_count, address_count, type_count, combiner), sizeof found);
    for (int i = 0; i < int_count; i++)
        agree &= found_ints[i] == ints[i];
    for (int i = 0; i < address_count; i++)
        agree &= found_addresses[i] == addresses[i];
    for (int i = 0; i < type_count; i++)
        agree &= found_types[i] == MPI_INT;
    return agree;
}

static void regular_constructors(void)
{
    MPI_Datatype type, inner;
    MPI_Type_contiguous(3, MPI_INT, &type);
    CHECK(decodes(type, MPI_COMBINER_CONTIGUOUS, 1, INTS(3), 0, NULL, 1));
    CHECK(has_bounds(type, 0, 12) && SELECTS(type, 0, 1, 2));

    MPI_Type_vector(3, 2, -4, MPI_INT, &type);
    CHECK(decodes(type, MPI_COMBINER_VECTOR, 3, INTS(3, 2, -4), 0, NULL, 1));
    CHECK(has_bounds(type, -32, 40) && SELECTS(type, 0, 1, -4, -3, -8, -7));

    MPI_Type_create_hvector(2, 2, 12, MPI_INT, &type);
    CHECK(decodes(type, MPI_COMBINER_HVECTOR, 2, INTS(2, 2), 1, ADDRESSES(12), 1));
    CHECK(has_bounds(type, 0, 20) && SELECTS(type, 0, 1, 3, 4));

    MPI_Type_create_resized(MPI_INT, 4, -8, &inner);
    CHECK(decodes(inner, MPI_COMBINER_RESIZED, 0, NULL, 2, ADDRESSES(4, -8), 1));
    MPI_Type_contiguous(3, inner, &type);
    MPI_Type_free(&inner);
    CHECK(has_bounds(type, -12, 8) && SELECTS(type, 0, -2, -4));

    MPI_Type_dup(MPI_INT, &type);
    CHECK(decodes(type, MPI_COMBINER_DUP, 0, NULL, 0, NULL, 1) && SELECTS(type, 0));

    MPI_Type_vector(0, 3, 5, MPI_INT, &type);
    CHECK(has_bounds(type, 0, 0) && selects(type, origin, 0));
}

static void listing_constructors(void)
{
    MPI_Datatype type;
    MPI_Type_indexed(3, INTS(2, 0, 1), INTS(5, 99, 1), MPI_INT, &type);
    CHECK(decodes(type, MPI_COMBINER_INDEXED, 7, INTS(3, 2, 0, 1, 5, 99, 1), 0, NULL, 1));
    CHECK(has_bounds(type, 4, 24) && SELECTS(type, 5, 6, 1));

    MPI_Type_create_hindexed(2, INTS(1, 2), ADDRESSES(-8, 8), MPI_INT, &type);
    CHECK(decodes(type, MPI_COMBINER_HINDEXED, 3, INTS(2, 1, 2), 2, ADDRESSES(-8, 8), 1));
    CHECK(has_bounds(type, -8, 24) && SELECTS(type, -2, 2, 3));

    MPI_Type_create_indexed_block(2, 2, INTS(7, 3), MPI_INT, &type);
    CHECK(decodes(type, MPI_COMBINER_INDEXED_BLOCK, 4, INTS(2, 2, 7, 3), 0, NULL, 1));
    CHECK(has_bounds(type, 12, 24) && SELECTS(type, 7, 8, 3, 4));

    MPI_Type_create_hindexed_block(2, 1, ADDRESSES(4, 0), MPI_INT, &type);
    CHECK(decodes(type, MPI_COMBINER_HINDEXED_BLOCK, 2, INTS(2, 1), 2, ADDRESSES(4, 0), 1));
    CHECK(has_bounds(type, 0, 8) && SELECTS(type, 1, 0));

    MPI_Type_create_struct(2, INTS(1, 2), ADDRESSES(16, 4), TYPES(MPI_INT, MPI_INT), &type);
    CHECK(decodes(type, MPI_COMBINER_STRUCT, 3, INTS(2, 1, 2), 2, ADDRESSES(16, 4), 2));
    CHECK(has_bounds(type, 4, 16) && SELECTS(type, 4, 1, 2));

    MPI_Type_create_struct(2, INTS(1, 1), ADDRESSES(0, 8), TYPES(MPI_DOUBLE, MPI_CHAR), &type);
    CHECK(has_bounds(type, 0, 16));
    MPI_Type_free(&type);

#ifdef MPI_LB
    /* The standard's own example of markers, which outlast nesting. */
    MPI_Datatype marked;
    MPI_Type_create_struct(3, INTS(1, 1, 1), ADDRESSES(-3, 0, 6), TYPES(MPI_LB, MPI_INT, MPI_UB),
                           &marked);
    MPI_Type_create_struct(2, INTS(2, 1), ADDRESSES(0, 40), TYPES(marked, MPI_INT), &type);
    CHECK(has_bounds(marked, -3, 9) && has_bounds(type, -3, 18));
    MPI_Type_free(&marked);
    MPI_Type_free(&type);
#endif
}

static void subarrays(void)
{
    MPI_Datatype type;
    MPI_Type_create_subarray(2, INTS(4, 5), INTS(2, 2), INTS(1, 3), MPI_ORDER_C, MPI_INT, &type);
    CHECK(decodes(type, MPI_COMBINER_SUBARRAY, 8, INTS(2, 4, 5, 2, 2, 1, 3, MPI_ORDER_C), 0, NULL,
                  1));
    CHECK(has_bounds(type, 0, 80) && SELECTS(type, 8, 9, 13, 14));
    MPI_Type_create_subarray(2, INTS(4, 5), INTS(2, 2), INTS(1, 3), MPI_ORDER_FORTRAN, MPI_INT,
                             &type);
    CHECK(has_bounds(type, 0, 80) && SELECTS(type, 13, 14, 17, 18));
}

/* An 11 by 7 array on a 2 by 3 grid, which numbers its ranks by rows in either order. */
static void distributed_array(int place, int order, int row_block, int column_block)
{
    int rows = row_block ? row_block : 6;
    int columns = column_block ? column_block : 1;
    int indexes[77], count = 0;
    for (int i = 0; i < 77; i++) {
        int row = order == MPI_ORDER_C ? i / 7 : i % 11;
        int column = order == MPI_ORDER_C ? i % 7 : i / 11;
        if (row / rows % 2 * 3 + column / columns % 3 == place)
            indexes[count++] = i;
    }
    MPI_Datatype type;
    MPI_Type_create_darray(6, place, 2, INTS(11, 7),
                           INTS(MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC),
                           INTS(row_block ? row_block : MPI_DISTRIBUTE_DFLT_DARG,
                                column_block ? column_block : MPI_DISTRIBUTE_DFLT_DARG),
                           INTS(2, 3), order, MPI_INT, &type);
    CHECK(has_bounds(type, 0, 4 * 77) && selects(type, indexes, count));
}

static void decoding_outlives_the_handle(void)
{
    MPI_Datatype inner, outer;
    int count;
    MPI_Type_vector(2, 1, 2, MPI_INT, &inner);
    MPI_Type_contiguous(2, inner, &outer);
    MPI_Type_free(&inner);
    MPI_Type_get_contents(outer, 1, 0, 1, &count, NULL, &inner);
    CHECK(SELECTS(outer, 0, 2, 3, 5) && SELECTS(inner, 0, 2));
}

static void elements_of_a_partial_message(void)
{
    MPI_Datatype type;
    MPI_Status status;
    char room[64];
    int count;
    MPI_Type_create_struct(2, INTS(2, 1), ADDRESSES(0, 16), TYPES(MPI_INT, MPI_SHORT_INT), &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(origin, 24, MPI_BYTE, 0, 0, room, 2, type, 0, 0, MPI_COMM_SELF, &status);
    MPI_Get_elements(&status, type, &count);
    CHECK(count == 7);
    MPI_Get_elements(&status, MPI_LONG_DOUBLE, &count);
    CHECK(count == MPI_UNDEFINED);
    MPI_Status_set_elements(&status, type, 11);
    MPI_Get_count(&status, MPI_BYTE, &count);
    CHECK(count == 2 * 14 + 10);
    MPI_Type_free(&type);
}

static void absolute_addresses(void)
{
    static double far = 2.5;
    short near = 7;
    char packed[16];
    int position = 0;
    MPI_Aint places[2];
    MPI_Datatype type;
    MPI_Get_address(&near, &places[0]);
    MPI_Get_address(&far, &places[1]);
    MPI_Type_create_struct(2, INTS(1, 1), places, TYPES(MPI_SHORT, MPI_DOUBLE), &type);
    MPI_Type_commit(&type);
    MPI_Pack(MPI_BOTTOM, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF);
    far = near = 0;
    position = 0;
    if (me == 0)
        MPI_Unpack(packed, sizeof packed, &position, MPI_BOTTOM, 1, type, MPI_COMM_SELF);
    MPI_Bcast(MPI_BOTTOM, 1, type, 0, WORLD);
    CHECK(near == 7 && far == 2.5);
    MPI_Type_free(&type);
}

static void sizes_past_an_int(void)
{
    MPI_Datatype row, plane;
    MPI_Count bytes, lower, extent, counts[4], large[3];
    int narrow, combiner;
    MPI_Type_vector(1 << 20, 1, 2, MPI_INT, &row);
    MPI_Type_vector_c((MPI_Count)1 << 32, 1, 2, row, &plane);
    MPI_Type_size(plane, &narrow);
    MPI_Type_size_x(plane, &bytes);
    MPI_Type_get_true_extent_x(plane, &lower, &extent);
    CHECK(narrow == MPI_UNDEFINED && bytes == (MPI_Count)1 << 54);
    CHECK(lower == 0 && extent == ((8L << 20) - 4) * ((2L << 32) - 1));
    MPI_Type_free(&row);

    MPI_Type_get_envelope_c(plane, &counts[0], &counts[1], &counts[2], &counts[3], &combiner);
    CHECK(counts[0] == 0 && counts[1] == 0 && counts[2] == 3 && counts[3] == 1);
    MPI_Type_get_contents_c(plane, 0, 0, 3, 1, NULL, NULL, large, &row);
    CHECK(combiner == MPI_COMBINER_VECTOR && large[0] == (MPI_Count)1 << 32 && large[2] == 2);
    MPI_Type_free(&row);
    MPI_Type_free(&plane);
}

static void fortran_types(void)
{
    MPI_Datatype type, again;
    int bytes;
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 2, &type);
    CHECK(type == MPI_REAL2);
    MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 2, &type);
    CHECK(type == MPI_INTEGER2);
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &again);
    MPI_Type_size(type, &bytes);
    CHECK(type == again && bytes == 8);
    CHECK(decodes(type, MPI_COMBINER_F90_REAL, 2, INTS(10, MPI_UNDEFINED), 0, NULL, 0));
    double sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, type, MPI_SUM, WORLD);
    CHECK(sum == ranks);
    MPI_Type_create_f90_integer(5, &type);
    MPI_Type_size(type, &bytes);
    CHECK(bytes == 4);
}

static void external32(void)
{
    struct record {
        long number;
        float _Complex pair;
        long double wide;
        unsigned short small;
    } record = {-2, 1.0F, -1.5L, 0x0102}, back = {0};
    static const unsigned char expected[30] = {
        0xff, 0xff, 0xff, 0xfe, 0x3f, 0x80, [12] = 0xbf, 0xff, 0x80, [28] = 1, 2};
    unsigned char packed[sizeof expected];
    MPI_Datatype type;
    MPI_Aint bytes, position = 0;
    MPI_Type_create_struct(4, INTS(1, 1, 1, 1),
                           ADDRESSES(0, offsetof(struct record, pair),
                                     offsetof(struct record, wide), offsetof(struct record, small)),
                           TYPES(MPI_LONG, MPI_C_COMPLEX, MPI_LONG_DOUBLE, MPI_UNSIGNED_SHORT),
                           &type);
    MPI_Type_commit(&type);
    MPI_Pack_external_size("external32", 1, type, &bytes);
    MPI_Pack_external("external32", &record, 1, type, packed, sizeof packed, &position);
    CHECK(bytes == sizeof expected && position == bytes);
    CHECK(memcmp(packed, expected, sizeof expected) == 0);
    position = 0;
    MPI_Unpack_external("external32", packed, sizeof packed, &position, &back, 1, type);
    CHECK(back.number == -2 && back.pair == 1.0F && back.wide == -1.5L && back.small == 0x0102);
    MPI_Type_free(&type);
}

static void bad_arguments_are_refused(void)
{
    MPI_Datatype type = MPI_INT;
    MPI_Aint offset = 0;
    int position = 0;
    char room[8];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_FAILS(MPI_ERR_TYPE, MPI_Type_free(&type));
    CHECK_FAILS(MPI_ERR_TYPE, MPI_Type_get_contents(MPI_INT, 0, 0, 0, NULL, NULL, NULL));
    CHECK_FAILS(MPI_ERR_COUNT, MPI_Type_contiguous(-1, MPI_INT, &type));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Type_contiguous_c(INT64_MAX / 2, MPI_INT, &type));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Type_indexed(1, INTS(-1), INTS(0), MPI_INT, &type));
    CHECK_FAILS(MPI_ERR_TYPE,
                MPI_Type_create_struct(1, INTS(1), ADDRESSES(0), TYPES(MPI_DATATYPE_NULL), &type));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Type_create_subarray(1, INTS(4), INTS(2), INTS(3), MPI_ORDER_C,
                                                      MPI_INT, &type));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Type_create_darray(2, 0, 1, INTS(9), INTS(MPI_DISTRIBUTE_BLOCK),
                                                    INTS(4), INTS(2), MPI_ORDER_C, MPI_INT, &type));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type));
    CHECK_FAILS(MPI_ERR_TRUNCATE, MPI_Pack(origin, 3, MPI_INT, room, 8, &position, MPI_COMM_SELF));
    CHECK_FAILS(MPI_ERR_TRUNCATE,
                MPI_Unpack(room, 8, &position, origin, 3, MPI_INT, MPI_COMM_SELF));
    CHECK_FAILS(MPI_ERR_UNSUPPORTED_DATAREP,
                MPI_Pack_external("other", origin, 1, MPI_INT, room, 8, &offset));
    CHECK(position == 0 && offset == 0);
}

int main(void)
{
    start();
    for (int i = -REACH; i < REACH; i++)
        origin[i] = i;
    regular_constructors();
    listing_constructors();
    subarrays();
    for (int place = 0; place < 6; place++) {
        for (int block = 0; block < 5; block++) {
            distributed_array(place, MPI_ORDER_C, block ? 3 + 3 * block : 0, block);
            distributed_array(place, MPI_ORDER_FORTRAN, 0, block);
        }
    }
    decoding_outlives_the_handle();
    elements_of_a_partial_message();
    absolute_addresses();
    sizes_past_an_int();
    fortran_types();
    external32();
    bad_arguments_are_refused();
    return finish();
}
