#include "mpi/fortran/scratch.h"

#include "base/compiler.h"
#include "mpi/mpich_extras.h"

#include <stdlib.h>

struct scratch {
    struct scratch *next;
    max_align_t bytes[];
};

void *scratch_take(struct scratch **list, size_t bytes)
{
    struct scratch *block = MPII_Allocate(sizeof *block + bytes);
    block->next = *list;
    *list = block;
    return block->bytes;
}

void scratch_free(struct scratch *list)
{
    for (struct scratch *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

MPI_Aint *scratch_widen(struct scratch **list, const int *numbers, int count)
{
    MPI_Aint *wide = scratch_take(list, (size_t)MAX(count, 0) * sizeof *wide);
    for (int i = 0; i < count; i++)
        wide[i] = numbers[i];
    return wide;
}
