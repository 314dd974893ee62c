/* Sessions. */
#pragma once

#include "mpi/object.h"

struct session {
    struct object object;
    int thread_level;
};
