/* Where the MPI front end is in its life. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

enum library_stage {
    LIBRARY_UNSTARTED,
    LIBRARY_RUNNING,
    LIBRARY_FINALIZED
};

struct mpi_library {
    _Atomic enum library_stage stage;
    bool is_threaded; /* The program's threads may call at once. Constant after MPI_Init. */
};

extern INTERNAL struct mpi_library mpi_library;
