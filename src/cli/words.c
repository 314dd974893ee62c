/* Builds lists of strings. */
#include "cli/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t";

void word_list_add(struct word_list *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char **words = reallocarray(list->words, list->count + 2, sizeof *words);
    if (!words || vasprintf(&words[list->count], format, arguments) < 0)
        fatal(NULL, "out of memory for a command");
    va_end(arguments);
    words[++list->count] = NULL;
    list->words = words;
}

void word_list_free(struct word_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->words[i]);
    free(list->words);
    *list = (struct word_list){0};
}

void word_list_extend(struct word_list *list, char *const *words)
{
    for (; words && *words; words++)
        word_list_add(list, "%s", *words);
}

/* Returns what follows the word, or NULL. */
static const char *read_word(const char *text, char *word)
{
    char quote = '\0';
    for (; *text && (quote || !strchr(blanks, *text)); text++) {
        if (*text == '\\' && text[1] && (!quote || (quote == '"' && strchr("\"\\$`", text[1]))))
            *word++ = *++text;
        else if (*text == quote)
            quote = '\0';
        else if (!quote && (*text == '"' || *text == '\''))
            quote = *text;
        else
            *word++ = *text;
    }
    *word = '\0';
    return quote ? NULL : text;
}

bool word_list_split(struct word_list *list, const char *line)
{
    char *word = allocate(strlen(line) + 1, 1);
    while (line && *(line += strspn(line, blanks)) && *line != '#')
        if ((line = read_word(line, word)))
            word_list_add(list, "%s", word);
    free(word);
    return line;
}
