/* Hands a job to Hydra, PRRTE, Open MPI's mpirun or srun, which is to start `sinew escort` for each
 * rank on that rank's host. cli/order.h describes the rest. */
#pragma once

#include "base/settings.h"
#include "cli/plan.h"

#include <limits.h>

/* For `sinew login`: the command that logs in; a hostfile of the hosts that have users of their
 * own; and the user's PATH, which Open MPI's launcher changes. */
#define LOGIN_VARIABLE "_SINEW_SSH"
#define USERS_VARIABLE "_SINEW_USERS"
#define PATH_VARIABLE "_SINEW_PATH"

struct handover {
    const struct launcher_kind *kind;
    char path[PATH_MAX];
    const char *ssh;
    bool overcommits;             /* A host has more ranks than Slurm gave it slots. */
    struct word_list node_names;  /* Slurm's for the plan's hosts, inside an allocation. */
    struct word_list environment; /* What the ranks get, over that of their hosts. */
    struct settings settings;
};

/* `wanted` is the value of --launcher, and `ssh` that of --launcher-exec; either may be NULL. The
 * environment is taken as it is now. Free the handover whether or not this succeeds. */
bool handover_prepare(struct handover *handover, const struct plan *plan, const char *wanted,
                      const char *ssh, bool limits_environment, struct error *error);

/* Starts the launcher, in a session of its own, with `outputs` as its stdout and stderr. The caller
 * must outlive it. Returns the process, or -1. */
pid_t handover_start(const struct plan *plan, const char *port, const int outputs[2],
                     struct error *error);

/* Adds the value of LOGIN_VARIABLE, as one word. */
void handover_describe_login(const struct handover *handover, struct word_list *words);

/* Makes from such a value, in an empty list, the words that log in without a prompt. */
bool login_begin_command(struct word_list *command, const char *agent, const char *user,
                         const char *host, struct error *error);

/* Whether the launcher gives up when a login fails. A signal could then cut its tidying short. */
bool handover_ends_by_itself(const struct handover *handover);

/* For messages. */
const char *handover_name(const struct handover *handover);

void handover_free(struct handover *handover);
