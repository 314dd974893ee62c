/* Starts the process of one rank. */
#pragma once

#include "cli/placement.h"

#include <signal.h>
#include <sys/resource.h>

/* What to run, and the state that the launcher inherited and hands on. */
struct program {
    char **arguments;
    int size;
    int time_limit_seconds; /* Or 0. */
    struct placement placement;
    sigset_t signal_mask;
    struct rlimit file_limit;
};

/* What joins a rank to the launcher. The streams' values are their descriptors in the rank. */
enum channel {
    CHANNEL_PMI,
    CHANNEL_STDOUT,
    CHANNEL_STDERR,
    CHANNELS
};

struct spawned {
    pid_t process;
    int channels[CHANNELS]; /* The launcher's ends. */
};

/* Returns 0 once the program is running, or else the job's exit status with the cause. The caller
 * must have one thread. */
int spawn_rank(const struct program *program, int rank, struct spawned *spawned,
               struct error *error);
