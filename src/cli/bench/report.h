/* Shows results: briefly on the terminal, and in full as a page. */
#pragma once

#include "cli/document.h"

void report_summarize(json_t *result, FILE *out);

/* `results` is an array of objects, each with a "file" name and its "result". */
bool report_write(const char *path, bool force, json_t *results, struct error *error);
