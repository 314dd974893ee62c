/* Turns a table of options into the arguments of getopt_long_only, and into help. */
#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_OPTIONS = 127,
    FIRST_ROW_CODE = UCHAR_MAX + 1, /* Below it, getopt returns the letter of a form such as -n4. */
};

static int next_code(const struct command_syntax *syntax, int count, char **arguments)
{
    struct option table[MAX_OPTIONS + 1] = {0};
    char letters[sizeof "+:" + 2 * MAX_OPTIONS];
    char *end = stpcpy(letters, syntax->ends_at_operand ? "+:" : ":");
    for (int row = 0; row < MAX_OPTIONS && syntax->options[row].name; row++) {
        const struct command_option *option = &syntax->options[row];
        table[row] = (struct option){option->name, !!option->value, NULL, FIRST_ROW_CODE + row};
        if (strlen(option->name) == 1 && option->value)
            end = stpcpy(stpcpy(end, option->name), ":");
    }
    return getopt_long_only(count, arguments, letters, table, NULL);
}

bool options_next(const struct command_syntax *syntax, int count, char **arguments,
                  const struct command_option **option, struct error *error)
{
    *option = NULL;
    int code = next_code(syntax, count, arguments);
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
