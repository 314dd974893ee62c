/* One run of one program of bench/, with one library, at some of the crew's places. */
#pragma once

#include "cli/bench/library.h"

enum trial_scope {
    SCOPE_PAIR,  /* The leaders of the first two hosts, or the first two members of the only one. */
    SCOPE_HOSTS, /* Every leader. */
    SCOPE_ALL,
};

/* Plain bytes, which member 0 sends to the others. */
struct trial_order {
    uint64_t id; /* Unlike any other trial's. MPICH names its shared memory after it. */
    int library; /* An index in the list that all members have. */
    enum trial_scope scope;
    char program[24];
    char name[24]; /* Of the program's case, whose arguments follow. */
    double seconds;
    size_t bytes;
    double limit_seconds;
};

/* Member 0 runs trials, and then dismisses the others, who serve meanwhile. `output` is that of the
 * trial's rank 0, and is set even if the trial fails. */
bool trial_run(struct crew *crew, const struct library *libraries, const struct trial_order *order,
               struct child_output *output, struct error *error);
void trial_dismiss(struct crew *crew);
void trial_serve(struct crew *crew, const struct library *libraries);
