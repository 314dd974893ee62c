/* Reduction operations, predefined and the program's own. */
#pragma once

#include "coll/reduction.h"
#include "mpi/datatype.h"
#include "mpi/mpich_extras.h"

#include <mpi.h>

enum {
    OP_NUMBERS = 16
};

struct op {
    struct object object;
    uint8_t number; /* The end of a predefined operation's handle, or else 0. */
    bool commutes;

    /* The program's operation has one of these. */
    MPI_User_function *function;
    MPI_User_function_c *large_function;
    MPIX_User_function_x *function_with_state;

    struct callback_state state;
    MPII_Op_proxy_function *cxx_proxy; /* If set, it calls `function`. */
};

/* The loop of a predefined operation over an array of a predefined type, by their numbers. NULL if
 * the standard does not allow the two together. MPI_REPLACE and MPI_NO_OP have none. */
extern INTERNAL const struct coll_reduction *op_kernels[OP_NUMBERS][DATATYPE_NUMBERS];

/* After datatypes_start. */
void ops_start(void);
void op_kernels_start(void);

/* The same by a handle, which may be a bad one. */
const struct coll_reduction *op_kernel(int op, const struct datatype *element);

/* Combines packed `operands` into that range of a buffer's packed stream, with no atomicity. The
 * range holds whole elements, and the operation has a kernel for them. Nothing need be aligned. */
void op_accumulate(int op, const struct datatype *element, const struct layout *layout,
                   void *buffer, size_t first, size_t bytes, const void *operands);

/* Whether a reduction may use the two together. The operation may be NULL, for a bad handle. */
int op_check(const struct op *op, const struct datatype *type);

/* An operation on the packed stream of a type. It holds no references. */
struct packed_reduction {
    struct coll_reduction reduction;
    struct op *op;
    const struct datatype *type; /* Of one operand. */
};

/* The two have passed op_check. */
struct packed_reduction op_on_packed(struct op *op, const struct datatype *type);

void op_release(struct op *op);
