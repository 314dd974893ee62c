/* The commands of `sinew`. Each takes its own name and arguments, and returns an exit status. */
#pragma once

#include "base/error.h"

#include <limits.h>

/* Statuses of the tools themselves, as a shell gives them. */
enum {
    STATUS_USAGE = 2,
    STATUS_TIMED_OUT = 124,
    STATUS_NOT_RUNNABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

/* A shell script may redirect any descriptor below this. */
enum {
    FIRST_DESCRIPTOR_PAST_SCRIPTS = 10
};

int command_run(int count, char **arguments);
int command_adopt(int count, char **arguments);
int command_usher(int count, char **arguments);
int command_escort(int count, char **arguments);
int command_login(int count, char **arguments);
int command_knock(int count, char **arguments);
int command_exec(int count, char **arguments);
int command_bench(int count, char **arguments);
int command_reflex(int count, char **arguments);
int command_doctor(int count, char **arguments);
int command_examine(int count, char **arguments);
int command_worth(int count, char **arguments);
int command_version(int count, char **arguments);

/* The compiler wrapper that has this name, or NULL. */
const struct wrapper *wrapper_named(const char *name);
int wrapper_run(const struct wrapper *wrapper, int count, char **arguments);

/* Prints "sinew: TEXT" to stderr, and returns `status`. */
PRINTF_LIKE(2) int complain(int status, const char *format, ...);

/* The status for a program that exec refused with this errno. */
int status_of_exec_error(int code);

/* The status for a process that has ended, from what wait says. */
int status_of_ending(int how);

/* Replaces this process with the user's program. If it cannot, returns a status with the cause. */
int become_program(char **arguments, struct error *error);

/* The tree that this program stands in, wherever that has been moved. */
bool find_tree(char root[PATH_MAX], struct error *error);
