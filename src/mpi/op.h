/* Reduction operations, predefined and the program's own. */
#pragma once

#include "coll/reduction.h"
#include "mpi/datatype.h"

/* The loop of a predefined operation over an array of a predefined type, or NULL if the standard
 * does not allow the two together. MPI_REPLACE and MPI_NO_OP have none. */
const struct coll_reduction *op_kernel(int op, const struct datatype *element);

/* Combines packed `operands` into that range of a buffer's packed stream, with no atomicity. The
 * range holds whole elements, and the operation has a kernel for them. Nothing need be aligned. */
void op_accumulate(int op, const struct datatype *element, const struct layout *layout,
                   void *buffer, size_t first, size_t bytes, const void *operands);
