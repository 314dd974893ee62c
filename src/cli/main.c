/* Picks a command, by the name that the program was called or else by its first argument. */
#include "base/settings.h"
#include "cli/commands.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct command {
    const char *name;
    int (*run)(int count, char **arguments);
    const char *help; /* NULL keeps it out of the list. */
};

static int command_help(int count, char **arguments);

static int command_settings(int count, char **arguments)
{
    if (count > 1)
        return complain(STATUS_USAGE, "settings takes no argument, but got \"%s\"", arguments[1]);
    settings_describe(stdout);
    return EXIT_SUCCESS;
}

static const struct command commands[] = {
    {"run", command_run, "Start a job: sinew run -n N PROGRAM [ARGUMENT...]"},
    {"exec", command_exec, "Run a program built for MPICH on Sinew, under another launcher"},
    {"doctor", command_doctor, "Check this host, or with -H a cluster, and say what to mend"},
    {"bench", command_bench, "Measure the network: sinew bench --out DIR"},
    {"worth", command_worth, "Tell from a profile whether a faster network would pay"},
    {"reflex", command_reflex, "Let ordinary users have the reflex: sudo sinew reflex enable"},
    {"settings", command_settings, "List the SINEW_* environment variables"},
    {"version", command_version, "Print the version"},
    {"help", command_help, "List the commands"},
    {"adopt", command_adopt, NULL},
    {"examine", command_examine, NULL},
    {"usher", command_usher, NULL},
    {"escort", command_escort, NULL},
    {"login", command_login, NULL},
    {"knock", command_knock, NULL},
    {"--version", command_version, NULL},
    {"--help", command_help, NULL},
    {"-h", command_help, NULL},
    {NULL, NULL, NULL},
};

static const struct command launchers[] = {
    {"oshrun", command_run, NULL},
    {"mpiexec", command_run, NULL},
    {"mpirun", command_run, NULL},
    {NULL, NULL, NULL},
};

static void print_usage(FILE *out)
{
    fputs("Usage: sinew COMMAND [ARGUMENT...]\n\n", out);
    for (const struct command *command = commands; command->name; command++)
        if (command->help)
            fprintf(out, "  %-10s%s\n", command->name, command->help);
    fputs("\nBuild programs with mpicc or oshcc. `sinew run --help` lists its options.\n", out);
}

static int command_help(int count, char **arguments)
{
    (void)count;
    (void)arguments;
    print_usage(stdout);
    return EXIT_SUCCESS;
}

static const struct command *find(const struct command *table, const char *name)
{
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    return NULL;
}

static int dispatch(int count, char **arguments)
{
    /* Beside other libraries' tools, Debian's names are such as mpicc.sinew. */
    const char *called = count > 0 ? basename(arguments[0]) : "";
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(called, "."), called);
    const struct wrapper *wrapper = wrapper_named(name);
    if (wrapper)
        return wrapper_run(wrapper, count, arguments);
    const struct command *launcher = find(launchers, name);
    if (launcher)
        return launcher->run(count, arguments);
    if (count < 2) {
        print_usage(stderr);
        return STATUS_USAGE;
    }
    const struct command *command = find(commands, arguments[1]);
    if (!command)
        return complain(STATUS_USAGE, "\"%s\" is not a command; `sinew --help` lists them",
                        arguments[1]);
    return command->run(count - 1, arguments + 1);
}

int main(int count, char **arguments)
{
    int status = dispatch(count, arguments);
    if (fflush(stdout) != 0)
        return complain(EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
    return status;
}
