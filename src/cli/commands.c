/* What the commands share. */
#include "cli/commands.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int complain(int status, const char *format, ...)
{
    struct error message;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "sinew: %s\n", message.text);
    return status;
}

int status_of_exec_error(int code)
{
    return code == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
}

int status_of_ending(int how)
{
    return WIFEXITED(how) ? WEXITSTATUS(how) : STATUS_SIGNAL_BASE + WTERMSIG(how);
}

int become_program(char **arguments, struct error *error)
{
    const char *name = arguments[0];
    execvp(name, arguments);
    /* A directory on PATH that this user may not search turns ENOENT into EACCES. */
    int cause = errno;
    if ((cause == ENOENT || cause == EACCES) && *name && !strchr(name, '/')) {
        /* As with other launchers, a program in the working directory needs no "./". */
        char path[PATH_MAX];
        snprintf(path, sizeof path, "./%s", name);
        execvp(path, arguments);
        if (errno == ENOENT)
            errno = cause;
    }
    int status = status_of_exec_error(errno);
    error_set_errno(error, "cannot run %.300s", name);
    return status;
}

bool find_tree(char root[PATH_MAX], struct error *error)
{
    /* realpath would fail once a new installation has replaced this program. */
    ssize_t length = readlink("/proc/self/exe", root, PATH_MAX - 1);
    if (length < 0)
        return error_set_errno(error, "cannot find this program's directory");
    root[length] = '\0';
    for (int level = 0; level < 2; level++) { /* From ROOT/bin/sinew. */
        char *slash = strrchr(root, '/');
        if (slash)
            *slash = '\0';
    }
    return true;
}

int command_version(int count, char **arguments)
{
    (void)count;
    (void)arguments;
    puts("Sinew " SINEW_VERSION);
    return EXIT_SUCCESS;
}
