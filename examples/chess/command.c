/* Recognizes commands without changing the line, which may have to wait until a search ends. */
#include "command.h"

#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *const names[NO_COMMAND] = {
    [UCI] = "uci",           [DEBUG_MODE] = "debug",
    [IS_READY] = "isready",  [SET_OPTION] = "setoption",
    [REGISTER] = "register", [NEW_GAME] = "ucinewgame",
    [POSITION] = "position", [GO] = "go",
    [STOP] = "stop",         [PONDER_HIT] = "ponderhit",
    [QUIT] = "quit",
};

enum command find_command(char *line, char **arguments)
{
    for (char *word = line + strspn(line, BLANKS); *word; word += strspn(word, BLANKS)) {
        size_t length = strcspn(word, BLANKS);
        for (enum command command = UCI; command < NO_COMMAND; command++) {
            if (strlen(names[command]) != length || strncasecmp(word, names[command], length) != 0)
                continue;
            if (arguments)
                *arguments = word + length;
            return command;
        }
        word += length;
    }
    return NO_COMMAND;
}

void complain(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fputs("info string error: ", stdout);
    vprintf(format, values);
    putchar('\n');
    va_end(values);
}
