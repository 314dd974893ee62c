/* A program that this process starts, whose output it keeps, and of which it leaves nothing. */
#pragma once

#include "cli/process.h"
#include "cli/words.h"

#include <stdint.h>
#include <sys/types.h>

struct child {
    pid_t process; /* 0 unless it is running. */
    int how;       /* As from wait, once it has ended. */
    int endings;   /* Becomes readable when it may have ended. */
    int files[2];  /* Hold its stdout and stderr. */
};

struct child_output {
    char *out;
    char *err;
};

/* `prepare` runs in the new process, before the program. There is one child at a time. */
bool child_start(struct child *child, char **arguments, void (*prepare)(const void *argument),
                 const void *argument, struct error *error);

bool child_is_running(struct child *child);

bool child_has_printed(const struct child *child, const char *text);

/* For one that has ended: whether it succeeded, or else how it ended and what it said. */
bool child_succeeded(const struct child *child, struct error *error);

/* Ends it and all that it started. */
struct child_output child_finish(struct child *child);

/* All of the above, for one that needs no attention. `output` is set even if it fails. */
bool child_run(char **arguments, void (*prepare)(const void *argument), const void *argument,
               struct child_output *output, struct error *error);

void child_output_free(struct child_output *output);
