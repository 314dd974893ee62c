/* A program's output may hold a library's own remarks, so lines that are not rows are skipped. */
#include "cli/bench/findings.h"

#include "cli/bench/figures.h"
#include "cli/bench/fit.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SIZES = 64
};

/* A link is slow beside the one that a quarter of all are better than. With three hosts, one bad
 * cable spoils four of the six, and so the median. */
static const double reference_quantile = 0.25;
static const double slow_bandwidth_share = 0.5;
static const double slow_latency_factor = 3;

/* Returns what follows `start` in the next line that begins with it. */
static const char *find_line(const char **cursor, const char *start)
{
    while (**cursor) {
        const char *line = *cursor, *end = strchrnul(line, '\n');
        *cursor = end + (*end == '\n');
        if (strncmp(line, start, strlen(start)) == 0 && line[strlen(start)] == ' ')
            return line + strlen(start);
    }
    return NULL;
}

/* Reads the next line that is `tag` and `count` finite numbers, and moves the cursor past it. */
static bool read_row(const char **cursor, const char *tag, size_t count, double *values)
{
    for (const char *text; (text = find_line(cursor, tag));) {
        size_t found = 0;
        for (char *end; found < count && *text == ' '; text = end, found++) {
            values[found] = strtod(text, &end);
            if (end == text || !isfinite(values[found]))
                break;
        }
        if (found == count && *text == '\n')
            return true;
    }
    return false;
}

json_t *findings_read_text(const char *output, const char *start)
{
    const char *text = find_line(&output, start);
    char even[512];
    size_t length = 0;
    for (; text && *text && *text != '\n' && length + 1 < sizeof even; text++)
        if (!isblank((unsigned char)*text))
            even[length++] = *text;
        else if (length > 0 && even[length - 1] != ' ')
            even[length++] = ' ';
    even[length] = '\0';
    return text ? document_string(even) : NULL;
}

bool findings_add_figures(json_t *library, const char *source, const char *output,
                          struct error *error)
{
    size_t length = strlen(source);
    for (const struct figure *figure = figures; figure->key; figure++) {
        if (!figure->source || strncmp(figure->source, source, length) != 0 ||
            figure->source[length] != ' ')
            continue;
        char tag[64];
        double value;
        const char *cursor = output;
        snprintf(tag, sizeof tag, "figure%s", figure->source + length);
        if (!read_row(&cursor, tag, 1, &value))
            return error_set(error, "%s printed no %s", source, tag);
        /* Noise can take a share past its bounds. */
        value = figure->unit == UNIT_SHARE ? CLAMP(value, 0, 1) : value;
        json_object_set_new(library, figure->key, json_real(value));
    }
    return true;
}

static int compare_doubles(const void *one, const void *other)
{
    double left = *(const double *)one, right = *(const double *)other;
    return (left > right) - (left < right);
}

/* Sorts them. */
static double quantile(double *values, size_t count, double fraction)
{
    qsort(values, count, sizeof *values, compare_doubles);
    size_t place = (size_t)(fraction * (double)count);
    return values[MIN(place, count - 1)];
}

struct points {
    struct fit_point each[MAX_SIZES];
    size_t count;
};

static json_t *describe_errors(const struct fit *fit, const struct points *points)
{
    double errors[MAX_SIZES];
    for (size_t i = 0; i < points->count; i++)
        errors[i] = fabs(fit_seconds(fit, points->each[i].bytes) / points->each[i].seconds - 1);
    return json_pack("{sf sf}", "median", quantile(errors, points->count, 0.5), "worst",
                     quantile(errors, points->count, 1));
}

static void add_fit(json_t *library, const struct points *given, const struct points *held_out)
{
    struct fit fit = fit_lines(given->each, given->count);
    json_t *lines = json_array();
    for (const struct fit_line *line = fit.lines; line < fit.lines + FIT_LINES; line++)
        json_array_append_new(
            lines, json_pack("{sI sf sf}", "from_bytes", (json_int_t)line->from_bytes, "seconds",
                             line->seconds, "seconds_per_byte", line->seconds_per_byte));
    const struct fit_point *largest = &given->each[given->count - 1];
    double bandwidth = largest->bytes / largest->seconds;
    double half_bytes = fmin(fit_bytes_at_rate(&fit, bandwidth / 2), largest->bytes);
    json_object_update_new(library, json_pack("{sf sf sI sI s{so so so}}", "latency_seconds",
                                              given->each[0].seconds, "bytes_per_second", bandwidth,
                                              "largest_bytes", (json_int_t)largest->bytes,
                                              "half_bandwidth_bytes", (json_int_t)half_bytes, "fit",
                                              "lines", lines, "error", describe_errors(&fit, given),
                                              "held_out_error", describe_errors(&fit, held_out)));
}

/* The fit is given 0 and the powers of two. The odd sizes between them test it. */
bool findings_add_curve(json_t *library, const char *output, struct error *error)
{
    enum {
        BYTES,
        SAMPLES,
        P10,
        MEDIAN,
        P90,
        P99,
        COLUMNS
    };
    struct points given = {0}, held_out = {0};
    json_t *curve = json_array();
    double peak = 0;
    for (double row[COLUMNS];
         json_array_size(curve) < MAX_SIZES && read_row(&output, "size", COLUMNS, row);) {
        if (row[P10] <= 0) /* The clock was too coarse for it. */
            continue;
        json_int_t bytes = (json_int_t)row[BYTES];
        bool is_held_out = (bytes & (bytes - 1)) != 0;
        struct points *points = is_held_out ? &held_out : &given;
        points->each[points->count++] = (struct fit_point){row[BYTES], row[MEDIAN]};
        peak = fmax(peak, row[BYTES] / row[MEDIAN]);
        json_array_append_new(curve, json_pack("{sI sb sI sf sf sf sf}", "bytes", bytes, "held_out",
                                               is_held_out, "samples", (json_int_t)row[SAMPLES],
                                               "p10", row[P10], "median", row[MEDIAN], "p90",
                                               row[P90], "p99", row[P99]));
    }
    if (given.count < FIT_LEAST_POINTS || held_out.count == 0) {
        json_decref(curve);
        return error_set(error, "too few sizes could be timed");
    }
    add_fit(library, &given, &held_out);
    json_object_set_new(library, "peak_bytes_per_second", json_real(peak));
    json_object_set_new(library, "curve", curve);
    return true;
}

bool findings_add_collectives(json_t *library, const char *output, struct error *error)
{
    json_t *rows = json_array();
    for (double row[4]; read_row(&output, "collective", COUNT_OF(row), row);)
        json_array_append_new(rows,
                              json_pack("{sI sf sf sf}", "bytes", (json_int_t)row[0], "broadcast",
                                        row[1], "allreduce", row[2], "alltoall", row[3]));
    json_object_set_new(library, "collectives", rows);
    return json_array_size(rows) > 0 || error_set(error, "no collective was timed");
}

/* Returns the names that are not exported, or NULL. */
static json_t *find_missing(json_t *names, const char **output)
{
    json_t *missing = json_array(), *name;
    size_t index;
    json_array_foreach (names, index, name) {
        char tag[128];
        double is_exported;
        snprintf(tag, sizeof tag, "figure %s", json_string_value(name));
        if (!read_row(output, tag, 1, &is_exported)) {
            json_decref(missing);
            return NULL;
        }
        if (is_exported == 0)
            json_array_append(missing, name);
    }
    return missing;
}

bool findings_add_exports(json_t *library, json_t *parts, const char *output, struct error *error)
{
    json_t *exports = json_array(), *part;
    size_t index;
    json_array_foreach (parts, index, part) {
        json_t *names = json_object_get(part, "names"), *missing = find_missing(names, &output);
        if (!missing) {
            json_decref(exports);
            return error_set(error, "the list of exports is incomplete");
        }
        json_int_t functions = (json_int_t)json_array_size(names);
        json_int_t exported = functions - (json_int_t)json_array_size(missing);
        if (exported == 0)
            json_array_clear(missing);
        json_array_append_new(
            exports, json_pack("{sO sO sI sI so}", "standard", json_object_get(part, "standard"),
                               "part", json_object_get(part, "part"), "functions", functions,
                               "exported", exported, "missing", missing));
    }
    json_object_set_new(library, "exports", exports);
    return true;
}

static double member_quantile(json_t *links, const char *key, double fraction)
{
    double *values = allocate(json_array_size(links), sizeof *values);
    size_t index;
    json_t *link;
    json_array_foreach (links, index, link)
        values[index] = json_real_value(json_object_get(link, key));
    double value = quantile(values, json_array_size(links), fraction);
    free(values);
    return value;
}

/* Marks the slow links, and returns the hosts that have a slow one with every other. */
static json_t *mark_slow(json_t *links, int hosts, double latency, double bandwidth)
{
    bool *is_slow = allocate((size_t)hosts * (size_t)hosts, sizeof *is_slow);
    size_t index;
    json_t *link, *slow_hosts = json_array();
    json_array_foreach (links, index, link) {
        int from = 0, to = 0;
        double seconds = 0, rate = 0;
        json_unpack(link, "{si si sf sf}", "from", &from, "to", &to, "latency_seconds", &seconds,
                    "bytes_per_second", &rate);
        is_slow[from * hosts + to] =
            seconds > slow_latency_factor * latency || rate < slow_bandwidth_share * bandwidth;
        json_object_set_new(link, "slow", json_boolean(is_slow[from * hosts + to]));
    }
    for (int host = 0; host < hosts; host++) {
        int slow_partners = 0;
        for (int other = 0; other < hosts; other++)
            slow_partners += is_slow[host * hosts + other] || is_slow[other * hosts + host];
        if (slow_partners == hosts - 1)
            json_array_append_new(slow_hosts, json_integer(host));
    }
    free(is_slow);
    return slow_hosts;
}

bool findings_add_pairs(json_t *result, int hosts, const char *output, struct error *error)
{
    json_t *links = json_array();
    for (double row[4]; read_row(&output, "pair", COUNT_OF(row), row);)
        if (row[0] >= 0 && row[0] < hosts && row[1] >= 0 && row[1] < hosts)
            json_array_append_new(links,
                                  json_pack("{si si sf sf}", "from", (int)row[0], "to", (int)row[1],
                                            "latency_seconds", row[2], "bytes_per_second", row[3]));
    if (json_array_size(links) != (size_t)hosts * (size_t)(hosts - 1)) {
        json_decref(links);
        return error_set(error, "some pairs were not measured");
    }
    double latency = member_quantile(links, "latency_seconds", reference_quantile);
    double bandwidth = member_quantile(links, "bytes_per_second", 1 - reference_quantile);
    json_t *slow_hosts = mark_slow(links, hosts, latency, bandwidth);
    json_object_set_new(result, "pairs",
                        json_pack("{sf sf so so}", "latency_seconds", latency, "bytes_per_second",
                                  bandwidth, "slow_hosts", slow_hosts, "links", links));
    return true;
}
