/* Turns what the programs print into the members of a result. */
#pragma once

#include "cli/document.h"

/* The rest of the first line that begins with `start`, with its blanks evened out; or NULL. */
json_t *findings_read_text(const char *output, const char *start);

/* These add to a library's object. `source` is "PROGRAM CASE". */
bool findings_add_figures(json_t *library, const char *source, const char *output,
                          struct error *error);
bool findings_add_curve(json_t *library, const char *output, struct error *error);
bool findings_add_collectives(json_t *library, const char *output, struct error *error);

/* `parts` is what standards.py lists. */
bool findings_add_exports(json_t *library, json_t *parts, const char *output, struct error *error);

/* Adds the map, with its slow links, to the result itself. */
bool findings_add_pairs(json_t *result, int hosts, const char *output, struct error *error);
