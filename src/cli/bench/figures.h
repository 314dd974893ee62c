/* The single numbers of a result, as one table for the survey, the summary and the report. */
#pragma once

#include <stdbool.h>

enum figure_unit {
    UNIT_SECONDS,
    UNIT_BYTES,
    UNIT_BANDWIDTH,
    UNIT_RATE,
    UNIT_SHARE,
    UNIT_COUNT,
};

enum figure_role {
    ROLE_HEADLINE, /* Even the terminal shows it. */
    ROLE_DETAIL,
    ROLE_CONTEXT, /* Neither more nor less of it is better. */
};

struct figure {
    const char *key;    /* In the library's object. The table ends with NULL. */
    const char *source; /* "PROGRAM CASE NAME" of a figure that is printed; otherwise NULL. */
    enum figure_unit unit;
    enum figure_role role;
    const char *label;
};

extern const struct figure figures[];
