/* What a launcher offers beyond one job: starting more jobs, and names that they all can look up.
 * A process that has no launcher starts one for these. Any thread may make these calls. */
#pragma once

#include "boot/launcher.h"

#include <stdint.h>

/* Each is -1 if the launcher does not say. */
int services_program_number(struct launcher *launcher);
int services_universe_size(struct launcher *launcher);

/* Some ranks of a new job. A launcher that runs on one host takes only that host. */
struct spawn_part {
    int size;
    char hosts[PMI_VALUE_BYTES + 1];    /* Names between commas; or empty. */
    char hostfile[PMI_VALUE_BYTES + 1]; /* Or empty. */
};

/* Starts a job of ushers (boot/usher.h), which are given the port and the index of their part.
 * A launcher that queues for free CPUs gets `patience_ns` to find them. */
bool services_spawn(struct launcher *launcher, const char *port, const struct spawn_part *parts,
                    int count, uint64_t patience_ns, struct error *error);

bool services_publish(struct launcher *launcher, const char *name, const char *value,
                      struct error *error);
bool services_unpublish(struct launcher *launcher, const char *name, struct error *error);
bool services_look_up(struct launcher *launcher, const char *name, char *value, size_t value_bytes,
                      struct error *error);

/* At exit: waits for a launcher that this process started, and so for the jobs that it spawned.
 * Unless this process has finalized, the launcher ends them. */
void services_finish(struct launcher *launcher);
