/* Each predefined operation on each type that the standard allows it.
 * Ranks: 1 4 */
#include "job.h"

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    COUNT = 5
};

/* Small, so that no product overflows, and of both signs. */
static int operand(int from, int index)
{
    return from < 3 ? (from * 7 + index * 3) % 5 - 2 : 1;
}

/* `make` turns the int `x` into an operand, and `combine` gives the result of `a` and `b`. */
#define TRY(type, handle, op, make, combine)                                                       \
    do {                                                                                           \
        type mine[COUNT], all[COUNT];                                                              \
        for (int i = 0; i < COUNT; i++) {                                                          \
            int x = operand(me, i);                                                                \
            mine[i] = (type)(make);                                                                \
        }                                                                                          \
        MPI_Allreduce(mine, all, COUNT, handle, op, WORLD);                                        \
        for (int i = 0; i < COUNT; i++) {                                                          \
            type a = 0;                                                                            \
            for (int from = 0; from < ranks; from++) {                                             \
                int x = operand(from, i);                                                          \
                type b = (type)(make);                                                             \
                a = from == 0 ? b : (type)(combine);                                               \
            }                                                                                      \
            CHECK(all[i] == a);                                                                    \
        }                                                                                          \
    } while (0)

#define ARITHMETIC(type, handle, make)                                                             \
    TRY(type, handle, MPI_SUM, make, a + b);                                                       \
    TRY(type, handle, MPI_PROD, make, (type)1 * 1UL * a * b)
#define REAL(type, handle)                                                                         \
    ARITHMETIC(type, handle, x);                                                                   \
    TRY(type, handle, MPI_MIN, x, a < b ? a : b);                                                  \
    TRY(type, handle, MPI_MAX, x, a > b ? a : b)
#define LOGICAL(type, handle)                                                                      \
    TRY(type, handle, MPI_LAND, x, (a && b));                                                      \
    TRY(type, handle, MPI_LOR, x, a || b);                                                         \
    TRY(type, handle, MPI_LXOR, x, !a != !b)
#define BITWISE(type, handle)                                                                      \
    TRY(type, handle, MPI_BAND, x, (a & b));                                                       \
    TRY(type, handle, MPI_BOR, x, a | b);                                                          \
    TRY(type, handle, MPI_BXOR, x, a ^ b)

/* Types of the same size and sign are tried by one function. */
#define INTEGERS(type)                                                                             \
    static void try_##type(const MPI_Datatype *handles, bool is_c)                                 \
    {                                                                                              \
        for (; *handles != MPI_DATATYPE_NULL; handles++) {                                         \
            REAL(type, *handles);                                                                  \
            BITWISE(type, *handles);                                                               \
            if (is_c) {                                                                            \
                LOGICAL(type, *handles);                                                           \
            }                                                                                      \
        }                                                                                          \
    }
INTEGERS(char)
INTEGERS(int8_t)
INTEGERS(int16_t)
INTEGERS(int32_t)
INTEGERS(int64_t)
INTEGERS(uint8_t)
INTEGERS(uint16_t)
INTEGERS(uint32_t)
INTEGERS(uint64_t)

#define LIST(...) ((MPI_Datatype[]){__VA_ARGS__, MPI_DATATYPE_NULL})

static void integers(void)
{
    try_int8_t(LIST(MPI_SIGNED_CHAR, MPI_INT8_T), true);
    try_char(LIST(MPI_CHAR), true);
    try_int16_t(LIST(MPI_SHORT, MPI_INT16_T), true);
    try_int32_t(LIST(MPI_INT, MPI_INT32_T), true);
    try_int64_t(LIST(MPI_LONG, MPI_LONG_LONG, MPI_INT64_T), true);
    try_uint8_t(LIST(MPI_UNSIGNED_CHAR, MPI_UINT8_T), true);
    try_uint16_t(LIST(MPI_UNSIGNED_SHORT, MPI_UINT16_T), true);
    try_uint32_t(LIST(MPI_UNSIGNED, MPI_UINT32_T), true);
    try_uint64_t(LIST(MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T), true);
    try_int8_t(LIST(MPI_INTEGER1), false);
    try_int16_t(LIST(MPI_INTEGER2), false);
    try_int32_t(LIST(MPI_INTEGER, MPI_INTEGER4), false);
    try_int64_t(LIST(MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT), false);
}

static void other_scalars(void)
{
    REAL(float, MPI_FLOAT);
    REAL(float, MPI_REAL);
    REAL(double, MPI_DOUBLE);
    REAL(double, MPI_DOUBLE_PRECISION);
    REAL(long double, MPI_LONG_DOUBLE);
#ifdef __SIZEOF_FLOAT128__
    REAL(__float128, MPI_REAL16);
#endif
    ARITHMETIC(float complex, MPI_C_FLOAT_COMPLEX, x + I);
    ARITHMETIC(double complex, MPI_DOUBLE_COMPLEX, x + I);
    ARITHMETIC(long double complex, MPI_C_LONG_DOUBLE_COMPLEX, x + I);
    LOGICAL(bool, MPI_C_BOOL);
    LOGICAL(int, MPI_LOGICAL);
    BITWISE(uint8_t, MPI_BYTE);
}

/* Every third rank has the same value, so ties are broken. */
#define LOCATE(value_type, index_type, handle)                                                     \
    do {                                                                                           \
        struct {                                                                                   \
            value_type value;                                                                      \
            index_type index;                                                                      \
        } mine[COUNT], least[COUNT], most[COUNT];                                                  \
        for (int i = 0; i < COUNT; i++) {                                                          \
            mine[i].value = (value_type)(i - me % 3);                                              \
            mine[i].index = (index_type)(me - 1);                                                  \
        }                                                                                          \
        MPI_Allreduce(mine, least, COUNT, handle, MPI_MINLOC, WORLD);                              \
        MPI_Allreduce(mine, most, COUNT, handle, MPI_MAXLOC, WORLD);                               \
        int last = ranks > 2 ? 2 : ranks - 1;                                                      \
        for (int i = 0; i < COUNT; i++) {                                                          \
            CHECK((int)least[i].value == i - last && (int)least[i].index == last - 1);             \
            CHECK((int)most[i].value == i && most[i].index == -1);                                 \
        }                                                                                          \
    } while (0)

static void pairs(void)
{
    LOCATE(short, int, MPI_SHORT_INT);
    LOCATE(int, int, MPI_2INT);
    LOCATE(int, int, MPI_2INTEGER);
    LOCATE(long, int, MPI_LONG_INT);
    LOCATE(float, int, MPI_FLOAT_INT);
    LOCATE(double, int, MPI_DOUBLE_INT);
    LOCATE(long double, int, MPI_LONG_DOUBLE_INT);
    LOCATE(float, float, MPI_2REAL);
    LOCATE(double, double, MPI_2DOUBLE_PRECISION);
}

static void subtract(void *lower, void *upper, int *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_INT);
    for (int i = 0; i < *count; i++)
        ((int *)upper)[i] = ((int *)lower)[i] - ((int *)upper)[i];
}

static void local_reductions(void)
{
    int lower[] = {10, 20}, upper[] = {1, 2}, commutes;
    MPI_Op op;
    MPI_Op_create(subtract, false, &op);
    MPI_Reduce_local(lower, upper, 2, MPI_INT, op);
    MPI_Reduce_local(lower, upper, 1, MPI_INT, MPI_SUM);
    CHECK(upper[0] == 19 && upper[1] == 18);
    MPI_Op_commutative(op, &commutes);
    CHECK(!commutes);
    MPI_Op_commutative(MPI_MAX, &commutes);
    CHECK(commutes);
    MPI_Op_free(&op);
    CHECK(op == MPI_OP_NULL);
}

/* The standard does not require this, but the meaning is plain. */
static void predefined_operations_on_derived_types(void)
{
    struct {
        double value;
        int index;
    } best[3] = {{me, me}, {-5, -5}, {-me, me}};
    int sums[3] = {1, -5, 2};
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Allreduce(MPI_IN_PLACE, sums, 1, type, MPI_SUM, WORLD);
    CHECK(sums[0] == ranks && sums[1] == -5 && sums[2] == 2 * ranks);
    MPI_Type_free(&type);

    MPI_Type_vector(2, 1, 2, MPI_DOUBLE_INT, &type);
    MPI_Type_commit(&type);
    MPI_Allreduce(MPI_IN_PLACE, best, 1, type, MPI_MAXLOC, WORLD);
    CHECK(best[0].index == ranks - 1 && best[1].index == -5 && best[2].index == 0);
    MPI_Type_free(&type);
}

int main(void)
{
    start();
    integers();
    other_scalars();
    pairs();
    local_reductions();
    predefined_operations_on_derived_types();
    return finish();
}
