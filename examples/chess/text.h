/* Words, numbers and moves as text. Case matters in none of them. */
#pragma once

#include "position.h"

#define BLANKS " \t\r\n"

struct move_text {
    char text[sizeof "e7e8q"];
};

/* Cuts the next word out of the text and moves the cursor past it. NULL at the end. */
char *next_word(char **cursor);

/* These three take NULL as a word that matches nothing. */
bool is_word(const char *word, const char *wanted);
bool parse_number(const char *word, int64_t least, int64_t most, int64_t *number);

/* NO_MOVE unless the word is a legal move, such as e2e4, e1g1 or e7e8q. */
move_t parse_move(const struct position *position, const char *word);

struct move_text move_text(move_t move);
