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
    _Atomic enum library_stage stage; /* Running while MPI_Init or any session holds it open. */
    bool is_threaded; /* The program's threads may call at once. Once set, it stays. */
};

extern INTERNAL struct mpi_library mpi_library;

/* Holds the library open for a session, and returns the thread level that is granted. The first
 * opening in a process, by a session or by MPI_Init, is collective over the job. */
int library_open_session(int thread_level);
void library_close_session(void);
