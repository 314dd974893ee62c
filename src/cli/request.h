/* What the command line of `sinew run` asks for. */
#pragma once

#include "cli/flags.h"
#include "cli/plan.h"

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

void request_free(struct request *request);
