/* What kind of value each predefined datatype holds. */
#pragma once

#include "mpi/datatype.h"

#include <float.h>

/* IEEE 754's 128-bit format, which is Fortran's REAL*16 and external32's long double. */
#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif

enum value_class {
    VALUE_OPAQUE,
    VALUE_BYTE,
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_LOGICAL,
    VALUE_REAL,     /* In one of IEEE 754's interchange formats. */
    VALUE_EXTENDED, /* C's long double. */
};

enum value_shape {
    VALUE_SINGLE,
    VALUE_COMPLEX,    /* Two values. */
    VALUE_WITH_INDEX, /* A value and an int. */
    VALUE_TWICE,      /* A value, and an index of the same type. */
};

struct value_kind {
    enum value_class class;
    enum value_shape shape;
    size_t bytes; /* Of one value. */
};

/* By a type's number. */
extern INTERNAL struct value_kind datatype_values[DATATYPE_NUMBERS];
