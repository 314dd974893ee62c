/* Lines from standard input, read without blocking during a search. */
#pragma once

#include <stdbool.h>

enum {
    MAX_LINE_BYTES = 1 << 20
};

/* Waits for a line, which the caller must free. NULL at the end of the input. */
char *input_next_line(void);

/* The same for a line that was never deferred. NULL if none comes in time; -1 waits for ever. */
char *input_new_line(int timeout_ms);

/* Gives a line back. input_next_line returns such lines first, in order. */
void input_defer(char *text);

bool input_has_ended(void);
