/* The table of flags, and those that stand for others. */
#include "cli/flags.h"

#include <elf.h>
#include <fcntl.h>
#include <getopt.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOREIGN_HELP "Another library's tuning: ignored, with a notice"

static const struct command_option options[] = {
    {"c", OPTION_RANKS, "N", "The same as -n"},
    PLACEMENT_OPTIONS("Start N ranks; by default one for each slot, or 1"),
    {"f", OPTION_HOSTFILE, "FILE", "The same as --hostfile"},
    {"N", OPTION_RANKS_PER_HOST, "N", "The same as --ppn"},
    {"npernode", OPTION_RANKS_PER_HOST, "N", "The same"},
    {"perhost", OPTION_RANKS_PER_HOST, "N", "The same"},
    {"pernode", OPTION_SHORTHAND, NULL, "Give every host one slot"},
    {"npersocket", OPTION_RANKS_PER_SOCKET, "N", "Give every socket N slots"},
    {"map-by", OPTION_MAP_BY, "UNIT", PLACEMENT_MAPS},
    {"bynode", OPTION_SHORTHAND, NULL, "Short for --map-by node"},
    {"rr", OPTION_SHORTHAND, NULL, "The same"},
    {"byslot", OPTION_SHORTHAND, NULL, "Short for --map-by slot"},
    {"bysocket", OPTION_SHORTHAND, NULL, "Short for --map-by socket"},
    {"bycore", OPTION_SHORTHAND, NULL, "Short for --map-by core"},
    {"bind-to-core", OPTION_SHORTHAND, NULL, "Short for --bind-to core"},
    {"bind-to-socket", OPTION_SHORTHAND, NULL, "Short for --bind-to socket"},
    {"bind-to-none", OPTION_SHORTHAND, NULL, "Short for --bind-to none"},
    {"cpus-per-rank", OPTION_CORES_PER_RANK, "N", "Give each rank N cores"},
    {"cpus-per-proc", OPTION_CORES_PER_RANK, "N", "The same"},
    {"rankfile", OPTION_RANKFILE, "FILE", "Place each rank by a line: rank N=HOST slot=CORES"},
    {"rf", OPTION_RANKFILE, "FILE", "The same"},
    {"dry-run", OPTION_DRY_RUN, NULL, "Print each rank and its host, and start nothing"},
    {"display-map", OPTION_DISPLAY_MAP, NULL, "Print that to stderr, and go on"},
    {"print-rank-map", OPTION_DISPLAY_MAP, NULL, "The same"},
    {"display", OPTION_DISPLAY, "WHAT,...", "For map, --display-map; for bind, --report-bindings"},
    {"configfile", OPTION_PROGRAMS_FILE, "FILE",
     "Read a program, with its options, from each line"},
    {"app", OPTION_PROGRAMS_FILE, "FILE", "The same"},
    {"wdir", OPTION_DIRECTORY, "DIR", "Run this program there"},
    {"wd", OPTION_DIRECTORY, "DIR", "The same"},
    {"path", OPTION_SEARCH_PATH, "DIR", "Put it first on this program's PATH"},
    {"genv", OPTION_JOB_VARIABLE, "NAME VALUE", "Set a variable"},
    {"env", OPTION_PROGRAM_VARIABLE, "NAME VALUE", "Set a variable for this program"},
    {"x", OPTION_EXPORT, "NAME[=VALUE]", "Set a variable, or pass it on"},
    {"genvall", OPTION_FORWARD_ALL, NULL, "Pass the environment to other hosts; the default"},
    {"envall", OPTION_FORWARD_ALL, NULL, "The same"},
    {"genvnone", OPTION_FORWARD_NONE, NULL, "Pass them only Sinew's settings"},
    {"envnone", OPTION_FORWARD_NONE, NULL, "The same"},
    {"genvlist", OPTION_FORWARD_LIST, "NAME,...", "Pass them only those, and these variables"},
    {"envlist", OPTION_FORWARD_LIST, "NAME,...", "The same"},
    {"l", OPTION_SHORTHAND, NULL, "Begin each line of output with [RANK]"},
    {"prepend-rank", OPTION_SHORTHAND, NULL, "The same"},
    {"tag-output", OPTION_SHORTHAND, NULL, "Begin it with [1,RANK]<STREAM>:"},
    {"output", OPTION_OUTPUT, "tag", "As --tag-output"},
    {"prepend-pattern", OPTION_LABEL, "TEXT", "Begin it with TEXT: %r is the rank, %h its host"},
    {"stdin", OPTION_INPUT, "RANK", "Who reads the input: 0, the default, or none"},
    {"timeout", OPTION_TIMEOUT, "SECONDS", "Then make each rank say what it waits for, and end"},
    {"iface", OPTION_INTERFACE, "NAME", "Set SINEW_INTERFACE"},
    {"bootstrap", OPTION_LAUNCHER, "NAME", "The same as --launcher"},
    {"launcher-exec", OPTION_SSH, "COMMAND", "Log in with this instead of ssh"},
    {"bootstrap-exec", OPTION_SSH, "COMMAND", "The same"},
    {"own-mpi", OPTION_OWN_MPI, NULL, "Let programs load the MPI that they were built for"},
    {"usize", OPTION_UNIVERSE_SIZE, "N", "Give MPI_UNIVERSE_SIZE the value N"},
    {"profile", OPTION_PROFILE, "FILE", "Record the run, for `sinew worth`"},
    {"force", OPTION_FORCE, NULL, "Let the profile replace a file that exists"},
    {"use-hwthread-cpus", OPTION_IGNORED, NULL, "No effect: ranks always get hardware threads"},
    {"quiet", OPTION_IGNORED, NULL, "No effect"},
    {"q", OPTION_IGNORED, NULL, "The same"},
    {"mca", OPTION_PARAMETER, "NAME VALUE", FOREIGN_HELP},
    {"gmca", OPTION_PARAMETER, "NAME VALUE", "The same"},
    {"prtemca", OPTION_PARAMETER, "NAME VALUE", "The same"},
    {"pmixmca", OPTION_PARAMETER, "NAME VALUE", "The same"},
    {"tune", OPTION_FOREIGN, "FILE", FOREIGN_HELP},
    {"prefix", OPTION_FOREIGN, "DIR", FOREIGN_HELP},
    {"rank-by", OPTION_FOREIGN, "UNIT", FOREIGN_HELP},
    {"membind", OPTION_FOREIGN, "POLICY", FOREIGN_HELP},
    {"binding", OPTION_FOREIGN, "POLICY", FOREIGN_HELP},
    {"rmk", OPTION_FOREIGN, "NAME", FOREIGN_HELP},
    {"demux", OPTION_FOREIGN, "NAME", FOREIGN_HELP},
    {"localhost", OPTION_FOREIGN, "NAME", FOREIGN_HELP},
    {"cpu-set", OPTION_FOREIGN, "LIST", FOREIGN_HELP},
    {"cpu-list", OPTION_FOREIGN, "LIST", "The same"},
    {"tmpdir", OPTION_FOREIGN, "DIR", FOREIGN_HELP},
    {"noprefix", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"nooversubscribe", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"timestamp-output", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"disable-x", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"display-allocation", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"get-stack-traces", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"report-state-on-timeout", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"print-all-exitcodes", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"disable-auto-cleanup", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"verbose", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"v", OPTION_VERBOSE, NULL, "As --verbose; with no program, as --version"},
    {"help", OPTION_HELP, NULL, "Print this help"},
    {"h", OPTION_HELP, NULL, "The same"},
    {"version", OPTION_VERSION, NULL, "Print the version"},
    {"V", OPTION_VERSION, NULL, "The same"},
    {0},
};

static const struct command_syntax syntax = {
    "run",
    options,
    .ends_at_operand = true,
    .usage = "sinew run [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...",
    .about = "Runs a job on this host, on the hosts given, or on those of a batch allocation.\n"
             "An option may have one dash or two. After --, a colon is an argument like any other.",
    .seniors = "bind-to report-bindings oversubscribe allow-run-as-root own-mpi usize profile "
               "force help version",
};

/* Options that stand for another, with a value. */
static const struct {
    const char *name;
    struct {
        const char *name;
        const char *value;
    } meaning;
} shorthands[] = {
    {"pernode", {"ppn", "1"}},
    {"bynode", {"map-by", "node"}},
    {"rr", {"map-by", "node"}},
    {"byslot", {"map-by", "slot"}},
    {"bysocket", {"map-by", "socket"}},
    {"bycore", {"map-by", "core"}},
    {"bind-to-core", {"bind-to", "core"}},
    {"bind-to-socket", {"bind-to", "socket"}},
    {"bind-to-none", {"bind-to", "none"}},
    {"l", {"prepend-pattern", "[%r] "}},
    {"prepend-rank", {"prepend-pattern", "[%r] "}},
    {"tag-output", {"prepend-pattern", TAG_LABEL}},
};

static const struct command_option *option_named(const char *name)
{
    const struct command_option *option = options;
    while (strcmp(option->name, name) != 0)
        option++;
    return option;
}

/* A name that is no file here may be that of a program on PATH. */
static bool may_be_program(const char *name)
{
    struct stat status;
    if (stat(name, &status) != 0)
        return !strchr(name, '/');
    char start[SELFMAG] = "";
    int file = S_ISREG(status.st_mode) ? open(name, O_RDONLY | O_CLOEXEC) : -1;
    bool is_read = read(file, start, sizeof start) > 0;
    close(file);
    return is_read && (memcmp(start, ELFMAG, SELFMAG) == 0 || memcmp(start, "#!", 2) == 0);
}

/* Replaces the option that has just been read, if it stands for another. */
static const struct command_option *expand(const struct command_option *option, char **arguments,
                                           bool has_profile)
{
    for (size_t i = 0; option->id == OPTION_SHORTHAND && i < COUNT_OF(shorthands); i++) {
        if (strcmp(shorthands[i].name, option->name) == 0) {
            optarg = (char *)shorthands[i].meaning.value;
            return option_named(shorthands[i].meaning.name);
        }
    }
    /* -f is also short for --force, and then what follows it is no hostfile. */
    if (strcmp(option->name, "f") == 0 && optarg == arguments[optind - 1] &&
        (*optarg == '-' || (has_profile && may_be_program(optarg)))) {
        optind--;
        return option_named("force");
    }
    return option;
}

bool flags_next(int count, char **arguments, bool has_profile, const struct command_option **option,
                struct error *error)
{
    if (!options_next(&syntax, count, arguments, option, error))
        return false;
    if (*option)
        *option = expand(*option, arguments, has_profile);
    return true;
}

void flags_print_help(void)
{
    options_print_help(&syntax);
}
