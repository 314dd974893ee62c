/* This rank's connection to whatever started the job: a PMI-1 server, or nothing (one rank). */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* The most ranks that a job may have. */
#define LAUNCHER_MAX_RANKS 65536

struct launcher {
    int rank;
    int size;
    int fd; /* The PMI socket, or -1. It hangs up when the launcher dies. */
    char store_name[256];
    size_t value_limit; /* The longest value that the server carries, in characters. */
    unsigned exchanges; /* Keeps each exchange's keys distinct. */
};

/* What the environment says before any connection; 0 where it does not say. */
struct launcher_hints {
    int rank;
    int size;
    int ranks_on_host;
};

struct launcher_hints launcher_hints(void);

bool launcher_open(struct launcher *launcher, struct error *error);

/* Collective. Gives every rank's bytes to `receive`, in rank order. Lengths may differ. */
bool launcher_exchange(struct launcher *launcher, const void *bytes, size_t length,
                       void (*receive)(void *argument, int rank, const void *bytes, size_t length),
                       void *argument, struct error *error);

/* Collective. Blocks without using the CPU. */
bool launcher_barrier(struct launcher *launcher, struct error *error);

/* Says that this rank ends in good order, and closes the connection. Not collective. */
void launcher_close(struct launcher *launcher);

/* Asks the launcher to end every rank with `status`, first giving it a moment to collect what
 * this rank has printed. Any thread may call it, even while another is inside a call above. */
void launcher_abort(struct launcher *launcher, int status);
