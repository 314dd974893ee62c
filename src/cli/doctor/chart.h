/* A host's chart: the facts about it, and the findings. It is JSON, so that it can travel. */
#pragma once

#include "base/compiler.h"

#include <jansson.h>
#include <stdbool.h>

enum severity {
    STOPS_JOBS,
    MAY_STOP_JOBS, /* The trial job decides. */
    SLOWS_JOBS,
};

/* Hosts with the same finding are listed together, so its texts should not name its own host. In
 * the commands, DOCTOR_NAME stands for that, and DOCTOR_HOST for [USER@]NAME. */
struct finding {
    enum severity severity;
    const char *topic;
    const char *text;
    const char *cost; /* If jobs run all the same. */
    const char *cure;
    const char *commands; /* One on each line. */
};

#define DOCTOR_HOST "{host}"
#define DOCTOR_NAME "{name}"

/* Text by value, which lasts to the end of the expression. */
struct phrase {
    char text[1024];
};

PRINTF_LIKE(1) struct phrase phrase(const char *format, ...);
PRINTF_LIKE(2) void phrase_add(struct phrase *phrase, const char *format, ...);

/* The same, after the separator unless the phrase is empty. */
void phrase_join(struct phrase *phrase, const char *separator, const char *text);

/* A word as a shell must be given it. */
struct phrase phrase_quoted(const char *word);

json_t *chart_new(void);
void chart_add_fact(json_t *chart, const char *name, const char *value);
void chart_add_finding(json_t *chart, struct finding finding);

/* Adds all of another chart. Returns false if that is not one. */
bool chart_merge(json_t *chart, json_t *other);

json_t *chart_facts(const json_t *chart);
json_t *chart_findings(const json_t *chart);

/* The texts last as long as the item. */
bool finding_read(json_t *item, struct finding *finding);

bool chart_has(const json_t *chart, enum severity severity);
