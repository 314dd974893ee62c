/* A network's time for a message, as three straight lines over the message's size. */
#pragma once

#include <stddef.h>

enum {
    FIT_LINES = 3,
    FIT_LEAST_POINTS = 2 * FIT_LINES,
};

/* A line holds from its size up to the next line's. The first starts at 0. */
struct fit {
    struct fit_line {
        double from_bytes;
        double seconds; /* Where it meets size 0. Only the first line's is sure to be positive. */
        double seconds_per_byte;
    } lines[FIT_LINES];
};

struct fit_point {
    double bytes;
    double seconds;
};

/* The lines with the least squared relative error. Sizes ascend, times are positive, and there are
 * at least FIT_LEAST_POINTS. */
struct fit fit_lines(const struct fit_point *points, size_t count);

double fit_seconds(const struct fit *fit, double bytes);

/* The smallest size that moves at this rate, or INFINITY. */
double fit_bytes_at_rate(const struct fit *fit, double bytes_per_second);
