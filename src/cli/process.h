/* Starts a tool, such as ssh or a compiler. A rank needs more: see cli/spawn.h. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

enum {
    PROCESS_NO_INPUT = -1
};

struct process_order {
    char **arguments; /* The first is looked for on PATH. */
    int streams[3];   /* By the descriptor that each becomes. */

    void (*prepare)(const void *argument); /* Runs in the new process first; or NULL. */
    const void *argument;
};

/* Returns the process once its program runs, or else -1. The caller reaps it. It blocks no signal,
 * and gets SIGTERM if the calling thread ends first. */
pid_t process_start(const struct process_order *order, struct error *error);

/* The timeout of poll for a deadline, which may be NEVER_NS. */
int milliseconds_until(uint64_t deadline_ns);
