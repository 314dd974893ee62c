/* What the OpenSHMEM benchmarks add to the harness. */
#pragma once

#include "../harness.h"

#include <shmem.h>

/* Collective: zeroed memory, ready on all ranks on return. */
void *allocate_symmetric(size_t bytes);
