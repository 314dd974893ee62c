/* The keeper's state, private to job.c, which judges what happens, and remote.c, which learns what
 * happens on other hosts. */
#pragma once

#include "cli/world.h"

#include <stdint.h>

/* A job only moves down this list, by an event or when its deadline passes. */
enum phase {
    PHASE_RUNNING,
    PHASE_GRACE,
    PHASE_SIGNALLED,
    PHASE_OVER,
};

/* A rank's absence is often noticed before the reason for it, which then takes its place. */
enum certainty {
    UNDECIDED,
    SYMPTOM,
    LIKELY_CAUSE,
    CAUSE,
};

/* All that the keeper runs. An event carries a rank, or the address of a descriptor here. */
struct job {
    struct universe universe;
    int control;
    int child_signals;
    struct remote *remote; /* NULL if the ranks are the keeper's own children. */
    int arrivals;          /* Calls for remote_admit. */

    enum phase phase;
    uint64_t deadline_ns;
    uint64_t time_limit_ns; /* Or NEVER_NS. */
    int ending_signal;      /* The one that the launcher received, or 0. */
    bool is_abandoned;      /* The launcher has gone. */

    enum certainty certainty;
    int status;
    struct error explanation;
};

/* job.c */

void job_advance(struct job *job, enum phase phase, uint64_t duration_ns);

/* The first cause sets the status, unless that would be a watched world's success. `world` may be
 * NULL. An empty format has no word for it. */
PRINTF_LIKE(5)
void job_conclude(struct job *job, struct world *world, enum certainty certainty, int status,
                  const char *format, ...);

void job_abort(struct job *job, const struct rank *rank, int code);
void job_judge_exit(struct job *job, const struct rank *rank, int how);
void job_retire(struct job *job, struct rank *rank);

/* Attends only to children and to the launcher's signals, until one comes or the deadline passes.
 * Returns false if it has passed. */
bool job_pause(struct job *job, uint64_t deadline_ns);

/* remote.c */

bool remote_start(struct job *job, struct error *error);
void remote_admit(struct job *job);
void remote_hear(struct job *job, struct rank *rank);
void remote_reap(struct job *job, pid_t child, int how);
void remote_signal(struct job *job, int number, bool is_for_all);

/* Returns when it is next due. */
uint64_t remote_review(struct job *job);

/* Once the job is over: ends its processes, so that their output ends too. */
void remote_stop(struct job *job);

/* Once the output is complete: ends the other launcher. */
void remote_finish(struct job *job);
