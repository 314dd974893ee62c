/* Starts the process of one rank. */
#pragma once

#include "cli/placement.h"

#include <signal.h>
#include <sys/resource.h>

#define MAX_RANKS 4096

/* What to run, and the state that the launcher inherited and hands on. */
struct program {
    char **arguments;   /* NULL if the job is one process that runs already, */
    int adopted_socket; /* and that holds the other end of this. */
    int size;
    int universe_size;      /* Or 0. */
    int time_limit_seconds; /* Or 0. */
    struct placement placement;
    sigset_t signal_mask;
    struct rlimit file_limit;
    pid_t process_group;
};

/* What one process is to be. That of a spawned job has no input, and is bound to no CPU. */
struct role {
    char **arguments;
    const char *directory; /* Or NULL. */
    int rank;
    int size;
    bool is_spawned;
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

/* Returns 0 once the program is running, or else the job's exit status with the cause. */
int spawn_rank(const struct program *program, const struct role *role, struct spawned *spawned,
               struct error *error);
