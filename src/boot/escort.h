/* When `sinew run` has handed a job to another launcher, each rank has an escort, and through it a
 * line to the job's keeper. There the rank says what the keeper would have heard as its PMI server:
 * init, finalize and abort. */
#pragma once

#include <stdbool.h>

/* Holds the line's descriptor, its inode, the program's number and the size of the universe. */
#define ESCORT_VARIABLE "_SINEW_ESCORT"

/* Names the variables that are for spawned processes too, each with its "=". */
#define ESCORT_SHARED_VARIABLE "_SINEW_SHARED"

struct escort_facts {
    int line;           /* -1 if there is no escort, or if something between has closed the line. */
    int program_number; /* These two are -1 if there is no escort. */
    int universe_size;
};

/* Called once the process has joined its job. Until then it has no escort. */
void escort_meet(void);

const struct escort_facts *escort_facts(void);

/* Sends a line. Returns whether there is anyone to hear it. */
bool escort_tell(const char *line);
