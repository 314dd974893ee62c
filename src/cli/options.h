/* A command's options, as one table from which parsing and help both come. So do its manual page
 * and completion, for which cli/manual reads each command_syntax in the preprocessed sources. */
#pragma once

#include "base/error.h"

/* It may be given with one dash or two. A table ends with a row that has no name. */
struct command_option {
    const char *name;
    int id;
    const char *value; /* Its name, if the option takes one. */
    const char *help;
};

struct command_syntax {
    const char *command; /* Such as "run". */
    const struct command_option *options;
    bool ends_at_operand; /* Otherwise options may follow operands too. */
    const char *usage;    /* A line for each form. */
    const char *about;    /* Sentences, in lines that fit a terminal. */
    /* Options, between blanks, that keep their abbreviations when newer ones share them. */
    const char *seniors;
};

/* Sets `option` to the next one given, with its value in optarg, or "" if it takes none. At the end
 * sets it to NULL, and leaves optind at the first operand. */
bool options_next(const struct command_syntax *syntax, int count, char **arguments,
                  const struct command_option **option, struct error *error);

/* Reads them all. Sets values[ID] for each that is given. */
bool options_parse(const struct command_syntax *syntax, int count, char **arguments,
                   const char **values, struct error *error);

void options_print_help(const struct command_syntax *syntax);
