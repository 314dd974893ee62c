/* Turns a table of options into the arguments of getopt_long_only, and into help. */
#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_OPTIONS = 127,
    MAX_NAME_BYTES = 32,
    FIRST_ROW_CODE = UCHAR_MAX + 1, /* Below it, getopt returns the letter of a form such as -n4. */
};

/* `abbreviation` is one more spelling; or NULL. */
static int next_code(const struct command_syntax *syntax, const struct option *abbreviation,
                     int count, char **arguments)
{
    struct option table[MAX_OPTIONS + 2] = {0};
    char letters[sizeof "+:" + 2 * MAX_OPTIONS];
    char *end = stpcpy(letters, syntax->ends_at_operand ? "+:" : ":");
    int row = 0;
    for (; row < MAX_OPTIONS && syntax->options[row].name; row++) {
        const struct command_option *option = &syntax->options[row];
        table[row] = (struct option){option->name, !!option->value, NULL, FIRST_ROW_CODE + row};
        if (strlen(option->name) == 1 && option->value)
            end = stpcpy(stpcpy(end, option->name), ":");
    }
    if (abbreviation)
        table[row] = *abbreviation;
    return getopt_long_only(count, arguments, letters, table, NULL);
}

static bool is_senior(const struct command_syntax *syntax, const char *name)
{
    const char *rest = syntax->seniors ? syntax->seniors : "";
    for (size_t length; *rest; rest += length + (rest[length] == ' ')) {
        length = strcspn(rest, " ");
        if (length == strlen(name) && strncmp(rest, name, length) == 0)
            return true;
    }
    return false;
}

/* Reads again the word that getopt has just refused, if it abbreviates one senior option. */
static int settle_ambiguity(const struct command_syntax *syntax, int count, char **arguments)
{
    const char *word = arguments[optind - 1] + strspn(arguments[optind - 1], "-");
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    struct option abbreviation = {name, 0, NULL, 0};
    int matches = 0;
    for (int row = 0; syntax->options[row].name; row++) {
        const struct command_option *option = &syntax->options[row];
        if (strncmp(option->name, name, strlen(name)) == 0 && is_senior(syntax, option->name)) {
            abbreviation = (struct option){name, !!option->value, NULL, FIRST_ROW_CODE + row};
            matches++;
        }
    }
    if (matches != 1)
        return '?';
    optind--;
    return next_code(syntax, &abbreviation, count, arguments);
}

bool options_next(const struct command_syntax *syntax, int count, char **arguments,
                  const struct command_option **option, struct error *error)
{
    *option = NULL;
    int code = next_code(syntax, NULL, count, arguments);
    if (code == '?')
        code = settle_ambiguity(syntax, count, arguments);
    if (code == -1)
        return true;
    const char *word = arguments[optind - 1];
    if (code == ':')
        return error_set(error, "%.100s needs a value", word);
    /* Another launcher's -nolocal is not -n with a value. */
    if (code == '?' || (code < FIRST_ROW_CODE && optarg != word && isalpha((unsigned char)*optarg)))
        return error_set(error, "%.100s is not an option; `sinew %s --help` lists them", word,
                         syntax->command);

    *option = syntax->options + MAX(code - FIRST_ROW_CODE, 0);
    while (code < FIRST_ROW_CODE && strcmp((*option)->name, (char[]){(char)code, '\0'}) != 0)
        ++*option;
    optarg = optarg ? optarg : "";
    return true;
}

bool options_parse(const struct command_syntax *syntax, int count, char **arguments,
                   const char **values, struct error *error)
{
    for (const struct command_option *option;
         options_next(syntax, count, arguments, &option, error);) {
        if (!option)
            return true;
        values[option->id] = optarg;
    }
    return false;
}

void options_print_help(const struct command_syntax *syntax)
{
    fputs("Usage: ", stdout);
    for (const char *letter = syntax->usage; *letter; letter++)
        printf("%c%s", *letter, *letter == '\n' ? "       " : "");
    printf("\n\n%s\n\n", syntax->about);
    for (const struct command_option *option = syntax->options; option->name; option++) {
        char usage[48];
        snprintf(usage, sizeof usage, "%s%s %s", strlen(option->name) > 2 ? "--" : "-",
                 option->name, option->value ? option->value : "");
        printf("  %-24s %s\n", usage, option->help);
    }
}
