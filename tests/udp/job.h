/* How the jobs of the fault tests talk to their script: lines out, and files in. */
#pragma once

#include "programs/check.h"

#include <unistd.h>

static inline void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

/* Tells the script that all ranks have reached each other. */
static inline void announce(void)
{
    shmem_barrier_all();
    printf("rank %d is process %d\n", me, getpid());
    fflush(stdout);
}

static inline bool is_told(const char *file)
{
    return access(file, F_OK) == 0;
}

static inline void sleep_until_told(const char *file)
{
    const useconds_t interval_us = 5000;
    while (!is_told(file))
        usleep(interval_us);
}

static inline bool has_argument(int argc, char **argv, const char *word)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], word) == 0)
            return true;
    return false;
}
