/* Fits three lines by weighted least squares, trying every pair of breakpoints. */
#include "cli/bench/fit.h"

#include "base/compiler.h"

#include <math.h>

static double line_seconds(const struct fit_line *line, double bytes)
{
    return line->seconds + line->seconds_per_byte * bytes;
}

/* Returns the sum of squared relative errors. A line never falls, and is positive where it starts.
 */
static double fit_one(const struct fit_point *points, size_t count, struct fit_line *line)
{
    double weights = 0, mean_bytes = 0, mean_seconds = 0, variance = 0, covariance = 0;
    for (const struct fit_point *point = points; point < points + count; point++) {
        double weight = 1 / (point->seconds * point->seconds);
        weights += weight;
        mean_bytes += weight * point->bytes;
        mean_seconds += weight * point->seconds;
    }
    mean_bytes /= weights;
    mean_seconds /= weights;
    for (const struct fit_point *point = points; point < points + count; point++) {
        double weighted = (point->bytes - mean_bytes) / (point->seconds * point->seconds);
        variance += weighted * (point->bytes - mean_bytes);
        covariance += weighted * (point->seconds - mean_seconds);
    }
    line->seconds_per_byte = MAX(covariance / variance, 0);
    line->seconds = mean_seconds - line->seconds_per_byte * mean_bytes;
    if (line_seconds(line, points->bytes) <= 0)
        *line = (struct fit_line){.seconds = mean_seconds};

    double error = 0;
    for (const struct fit_point *point = points; point < points + count; point++)
        error += pow(line_seconds(line, point->bytes) / point->seconds - 1, 2);
    return error;
}

/* Between two measured sizes: where the lines cross, or, at a step, half way on a log scale. */
static double breakpoint(const struct fit_line *lower, const struct fit_line *upper, double last,
                         double next)
{
    double crossing =
        (upper->seconds - lower->seconds) / (lower->seconds_per_byte - upper->seconds_per_byte);
    double bytes = ceil(crossing > last && crossing < next ? crossing : sqrt(last * next));
    return line_seconds(upper, bytes) >= line_seconds(lower, last) / 2 ? bytes : next;
}

struct fit fit_lines(const struct fit_point *points, size_t count)
{
    enum {
        LEAST = FIT_LEAST_POINTS / FIT_LINES
    };
    struct fit best = {0};
    double least_error = INFINITY;
    for (size_t second = LEAST; second + LEAST + LEAST <= count; second++) {
        for (size_t third = second + LEAST; third + LEAST <= count; third++) {
            struct fit fit = {0};
            struct fit_line *lines = fit.lines;
            double error = fit_one(points, second, &lines[0]) +
                           fit_one(points + second, third - second, &lines[1]) +
                           fit_one(points + third, count - third, &lines[2]);
            if (error >= least_error)
                continue;
            lines[1].from_bytes =
                breakpoint(&lines[0], &lines[1], points[second - 1].bytes, points[second].bytes);
            lines[2].from_bytes =
                breakpoint(&lines[1], &lines[2], points[third - 1].bytes, points[third].bytes);
            least_error = error;
            best = fit;
        }
    }
    return best;
}

double fit_seconds(const struct fit *fit, double bytes)
{
    int line = FIT_LINES - 1;
    while (line > 0 && bytes < fit->lines[line].from_bytes)
        line--;
    return line_seconds(&fit->lines[line], bytes);
}

double fit_bytes_at_rate(const struct fit *fit, double bytes_per_second)
{
    for (int i = 0; i < FIT_LINES; i++) {
        const struct fit_line *line = &fit->lines[i];
        if (line->from_bytes >= bytes_per_second * line_seconds(line, line->from_bytes))
            return line->from_bytes;
        double spare = 1 - bytes_per_second * line->seconds_per_byte;
        double bytes = ceil(bytes_per_second * line->seconds / spare);
        if (spare > 0 && (i + 1 == FIT_LINES || bytes < line[1].from_bytes))
            return bytes;
    }
    return INFINITY;
}
