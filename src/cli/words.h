/* Lists of strings, such as a program's arguments. */
#pragma once

#include "base/error.h"

/* A zeroed list is empty; any other ends with NULL. */
struct word_list {
    char **words;
    size_t count;
};

PRINTF_LIKE(2) void word_list_add(struct word_list *list, const char *format, ...);

/* Adds each of `words`, which may be NULL, or else ends with it. */
void word_list_extend(struct word_list *list, char *const *words);

/* Adds the words of a line. Quotes and backslashes work as in a shell, a comment begins with #, and
 * nothing is expanded. Fails if a quote is left open. */
bool word_list_split(struct word_list *list, const char *line);

void word_list_free(struct word_list *list);
