/* Runs a job as two processes that watch each other, so that nothing outlives either. */
#pragma once

#include "cli/plan.h"

/* Returns the job's exit status, in both processes. Fills in what the ranks inherit. The second
 * process runs `keep`, which is like job_run. */
int launch(struct plan *plan, int (*keep)(struct plan *plan, int control));
