/* The measurements of `sinew bench`, and their order. Only the crew's member 0 comes here. */
#pragma once

#include "cli/bench/library.h"
#include "cli/document.h"

#define SURVEY_PARTS                                                                               \
    "curve, rate, costs, overlap, behind, atomics, busy, collectives, pairs, exports"

struct survey_plan {
    bool is_quick;
    unsigned parts;                  /* From survey_part. 0 is all of them. */
    const struct library *libraries; /* Sinew is the first. */
    int library_count;
};

/* The bits for one of SURVEY_PARTS, or 0. */
unsigned survey_part(const char *name);

enum survey_outcome {
    SURVEY_COMPLETE, /* A peer may still have failed in some parts. */
    SURVEY_PARTIAL,  /* Sinew failed in some part, or a peer could not run at all. */
    SURVEY_FAILED,   /* There is no result. */
};

/* Adds "libraries" and "pairs" to the result. Progress and failures go to stderr. */
enum survey_outcome survey_run(struct crew *crew, const struct survey_plan *plan, json_t *result);
