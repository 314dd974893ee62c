/* Runs a job, and those that it spawns, from the start of its ranks until no process is left. */
#pragma once

#include "cli/plan.h"

/* A signal that the launcher received. */
struct job_signal {
    int number;
    int has_reached_ranks; /* The terminal sent it to the whole foreground group. */
};

/* Returns the job's exit status. `control` brings each struct job_signal; if it hangs up, the job
 * is killed at once. The caller has blocked SIGCHLD, and has no other thread or child. */
int job_run(struct plan *plan, int control);
