/* The flags of `sinew run`: its own, Hydra's and Open MPI's. */
#pragma once

#include "cli/run.h"

#define TAG_LABEL "[1,%r]<%s>:"

enum {
    OPTION_MAP_BY = PLACEMENT_OPTION_IDS,
    OPTION_CORES_PER_RANK,
    OPTION_RANKFILE,
    OPTION_SHORTHAND,
    OPTION_RANKS_PER_SOCKET,
    OPTION_PROGRAMS_FILE,
    OPTION_DIRECTORY,
    OPTION_SEARCH_PATH,
    OPTION_EXPORT,
    OPTION_JOB_VARIABLE,
    OPTION_PROGRAM_VARIABLE,
    OPTION_FORWARD_ALL,
    OPTION_FORWARD_NONE,
    OPTION_FORWARD_LIST,
    OPTION_OUTPUT,
    OPTION_LABEL,
    OPTION_INPUT,
    OPTION_TIMEOUT,
    OPTION_INTERFACE,
    OPTION_SSH,
    OPTION_PARAMETER,
    OPTION_FOREIGN,
    OPTION_DRY_RUN,
    OPTION_DISPLAY_MAP,
    OPTION_DISPLAY,
    OPTION_VERBOSE,
    OPTION_OWN_MPI,
    OPTION_UNIVERSE_SIZE,
    OPTION_PROFILE,
    OPTION_FORCE,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_IDS
};

/* As options_next, but a shorthand becomes the option that it stands for. `has_profile` says
 * whether --profile has been read. */
bool flags_next(int count, char **arguments, bool has_profile, const struct command_option **option,
                struct error *error);

void flags_print_help(void);
