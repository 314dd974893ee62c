/* How gfortran, since version 8, passes an array of any type and rank. */
#pragma once

#include <stddef.h>

enum {
    DESCRIPTOR_MAX_RANK = 15
};

struct descriptor {
    char *first;
    size_t offset;
    size_t element_bytes;
    int version;
    signed char rank;
    signed char type;
    short attribute;
    ptrdiff_t span; /* The unit of strides, in bytes. */
    struct {
        ptrdiff_t stride;
        ptrdiff_t lower_bound;
        ptrdiff_t upper_bound;
    } dimensions[];
};
