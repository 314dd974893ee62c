/* Reports as single HTML files that work offline.
 *
 * The build embeds each file of cli/pages as a string named for it: NAME.js is pages_NAME_js. */
#pragma once

#include "cli/document.h"

/* The page shows `title` and runs `script`, which finds the value in the constant `data` and
 * builds the rest with the functions of pages/common.js. Writes as document_write does. */
bool page_write(const char *path, bool force, const char *title, const json_t *data,
                const char *script, struct error *error);
