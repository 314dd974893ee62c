/* Memory that lasts for one call. */
#pragma once

#include <mpi.h>
#include <stddef.h>

struct scratch;

/* Zeroed memory, added to a list that starts as NULL. */
void *scratch_take(struct scratch **list, size_t bytes);
void scratch_free(struct scratch *list);

MPI_Aint *scratch_widen(struct scratch **list, const int *numbers, int count);
