/* Which loop serves each predefined operation on each predefined type. Those for Fortran's rarer
 * types are here, since no other front end has them. */
#include "mpi/datatype_predefined.h"
#include "mpi/op.h"

const struct coll_reduction *op_kernels[OP_NUMBERS][DATATYPE_NUMBERS];

#define CLASS(name) (1U << VALUE_##name)
#define INTEGERS (CLASS(SIGNED) | CLASS(UNSIGNED))
#define TRUTHS (INTEGERS | CLASS(LOGICAL))
#define NUMBERS (INTEGERS | CLASS(REAL) | CLASS(EXTENDED))

/* Coll itself has no loop for an operator on the wrong shape of value. */
static const struct {
    MPI_Op handle;
    enum coll_operator operation;
    unsigned classes;
} operations[] = {
    {MPI_MAX, COLL_MAX, NUMBERS},
    {MPI_MIN, COLL_MIN, NUMBERS},
    {MPI_SUM, COLL_SUM, NUMBERS},
    {MPI_PROD, COLL_PRODUCT, NUMBERS},
    {MPI_LAND, COLL_LOGICAL_AND, TRUTHS},
    {MPI_LOR, COLL_LOGICAL_OR, TRUTHS},
    {MPI_LXOR, COLL_LOGICAL_XOR, TRUTHS},
    {MPI_BAND, COLL_BIT_AND, INTEGERS | CLASS(BYTE)},
    {MPI_BOR, COLL_BIT_OR, INTEGERS | CLASS(BYTE)},
    {MPI_BXOR, COLL_BIT_XOR, INTEGERS | CLASS(BYTE)},
    {MPI_MINLOC, COLL_MIN_LOCATION, NUMBERS},
    {MPI_MAXLOC, COLL_MAX_LOCATION, NUMBERS},
};

#define TWO(name, type)                                                                            \
    typedef struct {                                                                               \
        type first;                                                                                \
        type second;                                                                               \
    } name;
TWO(two_floats, float)
TWO(two_doubles, double)
TWO(two_quads, quad)

#define LOCATION(a_wins) ((a_wins) || (a.first == b.first && a.second < b.second) ? a : b)

/* Rows of X(operator, classes, shape, C type, the result from `a` and `b`). */
#define REAL_OPERATIONS(X, type, two)                                                              \
    X(COLL_SUM, CLASS(REAL), SINGLE, type, a + b)                                                  \
    X(COLL_PRODUCT, CLASS(REAL), SINGLE, type, (a * b))                                            \
    X(COLL_MIN, CLASS(REAL), SINGLE, type, a < b ? a : b)                                          \
    X(COLL_MAX, CLASS(REAL), SINGLE, type, a > b ? a : b)                                          \
    X(COLL_SUM, CLASS(REAL), COMPLEX, two, ((two){a.first + b.first, a.second + b.second}))        \
    X(COLL_PRODUCT, CLASS(REAL), COMPLEX, two,                                                     \
      ((two){a.first * b.first - a.second * b.second, a.first * b.second + a.second * b.first}))

#ifdef __FLT16_MAX__
typedef _Float16 half;
TWO(two_halves, half)
#define HALF_OPERATIONS(X) REAL_OPERATIONS(X, half, two_halves)
#else
#define HALF_OPERATIONS(X)
#endif

/* Unsigned, so that sums and products wrap. C programs often hold one in two words. */
typedef unsigned __int128 huge __attribute__((aligned(sizeof(uint64_t))));

#define RARE_OPERATIONS(X)                                                                         \
    HALF_OPERATIONS(X)                                                                             \
    REAL_OPERATIONS(X, quad, two_quads)                                                            \
    X(COLL_SUM, INTEGERS, SINGLE, huge, a + b)                                                     \
    X(COLL_PRODUCT, INTEGERS, SINGLE, huge, (a * b))                                               \
    X(COLL_MIN, INTEGERS, SINGLE, huge, (__int128)a < (__int128)b ? a : b)                         \
    X(COLL_MAX, INTEGERS, SINGLE, huge, (__int128)a > (__int128)b ? a : b)                         \
    X(COLL_BIT_AND, INTEGERS, SINGLE, huge, (a & b))                                               \
    X(COLL_BIT_OR, INTEGERS, SINGLE, huge, a | b)                                                  \
    X(COLL_BIT_XOR, INTEGERS, SINGLE, huge, a ^ b)                                                 \
    X(COLL_LOGICAL_AND, TRUTHS, SINGLE, huge, (a && b))                                            \
    X(COLL_LOGICAL_OR, TRUTHS, SINGLE, huge, a || b)                                               \
    X(COLL_LOGICAL_XOR, TRUTHS, SINGLE, huge, !a != !b)                                            \
    X(COLL_MIN_LOCATION, CLASS(REAL), TWICE, two_floats, LOCATION(a.first < b.first))              \
    X(COLL_MAX_LOCATION, CLASS(REAL), TWICE, two_floats, LOCATION(a.first > b.first))              \
    X(COLL_MIN_LOCATION, CLASS(REAL), TWICE, two_doubles, LOCATION(a.first < b.first))             \
    X(COLL_MAX_LOCATION, CLASS(REAL), TWICE, two_doubles, LOCATION(a.first > b.first))

#define LOOP(operation, classes, shape, type, value)                                               \
    static void operation##_##type(const struct coll_reduction *self, void *result,                \
                                   const void *left, const void *right, size_t count)              \
    {                                                                                              \
        (void)self;                                                                                \
        for (size_t i = 0; i < count; i++) {                                                       \
            type a = ((const type *)left)[i];                                                      \
            type b = ((const type *)right)[i];                                                     \
            ((type *)result)[i] = value;                                                           \
        }                                                                                          \
    }
RARE_OPERATIONS(LOOP)

#define ROW(operation, classes, shape, type, value)                                                \
    {operation,                                                                                    \
     classes,                                                                                      \
     VALUE_##shape,                                                                                \
     {operation##_##type, sizeof(type), COLL_TYPES, COLL_OPERATORS, true, false, false}},

static const struct {
    enum coll_operator operation;
    unsigned classes;
    enum value_shape shape;
    struct coll_reduction reduction;
} rare_kernels[] = {RARE_OPERATIONS(ROW)};

/* COLL_TYPES if coll has none. */
static enum coll_type coll_type_of(struct value_kind kind)
{
    static const enum coll_type reals[][3] = {
        [VALUE_SINGLE] = {COLL_FLOAT, COLL_DOUBLE, COLL_LONG_DOUBLE},
        [VALUE_COMPLEX] = {COLL_FLOAT_COMPLEX, COLL_DOUBLE_COMPLEX, COLL_LONG_DOUBLE_COMPLEX},
        [VALUE_WITH_INDEX] = {COLL_FLOAT_AND_INDEX, COLL_DOUBLE_AND_INDEX,
                              COLL_LONG_DOUBLE_AND_INDEX},
        [VALUE_TWICE] = {COLL_TYPES, COLL_TYPES, COLL_TYPES}};
    int doublings = __builtin_ctzl(kind.bytes);
    if (kind.class == VALUE_EXTENDED)
        return reals[kind.shape][2];
    if (kind.bytes > sizeof(uint64_t) || (kind.class == VALUE_REAL && kind.bytes < sizeof(float)))
        return COLL_TYPES;
    if (kind.class == VALUE_REAL)
        return reals[kind.shape][kind.bytes == sizeof(double)];
    if (kind.shape == VALUE_WITH_INDEX)
        return COLL_INT16_AND_INDEX + doublings - 1;
    return (kind.class == VALUE_SIGNED ? COLL_INT8 : COLL_UINT8) + doublings;
}

static const struct coll_reduction *find_kernel(enum coll_operator operation, size_t number)
{
    struct value_kind kind = datatype_values[number];
    enum coll_type type = coll_type_of(kind);
    for (size_t i = 0; i < COUNT_OF(rare_kernels) && type == COLL_TYPES; i++)
        if (rare_kernels[i].operation == operation && rare_kernels[i].shape == kind.shape &&
            rare_kernels[i].classes & 1U << kind.class &&
            rare_kernels[i].reduction.element_bytes == datatype_builtins[number].size)
            return &rare_kernels[i].reduction;
    return coll_reduction(operation, type);
}

void op_kernels_start(void)
{
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        for (size_t number = 0; number < DATATYPE_NUMBERS; number++)
            if (operations[i].classes & 1U << datatype_values[number].class)
                op_kernels[operations[i].handle % OP_NUMBERS][number] =
                    find_kernel(operations[i].operation, number);
}
