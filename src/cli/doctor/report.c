/* Prints each fact and finding once, with the hosts that have it, so that the report's length does
 * not grow with their number. */
#include "cli/doctor/report.h"

#include "cli/doctor/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ALIKE = 3, /* Values of one fact, or findings on one topic. */
    NAME_COLUMNS = 22,
    PAGE_COLUMNS = 100,
};

/* Some texts are another program's, or another host's. */
static void print_safely(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        putchar((unsigned char)text[i] < ' ' || text[i] == '\x7f' ? '?' : text[i]);
}

static void print_wrapped(const char *label, int indent, const char *text)
{
    int column = printf("%-*s", indent, label);
    for (bool is_first = true; *text; is_first = false) {
        size_t length = strcspn(text, " ");
        if (!is_first && column + 1 + (int)length > PAGE_COLUMNS)
            column = printf("\n%*s", indent, "") - 1;
        else if (!is_first)
            column += printf(" ");
        print_safely(text, length);
        column += (int)length;
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
}

/* A value, and the hosts that have it. */
struct group {
    json_t *value;
    bool *is_member;
    int size;
    int first;
};

struct groups {
    struct group *items;
    int count;
};

/* A host of -1 is none. */
static void groups_add(struct groups *groups, const struct report *report, json_t *value, int host)
{
    int i = 0;
    while (i < groups->count && !json_equal(groups->items[i].value, value))
        i++;
    if (i == groups->count) {
        groups->items = realloc(groups->items, (size_t)++groups->count * sizeof *groups->items);
        if (!groups->items)
            fatal(NULL, "out of memory");
        groups->items[i] =
            (struct group){value, allocate((size_t)report->hosts->count, sizeof(bool)), 0, host};
    }
    if (host >= 0 && !groups->items[i].is_member[host]) {
        groups->items[i].is_member[host] = true;
        groups->items[i].size++;
    }
}

static void groups_free(struct groups *groups)
{
    for (int i = 0; i < groups->count; i++)
        free(groups->items[i].is_member);
    free(groups->items);
}

static const json_t *chart_at(const struct report *report, int host)
{
    return host < report->hosts->count ? report->charts[host] : report->whole;
}

static int compare_sizes(const void *left, const void *right)
{
    const struct group *one = left;
    const struct group *other = right;
    return one->size != other->size ? other->size - one->size : one->first - other->first;
}

static void print_fact(const struct report *report, const char *name)
{
    struct groups groups = {0};
    for (int host = 0; host <= report->hosts->count; host++) {
        json_t *value = json_object_get(chart_facts(chart_at(report, host)), name);
        if (json_is_string(value))
            groups_add(&groups, report, value, host < report->hosts->count ? host : -1);
    }
    if (groups.count > 1)
        qsort(groups.items, (size_t)groups.count, sizeof *groups.items, compare_sizes);
    int shown = report->shows_all ? groups.count : MIN(groups.count, MOST_ALIKE);
    for (int i = 0; i < shown; i++) {
        struct phrase text = phrase("%s", json_string_value(groups.items[i].value));
        if (groups.count > 1)
            phrase_add(&text, " on %s", names_of(report->hosts, groups.items[i].is_member).text);
        print_wrapped(i == 0 ? name : "", NAME_COLUMNS, text.text);
    }
    if (shown < groups.count)
        printf("%*sand %d other kinds\n", NAME_COLUMNS, "", groups.count - shown);
    groups_free(&groups);
}

static void print_facts(const struct report *report)
{
    json_t *names = json_object();
    for (int host = 0; host <= report->hosts->count; host++)
        json_object_update_missing(names, chart_facts(chart_at(report, host)));
    for (void *each = json_object_iter(names); each; each = json_object_iter_next(names, each))
        print_fact(report, json_object_iter_key(each));
    json_decref(names);
}

static bool pass_mark(const char **text, const char *mark)
{
    bool is_there = strncmp(*text, mark, strlen(mark)) == 0;
    *text += is_there ? strlen(mark) : 0;
    return is_there;
}

/* `host` is NULL if they are for several. */
static void print_commands(const char *commands, const struct host *host)
{
    for (; *commands; commands += *commands == '\n') {
        fputs("      ", stdout);
        while (*commands && *commands != '\n') {
            bool is_login = pass_mark(&commands, DOCTOR_HOST);
            if (is_login && host && host->user)
                printf("%s@", host->user);
            if (is_login || pass_mark(&commands, DOCTOR_NAME))
                fputs(host ? host->name : "HOST", stdout);
            else
                print_safely(commands++, 1);
        }
        putchar('\n');
    }
}

static bool stops_jobs(const struct report *report, const struct finding *finding)
{
    return finding->severity == STOPS_JOBS ||
           (finding->severity == MAY_STOP_JOBS && report->has_trial_failed);
}

static void print_finding(const struct report *report, const struct group *group,
                          const struct finding *finding)
{
    bool stops = stops_jobs(report, finding);
    struct phrase title = phrase("%s", stops ? "ERROR" : "Warning");
    if (group->size > 0)
        phrase_add(&title, " on %s", names_of(report->hosts, group->is_member).text);
    putchar('\n');
    print_wrapped("", 0, phrase("%s: %s.", title.text, finding->text).text);
    print_wrapped("  Cost:", (int)strlen("  Cost: "),
                  stops ? group->size > 0 && report->hosts->count > 1
                              ? "No job can run on this set of hosts."
                              : "No job can run."
                        : finding->cost);
    print_wrapped("  Cure:", (int)strlen("  Cure: "), finding->cure);
    print_commands(finding->commands,
                   group->size == 1 ? &report->hosts->hosts[group->first] : NULL);
}

/* Prints those that stop jobs, or the others. Returns how many there are. */
static int print_findings(const struct report *report, const struct groups *groups, bool stoppers)
{
    json_t *counts = json_object();
    int total = 0;
    for (const struct group *group = groups->items; group < groups->items + groups->count;
         group++) {
        struct finding finding;
        if (!finding_read(group->value, &finding) || stops_jobs(report, &finding) != stoppers)
            continue;
        total++;
        json_int_t count = json_integer_value(json_object_get(counts, finding.topic)) + 1;
        json_object_set_new(counts, finding.topic, json_integer(count));
        if (count <= MOST_ALIKE || report->shows_all)
            print_finding(report, group, &finding);
    }
    for (void *each = json_object_iter(counts); each; each = json_object_iter_next(counts, each)) {
        int more = (int)json_integer_value(json_object_iter_value(each)) - MOST_ALIKE;
        if (more > 0 && !report->shows_all)
            printf("\nAnd %d more about %s, which --all lists.\n", more,
                   json_object_iter_key(each));
    }
    json_decref(counts);
    return total;
}

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

void report_print(const struct report *report)
{
    struct groups groups = {0};
    for (int host = 0; host <= report->hosts->count; host++) {
        const json_t *findings = chart_findings(chart_at(report, host));
        for (size_t i = 0; i < json_array_size(findings); i++)
            groups_add(&groups, report, json_array_get(findings, i),
                       host < report->hosts->count ? host : -1);
    }
    print_facts(report);
    int warnings = print_findings(report, &groups, false);
    int errors = print_findings(report, &groups, true);
    groups_free(&groups);
    printf("\nJobs %s: %d error%s, %d warning%s.\n", report->can_run ? "can run" : "cannot run",
           errors, plural(errors), warnings, plural(warnings));
}
