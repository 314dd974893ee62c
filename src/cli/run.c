/* The command line of `sinew run`. */
#include "cli/run.h"

#include "base/clock.h"
#include "boot/pmi.h"
#include "cli/commands.h"
#include "cli/document.h"
#include "cli/launch.h"
#include "cli/substitute.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEXT_OF(value) #value
#define TEXT(macro) TEXT_OF(macro)

enum {
    OPTION_OWN_MPI = PLACEMENT_OPTION_IDS,
    OPTION_UNIVERSE_SIZE,
    OPTION_PROFILE,
    OPTION_FORCE,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_IDS
};

static const struct command_option options[] = {
    PLACEMENT_OPTIONS("Start N ranks, from 1 (the default) to " TEXT(MAX_RANKS)),
    {"own-mpi", OPTION_OWN_MPI, NULL, "Let programs load the MPI that they were built for"},
    {"usize", OPTION_UNIVERSE_SIZE, "N", "Give MPI_UNIVERSE_SIZE the value N"},
    {"profile", OPTION_PROFILE, "FILE", "Record the run, for `sinew worth`"},
    {"force", OPTION_FORCE, NULL, "Let the profile replace a file that exists"},
    {"help", OPTION_HELP, NULL, "Print this help"},
    {"version", OPTION_VERSION, NULL, "Print the version"},
    {0},
};

static const struct command_syntax syntax = {
    "run",
    options,
    .ends_at_operand = true,
    .usage = "sinew run [OPTION...] PROGRAM [ARGUMENT...]",
    .about = "Runs PROGRAM as a job on this host. An option may have one dash or two.",
};

static int print_help(void)
{
    options_print_help(&syntax);
    return EXIT_SUCCESS;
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

/* The ranks get an absolute path, since a program may change its directory before it starts. */
static bool ask_for_profile(const char *path, bool force, struct error *error)
{
    if (!document_may_write(path, force, error))
        return false;
    char directory[PATH_MAX] = "", absolute[2 * PATH_MAX];
    if (*path != '/' && !getcwd(directory, sizeof directory))
        return error_set_errno(error, "cannot find where the profile %.300s goes", path);
    snprintf(absolute, sizeof absolute, "%s%s%s", directory, *directory ? "/" : "", path);
    setenv("SINEW_PROFILE", absolute, true);
    setenv("SINEW_PROFILE_REPLACE", force ? "1" : "0", true);
    return true;
}

/* Tells one file at a path from the next, since a profile is written anew each time. */
static uint64_t identify_file(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? clock_ns_of(status.st_mtim) ^ status.st_ino : 0;
}

static int launch_for_profile(struct program *program, const char *path)
{
    pid_t launcher = getpid();
    uint64_t before = identify_file(path);
    int status = launch(program); /* The job's keeper returns from it too. */
    if (path && status == 0 && getpid() == launcher && identify_file(path) == before)
        complain(0, "no profile was recorded, since no rank started Sinew's MPI or OpenSHMEM");
    return status;
}

int command_run(int count, char **arguments)
{
    const char *values[OPTION_IDS] = {[OPTION_RANKS] = "1", [OPTION_BIND_TO] = "share"};
    struct error error;
    if (!options_parse(&syntax, count, arguments, values, &error))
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
    const char *universe = values[OPTION_UNIVERSE_SIZE] ? values[OPTION_UNIVERSE_SIZE]
                                                        : getenv("MPIEXEC_UNIVERSE_SIZE");
    if (universe && *universe && !pmi_parse_integer(universe, 1, INT32_MAX, &program.universe_size))
        return complain(STATUS_USAGE, "%s is \"%.60s\"; it takes a number of processes",
                        values[OPTION_UNIVERSE_SIZE] ? "--usize" : "MPIEXEC_UNIVERSE_SIZE",
                        universe);
    if (optind == count)
        return complain(STATUS_USAGE, "no program to run: sinew run -n N PROGRAM [ARGUMENT...]");
    if (strcmp(arguments[optind - 1], "--") != 0 && names_second_program(program.arguments))
        return complain(STATUS_USAGE, "a job has one program; start several with mpiexec.hydra, "
                                      "or put -- before PROGRAM if \":\" is its argument");
    if (values[OPTION_FORCE] && !values[OPTION_PROFILE]) /* Or another launcher's -f HOSTFILE. */
        return complain(STATUS_USAGE, "--force, or -f, is only for --profile");
    if (values[OPTION_PROFILE] &&
        !ask_for_profile(values[OPTION_PROFILE], values[OPTION_FORCE], &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    if (!substitute_mpi(!values[OPTION_OWN_MPI], &error))
        return complain(EXIT_FAILURE, "%s", error.text);

    int status;
    if (placement_plan(&program.placement, values[OPTION_BIND_TO], program.size, &error)) {
        if (values[OPTION_REPORT_BINDINGS])
            placement_report(&program.placement, stderr);
        status = launch_for_profile(&program, values[OPTION_PROFILE]);
    } else {
        status = complain(STATUS_USAGE, "%s", error.text);
    }
    placement_destroy(&program.placement);
    return status;
}

/* A process with no launcher starts this one, with its PMI socket as the input. */
int command_adopt(int count, char **arguments)
{
    (void)arguments;
    int type;
    if (count > 1 ||
        getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0)
        return complain(STATUS_USAGE, "adopt is only for the library to start");
    closefrom(STDERR_FILENO + 1); /* Jobs that it spawns must not keep that process's files open. */
    struct program program = {
        .adopted_socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), .size = 1};
    close(STDIN_FILENO);
    return launch(&program);
}
