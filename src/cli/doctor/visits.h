/* The doctor's lines to its agents. Each host is reached by itself, so one that fails or stays
 * silent costs the others only time. */
#pragma once

#include "cli/doctor/chart.h"

#include <stdint.h>
#include <sys/types.h>

struct visit {
    pid_t process; /* 0 once it has been reaped. */
    int line;      /* -1 once the visit is over. */
    int complaints;

    /* After visits_ask: the agent's answer, or NULL if the visit has failed. */
    const char *answer;
    bool is_silent;          /* It failed by the deadline. */
    int how;                 /* Otherwise, as from wait. */
    struct phrase complaint; /* The end of what it wrote to stderr, as one line. */

    /* Private. */
    size_t sent;
    char *received;
    size_t received_bytes;
};

/* A visit that cannot start has failed, with the cause as its complaint. */
void visit_start(struct visit *visit, char **command);

static inline bool visit_is_open(const struct visit *visit)
{
    return visit->line >= 0;
}

/* Sends the question, unless it is NULL, on each open line, and waits for all the answers. */
void visits_ask(struct visit *visits, int count, const char *question, uint64_t patience_ns);

/* Tells the agent to end. */
void visit_hang_up(struct visit *visit);

/* Ends them all, and leaves no process behind. */
void visits_end(struct visit *visits, int count);
