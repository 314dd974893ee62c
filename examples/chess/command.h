/* The words that begin a line of UCI, and how the engine complains. */
#pragma once

enum command {
    UCI,
    DEBUG_MODE,
    IS_READY,
    SET_OPTION,
    REGISTER,
    NEW_GAME,
    POSITION,
    GO,
    STOP,
    PONDER_HIT,
    QUIT,
    NO_COMMAND,
};

/* Finds the line's command, and unless `arguments` is NULL what follows it. The protocol says to
 * skip unknown words before a command. */
enum command find_command(char *line, char **arguments);

void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
