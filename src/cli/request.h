/* The command line of `sinew run`, with the flags of Hydra and of Open MPI. */
#pragma once

#include "cli/plan.h"
#include "cli/run.h"

enum {
    OPTION_MAP_BY = PLACEMENT_OPTION_IDS,
    OPTION_ONE_PER_HOST,
    OPTION_RANKS_PER_SOCKET,
    OPTION_PROGRAMS_FILE,
    OPTION_DIRECTORY,
    OPTION_EXPORT,
    OPTION_JOB_VARIABLE,
    OPTION_PROGRAM_VARIABLE,
    OPTION_FORWARD_ALL,
    OPTION_FORWARD_NONE,
    OPTION_FORWARD_LIST,
    OPTION_LABEL_RANK,
    OPTION_LABEL_TAG,
    OPTION_LABEL,
    OPTION_INPUT,
    OPTION_TIMEOUT,
    OPTION_INTERFACE,
    OPTION_SSH,
    OPTION_PARAMETER,
    OPTION_FOREIGN,
    OPTION_DRY_RUN,
    OPTION_DISPLAY_MAP,
    OPTION_OWN_MPI,
    OPTION_UNIVERSE_SIZE,
    OPTION_PROFILE,
    OPTION_FORCE,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_IDS
};

struct request {
    const char *values[OPTION_IDS]; /* The last of each. Some stand for others, and set those. */
    int ranks_per_host;             /* Or 0. */
    bool limits_environment;        /* Other hosts get only the variables that were named. */
    struct word_list ignored;       /* Other libraries' flags. */
    struct word_list texts;         /* What `values` and the plan point into. */
};

/* Fills in the plan's programs too. Free both whether or not it succeeds. */
bool request_parse(struct request *request, struct plan *plan, int count, char **arguments,
                   struct error *error);

void request_ignore(struct request *request, const char *name);
void request_print_help(void);
void request_free(struct request *request);
