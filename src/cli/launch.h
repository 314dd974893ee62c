/* Runs a job as two processes that watch each other, so that nothing outlives either. */
#pragma once

#include "cli/spawn.h"

/* Returns the job's exit status, in both processes. Fills in what the ranks inherit. */
int launch(struct program *program);
