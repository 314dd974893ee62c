/* Writes a text file whole or not at all. */
#pragma once

#include <stdbool.h>

/* Ends the last line if the text does not. On failure errno has the cause, which is EEXIST for a
 * file that may not be replaced. */
bool whole_file_write(const char *path, bool may_replace, const char *text);
