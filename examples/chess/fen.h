/* Reads a position in Forsyth-Edwards Notation. */
#pragma once

#include "position.h"

#define START_FEN "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"

enum {
    MAX_FEN_BYTES = 256
};

/* Returns NULL, or what is wrong with the text. The two counters at its end may be left out. */
const char *parse_fen(const char *fen, struct position *position);
