/* Writes and reads charts. */
#include "cli/doctor/chart.h"

#include "cli/document.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct phrase phrase(const char *format, ...)
{
    struct phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

void phrase_add(struct phrase *phrase, const char *format, ...)
{
    size_t length = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->text + length, sizeof phrase->text - length, format, arguments);
    va_end(arguments);
}

void phrase_join(struct phrase *phrase, const char *separator, const char *text)
{
    phrase_add(phrase, "%s%s", *phrase->text ? separator : "", text);
}

struct phrase phrase_quoted(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:@_";
    if (*word && !word[strspn(word, plain)])
        return phrase("%s", word);
    struct phrase quoted = {"'"};
    for (; *word; word++)
        phrase_add(&quoted, *word == '\'' ? "'\\%c'" : "%c", *word);
    phrase_add(&quoted, "'");
    return quoted;
}

json_t *chart_new(void)
{
    return json_pack("{s{} s[]}", "facts", "findings");
}

json_t *chart_facts(const json_t *chart)
{
    return json_object_get(chart, "facts");
}

json_t *chart_findings(const json_t *chart)
{
    return json_object_get(chart, "findings");
}

void chart_add_fact(json_t *chart, const char *name, const char *value)
{
    json_object_set_new(chart_facts(chart), name, document_string(value));
}

static json_t *text_of(const char *text)
{
    return document_string(text ? text : "");
}

void chart_add_finding(json_t *chart, struct finding finding)
{
    json_array_append_new(chart_findings(chart),
                          json_pack("[i ooooo]", finding.severity, text_of(finding.topic),
                                    text_of(finding.text), text_of(finding.cost),
                                    text_of(finding.cure), text_of(finding.commands)));
}

bool finding_read(json_t *item, struct finding *finding)
{
    int severity = 0;
    bool is_whole = json_unpack(item, "[i sssss!]", &severity, &finding->topic, &finding->text,
                                &finding->cost, &finding->cure, &finding->commands) == 0;
    finding->severity = (enum severity)severity;
    return is_whole && severity >= STOPS_JOBS && severity <= SLOWS_JOBS;
}

bool chart_merge(json_t *chart, json_t *other)
{
    struct finding finding;
    for (size_t i = 0; i < json_array_size(chart_findings(other)); i++)
        if (!finding_read(json_array_get(chart_findings(other), i), &finding))
            return false;
    return json_object_update(chart_facts(chart), chart_facts(other)) == 0 &&
           json_array_extend(chart_findings(chart), chart_findings(other)) == 0;
}

bool chart_has(const json_t *chart, enum severity severity)
{
    struct finding finding;
    for (size_t i = 0; i < json_array_size(chart_findings(chart)); i++)
        if (finding_read(json_array_get(chart_findings(chart), i), &finding) &&
            finding.severity == severity)
            return true;
    return false;
}
