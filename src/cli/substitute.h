/* Makes the programs that this process starts load Sinew where they ask for MPICH. */
#pragma once

#include "base/error.h"

/* Sets the environment for that, or with `wanted` false undoes what an outer launcher set. */
bool substitute_mpi(bool wanted, struct error *error);
