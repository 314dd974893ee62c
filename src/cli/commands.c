/* What the commands share. */
#include "cli/commands.h"

#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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

int command_version(int count, char **arguments)
{
    (void)count;
    (void)arguments;
    puts("Sinew " SINEW_VERSION);
    return EXIT_SUCCESS;
}
