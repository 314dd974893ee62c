/* Names the auditor, cli/loader/audit.c, in LD_AUDIT. `sinew exec` does no more than that. */
#include "cli/substitute.h"

#include "cli/commands.h"
#include "cli/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_AUDITOR_PATH_BYTES = 1024 /* The loader silently skips a longer one. */
};

static bool find_auditor(char path[MAX_AUDITOR_PATH_BYTES], struct error *error)
{
    char root[PATH_MAX];
    if (!find_tree(root, error))
        return false;
    int length = snprintf(path, MAX_AUDITOR_PATH_BYTES, "%s/lib/sinew/" SINEW_AUDITOR, root);
    if (length >= MAX_AUDITOR_PATH_BYTES || strchr(root, ':'))
        return error_set(error,
                         "the loader cannot use a path that is this long or has a colon; "
                         "move Sinew from %.200s",
                         root);
    if (access(path, R_OK) != 0)
        return error_set_errno(error, "the installation is incomplete: %.300s", path);
    return true;
}

/* The C library allocates an auditor's records before it has malloc, and the clean-up that valgrind
 * asks for at exit passes them to free. The user's own options come later, and win. */
static bool spare_valgrind_false_reports(void)
{
    static const char option[] = "--run-libc-freeres=no";
    const char *inherited = getenv("VALGRIND_OPTS");
    if (inherited && strstr(inherited, option))
        return true;
    char *options;
    if (asprintf(&options, "%s %s", option, inherited ? inherited : "") < 0)
        return false;
    bool is_set = setenv("VALGRIND_OPTS", options, true) == 0;
    free(options);
    return is_set;
}

bool substitute_mpi(bool wanted, struct error *error)
{
    char auditor[MAX_AUDITOR_PATH_BYTES] = "";
    if (wanted && !find_auditor(auditor, error))
        return false;

    /* Other tools' auditors stay, but not that of any Sinew. */
    const char *inherited = getenv("LD_AUDIT");
    size_t inherited_bytes = inherited ? strlen(inherited) : 0;
    char *list = allocate(sizeof auditor + inherited_bytes + 1, 1);
    char *others = allocate(inherited_bytes + 1, 1);
    memcpy(others, inherited ? inherited : "", inherited_bytes);
    char *end = stpcpy(list, auditor);
    for (char *rest = others, *other; (other = strtok_r(rest, ":", &rest));)
        if (strcmp(basename(other), SINEW_AUDITOR) != 0)
            end = stpcpy(stpcpy(end, *list ? ":" : ""), other);
    bool is_set = (*list ? setenv("LD_AUDIT", list, true) : unsetenv("LD_AUDIT")) == 0;
    free(others);
    free(list);
    return (is_set && (!wanted || spare_valgrind_false_reports())) ||
           error_set_errno(error, "cannot set the environment");
}

static const struct command_option exec_options[] = {
    {"help", 0, NULL, "Print this help"},
    {0},
};

static const struct command_syntax syntax = {
    "exec",
    exec_options,
    .ends_at_operand = true,
    .usage = "sinew exec PROGRAM [ARGUMENT...]",
    .about = "Runs PROGRAM with Sinew in place of MPICH, as one rank of another launcher's job.",
};

int command_exec(int count, char **arguments)
{
    const char *help = NULL;
    struct error error;
    if (!options_parse(&syntax, count, arguments, &help, &error))
        return complain(STATUS_USAGE, "%s", error.text);
    if (help) {
        options_print_help(&syntax);
        return EXIT_SUCCESS;
    }
    if (optind == count)
        return complain(STATUS_USAGE, "no program to run: %s", syntax.usage);
    int status =
        substitute_mpi(true, &error) ? become_program(arguments + optind, &error) : EXIT_FAILURE;
    return complain(status, "%s", error.text);
}
