/* The summary has a column for each library. The page itself is cli/pages/bench.js. */
#include "cli/bench/report.h"

#include "cli/bench/figures.h"
#include "cli/bench/result.h"
#include "cli/page.h"
#include "cli/quantity.h"

#include <string.h>

extern const char pages_bench_js[];

enum {
    LABEL_COLUMNS = 34,
    VALUE_COLUMNS = 13,
    MAX_LISTED_LINKS = 6,
};

static const struct {
    const char *name;                   /* For the page. */
    struct shown (*show)(double value); /* For the terminal, which shows no count. */
} units[] = {
    [UNIT_SECONDS] = {"seconds", show_seconds},
    [UNIT_BYTES] = {"bytes", show_bytes},
    [UNIT_BANDWIDTH] = {"bandwidth", show_bandwidth},
    [UNIT_RATE] = {"rate", show_frequency},
    [UNIT_SHARE] = {"share", show_share},
    [UNIT_COUNT] = {"count", NULL},
};

static struct shown show_member(json_t *object, const char *key, enum figure_unit unit)
{
    json_t *value = json_object_get(object, key);
    return value ? units[unit].show(json_number_value(value)) : (struct shown){"-"};
}

static const char *name_of(json_t *object)
{
    return json_string_value(json_object_get(object, "name"));
}

static void print_heading(json_t *measured, json_t *libraries, FILE *out)
{
    json_t *hosts = json_object_get(measured, "hosts"), *library;
    if (json_array_size(hosts) == 1)
        fprintf(out, "\nInside %s", name_of(json_array_get(hosts, 0)));
    else
        fprintf(out, "\nFrom %s to %s", name_of(json_array_get(hosts, 0)),
                name_of(json_array_get(hosts, 1)));
    fprintf(out, "; collectives over %d ranks%s\n%*s",
            (int)json_integer_value(json_object_get(measured, "ranks")),
            json_is_true(json_object_get(measured, "crowded")) ? ", which outnumber the CPUs" : "",
            LABEL_COLUMNS, "");
    size_t index;
    json_array_foreach (libraries, index, library)
        fprintf(out, "%*s", VALUE_COLUMNS, name_of(library));
    fputc('\n', out);
}

/* Makes a library's cell of a row. */
typedef struct shown cell_maker(json_t *library, const void *argument);

static void print_row(const char *label, json_t *libraries, cell_maker *make_cell,
                      const void *argument, FILE *out)
{
    json_t *library;
    size_t index;
    bool has_value = false;
    json_array_foreach (libraries, index, library)
        has_value |= strcmp(make_cell(library, argument).text, "-") != 0;
    if (!has_value)
        return;
    fprintf(out, "%-*s", LABEL_COLUMNS, label);
    json_array_foreach (libraries, index, library) {
        struct shown cell = make_cell(library, argument);
        fprintf(out, "%*s", VALUE_COLUMNS + (strstr(cell.text, "µ") != NULL), cell.text);
    }
    fputc('\n', out);
}

static struct shown figure_cell(json_t *library, const void *argument)
{
    const struct figure *figure = argument;
    return show_member(library, figure->key, figure->unit);
}

static struct shown error_cell(json_t *library, const void *key)
{
    return show_member(json_object_get(json_object_get(library, "fit"), key), "median", UNIT_SHARE);
}

static struct shown exports_cell(json_t *library, const void *prefix)
{
    json_t *part;
    size_t index;
    int all = 0, all_exported = 0;
    json_array_foreach (json_object_get(library, "exports"), index, part) {
        const char *standard = "";
        int functions = 0, exported = 0;
        json_unpack(part, "{ss si si}", "standard", &standard, "functions", &functions, "exported",
                    &exported);
        if (strncmp(standard, prefix, strlen(prefix)) == 0) {
            all += functions;
            all_exported += exported;
        }
    }
    struct shown cell = {"-"};
    if (all > 0)
        snprintf(cell.text, sizeof cell.text, "%d/%d", all_exported, all);
    return cell;
}

static void print_fit(json_t *library, FILE *out)
{
    struct measured_network network;
    struct error error;
    if (!result_network(library, &network, &error))
        return;
    fprintf(out, "\nThe time of a message with %s, fitted to sizes up to %s:\n", name_of(library),
            show_member(library, "largest_bytes", UNIT_BYTES).text);
    const struct fit *fit = &network.fit;
    for (const struct fit_line *line = fit->lines; line < fit->lines + FIT_LINES; line++) {
        fprintf(out, "  from %-10s%s", show_bytes(line->from_bytes).text,
                show_seconds(fit_seconds(fit, line->from_bytes)).text);
        if (line->seconds_per_byte > 0)
            fprintf(out, ", and further bytes at %s",
                    show_bandwidth(1 / line->seconds_per_byte).text);
        fputc('\n', out);
    }
}

static const char *host_name(json_t *hosts, json_t *number)
{
    return name_of(json_array_get(hosts, (size_t)json_integer_value(number)));
}

static void print_pairs(json_t *pairs, json_t *hosts, FILE *out)
{
    fprintf(out, "\nA good link among the %zu hosts has %s and %s.\n", json_array_size(hosts),
            show_member(pairs, "latency_seconds", UNIT_SECONDS).text,
            show_member(pairs, "bytes_per_second", UNIT_BANDWIDTH).text);
    json_t *each;
    size_t index, slow = 0;
    json_array_foreach (json_object_get(pairs, "slow_hosts"), index, each)
        fprintf(out, "  Slow with every other host: %s\n", host_name(hosts, each));
    json_array_foreach (json_object_get(pairs, "links"), index, each)
        if (json_is_true(json_object_get(each, "slow")) && ++slow <= MAX_LISTED_LINKS)
            fprintf(out, "  Slow: %s to %s, %s and %s\n",
                    host_name(hosts, json_object_get(each, "from")),
                    host_name(hosts, json_object_get(each, "to")),
                    show_member(each, "latency_seconds", UNIT_SECONDS).text,
                    show_member(each, "bytes_per_second", UNIT_BANDWIDTH).text);
    if (slow > MAX_LISTED_LINKS)
        fprintf(out, "  The report has %zu more slow links.\n", slow - MAX_LISTED_LINKS);
    if (slow == 0)
        fputs("  No link is slow.\n", out);
}

void report_summarize(json_t *result, FILE *out)
{
    json_t *measured = json_object_get(result, "measured");
    json_t *libraries = json_object_get(result, "libraries");
    print_heading(measured, libraries, out);
    for (const struct figure *figure = figures; figure->key; figure++)
        if (figure->role == ROLE_HEADLINE)
            print_row(figure->label, libraries, figure_cell, figure, out);
    print_row("Fit's error on held-out sizes", libraries, error_cell, "held_out_error", out);
    print_row("MPI functions exported", libraries, exports_cell, "MPI", out);
    print_row("OpenSHMEM functions exported", libraries, exports_cell, "OpenSHMEM", out);
    print_fit(json_array_get(libraries, 0), out);
    if (json_object_get(result, "pairs"))
        print_pairs(json_object_get(result, "pairs"), json_object_get(measured, "hosts"), out);
}

bool report_write(const char *path, bool force, json_t *results, struct error *error)
{
    json_t *rows = json_array();
    for (const struct figure *figure = figures; figure->key; figure++)
        json_array_append_new(rows, json_pack("{ss ss ss sb}", "key", figure->key, "label",
                                              figure->label, "unit", units[figure->unit].name,
                                              "is_context", figure->role == ROLE_CONTEXT));
    json_t *data = json_pack("{so sO}", "figures", rows, "results", results);
    const char *title = json_array_size(results) > 1 ? "Networks compared" : "Network report";
    bool is_written = page_write(path, force, title, data, pages_bench_js, error);
    json_decref(data);
    return is_written;
}
