/* Reports failures and crashes with the command that repeats them. */
#include "check.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char replay[PATH_MAX + 128];

static void print_replay(void)
{
    if (write(STDERR_FILENO, replay, strlen(replay)) < 0)
        _exit(1);
}

static void report_crash(int number)
{
    print_replay();
    raise(number);
}

void check_begin(const char *program, const char *scenario, uint64_t seed)
{
    snprintf(replay, sizeof replay, "Replay: %s %s --seed %" PRIu64 "\n", program, scenario, seed);
    /* A sanitizer has a better report of its own. */
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        struct sigaction action;
        if (sigaction(crashes[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(crashes[i],
                      &(struct sigaction){.sa_handler = report_crash, .sa_flags = SA_RESETHAND},
                      NULL);
    }
}

void check_fail(const char *format, ...)
{
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    fputs("FAILED: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    print_replay();
    _exit(1);
}
