/* Starts the process of one rank. */
#pragma once

#include "cli/plan.h"

/* What one process is to be. */
struct role {
    char **arguments;
    char **variables;      /* Each NAME=VALUE; or NULL. */
    const char *directory; /* Or NULL. */
    int rank;
    int size;
    int place; /* Among the ranks of its host. */
    int ranks_on_host;
    bool has_input;
    bool is_spawned;  /* It is bound to no CPU. */
    bool is_escorted; /* Another launcher serves it PMI, so that channel is -1. */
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

/* Sets a variable of this process. */
bool spawn_set_number(const char *name, int value);

/* Returns 0 once the program is running, or else the job's exit status with the cause. */
int spawn_rank(const struct plan *plan, const struct role *role, struct spawned *spawned,
               struct error *error);
