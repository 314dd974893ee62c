/* The command line of `sinew run`. Parsing and help both come from one table. */
#include "boot/pmi.h"
#include "cli/commands.h"
#include "cli/launch.h"
#include "cli/substitute.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define MAX_RANKS 4096
#define TEXT_OF(value) #value
#define TEXT(macro) TEXT_OF(macro)

enum option_id {
    OPTION_RANKS,
    OPTION_BIND_TO,
    OPTION_REPORT_BINDINGS,
    OPTION_OWN_MPI,
    OPTION_IGNORED,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_IDS
};

static const struct {
    const char *name;
    enum option_id id;
    const char *value; /* Its name, if the option takes one. */
    const char *help;
} options[] = {
    {"n", OPTION_RANKS, "N", "Start N ranks, from 1 (the default) to " TEXT(MAX_RANKS)},
    {"np", OPTION_RANKS, "N", "The same"},
    {"bind-to", OPTION_BIND_TO, "UNIT", PLACEMENT_POLICIES "; the first is the default"},
    {"report-bindings", OPTION_REPORT_BINDINGS, NULL, "Print each rank's CPUs to stderr"},
    {"own-mpi", OPTION_OWN_MPI, NULL, "Let programs load the MPI that they were built for"},
    {"oversubscribe", OPTION_IGNORED, NULL, "No effect: ranks may always outnumber cores"},
    {"allow-run-as-root", OPTION_IGNORED, NULL, "No effect: root may always run a job"},
    {"help", OPTION_HELP, NULL, "Print this help"},
    {"version", OPTION_VERSION, NULL, "Print the version"},
};

static int print_help(void)
{
    puts("Usage: sinew run [OPTION...] PROGRAM [ARGUMENT...]\n\n"
         "Runs PROGRAM as a job on this host. An option may have one dash or two.\n");
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        char usage[32];
        snprintf(usage, sizeof usage, "%s%s %s", strlen(options[i].name) > 2 ? "--" : "-",
                 options[i].name, options[i].value ? options[i].value : "");
        printf("  %-22s%s\n", usage, options[i].help);
    }
    return EXIT_SUCCESS;
}

/* Sets the value of each option that is given, "" if it takes none. Leaves optind at PROGRAM. */
static bool parse_options(int count, char **arguments, const char *values[OPTION_IDS],
                          struct error *error)
{
    struct option table[COUNT_OF(options) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        table[i] = (struct option){options[i].name, options[i].value != NULL, NULL, options[i].id};

    for (int id; (id = getopt_long_only(count, arguments, "+:n:", table, NULL)) != -1;) {
        if (id == ':')
            return error_set(error, "%.100s needs a value", arguments[optind - 1]);
        /* Another launcher's -npernode is not -n with a value. */
        if (id == '?' ||
            (id == 'n' && optarg != arguments[optind - 1] && isalpha((unsigned char)*optarg)))
            return error_set(error, "%.100s is not an option; `sinew run --help` lists them",
                             arguments[optind - 1]);
        values[id == 'n' ? OPTION_RANKS : id] = optarg ? optarg : "";
    }
    return true;
}

/* Other launchers read "A : -n 2 B" as two programs. Passing that to A would run the wrong job. */
static bool names_second_program(char **arguments)
{
    for (; arguments[0] && arguments[1]; arguments++)
        if (strcmp(arguments[0], ":") == 0 &&
            (strcmp(arguments[1], "-n") == 0 || strcmp(arguments[1], "-np") == 0))
            return true;
    return false;
}

int command_run(int count, char **arguments)
{
    const char *values[OPTION_IDS] = {[OPTION_RANKS] = "1", [OPTION_BIND_TO] = "share"};
    struct error error;
    if (!parse_options(count, arguments, values, &error))
        return complain(STATUS_USAGE, "%s", error.text);
    if (values[OPTION_HELP])
        return print_help();
    if (values[OPTION_VERSION])
        return command_version(count, arguments);

    struct program program = {.arguments = arguments + optind};
    if (!pmi_parse_integer(values[OPTION_RANKS], 1, MAX_RANKS, &program.size))
        return complain(STATUS_USAGE, "-n is \"%.60s\"; it takes a number of ranks from 1 to %d",
                        values[OPTION_RANKS], MAX_RANKS);
    const char *limit = getenv("MPIEXEC_TIMEOUT");
    if (limit && *limit && !pmi_parse_integer(limit, -1, INT32_MAX, &program.time_limit_seconds))
        return complain(STATUS_USAGE, "MPIEXEC_TIMEOUT is \"%.60s\"; it takes a number of seconds",
                        limit);
    if (optind == count)
        return complain(STATUS_USAGE, "no program to run: sinew run -n N PROGRAM [ARGUMENT...]");
    if (strcmp(arguments[optind - 1], "--") != 0 && names_second_program(program.arguments))
        return complain(STATUS_USAGE, "a job has one program; start several with mpiexec.hydra, "
                                      "or put -- before PROGRAM if \":\" is its argument");
    if (!substitute_mpi(!values[OPTION_OWN_MPI], &error))
        return complain(EXIT_FAILURE, "%s", error.text);

    int status;
    if (placement_plan(&program.placement, values[OPTION_BIND_TO], program.size, &error)) {
        if (values[OPTION_REPORT_BINDINGS])
            placement_report(&program.placement, stderr);
        status = launch(&program);
    } else {
        status = complain(STATUS_USAGE, "%s", error.text);
    }
    placement_destroy(&program.placement);
    return status;
}
