/* Element types, and the operations that combine two arrays of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum coll_type {
    COLL_INT8,
    COLL_INT16,
    COLL_INT32,
    COLL_INT64,
    COLL_UINT8,
    COLL_UINT16,
    COLL_UINT32,
    COLL_UINT64,
    COLL_FLOAT,
    COLL_DOUBLE,
    COLL_LONG_DOUBLE,
    COLL_FLOAT_COMPLEX,
    COLL_DOUBLE_COMPLEX,
    COLL_LONG_DOUBLE_COMPLEX,
    /* A struct of a value and an int, for COLL_MIN_LOCATION and COLL_MAX_LOCATION. */
    COLL_INT16_AND_INDEX,
    COLL_INT32_AND_INDEX,
    COLL_INT64_AND_INDEX,
    COLL_FLOAT_AND_INDEX,
    COLL_DOUBLE_AND_INDEX,
    COLL_LONG_DOUBLE_AND_INDEX,
    COLL_TYPES
};

/* The coll_type of an arithmetic C type, as a constant. */
#define COLL_TYPE_OF(type)                                                                         \
    _Generic((type)0, float                                                                        \
             : COLL_FLOAT, double                                                                  \
             : COLL_DOUBLE, long double                                                            \
             : COLL_LONG_DOUBLE, float _Complex                                                    \
             : COLL_FLOAT_COMPLEX, double _Complex                                                 \
             : COLL_DOUBLE_COMPLEX, long double _Complex                                           \
             : COLL_LONG_DOUBLE_COMPLEX, default                                                   \
             : (enum coll_type)(((type)-1 == -1.0L ? COLL_INT8 : COLL_UINT8) +                     \
                                __builtin_ctz(sizeof(type))))

enum coll_operator {
    COLL_SUM,     /* Integers (which wrap), reals and complex numbers. */
    COLL_PRODUCT, /* The same. */
    COLL_MIN,     /* Integers and reals. -0 is below +0; any NaN gives the default quiet NaN. */
    COLL_MAX,
    COLL_BIT_AND, /* Integers, as are the five that follow. */
    COLL_BIT_OR,
    COLL_BIT_XOR,
    COLL_LOGICAL_AND,
    COLL_LOGICAL_OR,
    COLL_LOGICAL_XOR,
    COLL_MIN_LOCATION, /* Pairs. Of equal values, the lower index wins. */
    COLL_MAX_LOCATION,
    COLL_OPERATORS
};

/* An associative operation. A front end fills one in for an operation of the program's, with the
 * type COLL_TYPES and the operator COLL_OPERATORS, inside a struct that holds what `apply` needs.
 */
struct coll_reduction {
    /* result[i] = left[i] OP right[i], where `left` stands for the lower members. `result` may be
     * the same as either operand; otherwise none overlap. */
    void (*apply)(const struct coll_reduction *self, void *result, const void *left,
                  const void *right, size_t count);
    size_t element_bytes;
    enum coll_type type;
    enum coll_operator operation;
    bool commutes;             /* If not, operands are combined in the order of their members. */
    bool exact;                /* No grouping of the operands changes the result. */
    bool needs_program_thread; /* The progress thread must not apply it. */
};

/* A built-in operation, or NULL if the operator does not apply to the type. */
const struct coll_reduction *coll_reduction(enum coll_operator operation, enum coll_type type);

enum coll_instructions {
    COLL_BASELINE,
    COLL_AVX2,
    COLL_AVX512
};

/* The same, from one instruction set; NULL also if this CPU or that set has no such loop. */
const struct coll_reduction *coll_reduction_using(enum coll_instructions instructions,
                                                  enum coll_operator operation,
                                                  enum coll_type type);
