/* What a position is worth to the side to move, in hundredths of a pawn. */
#pragma once

#include "position.h"

enum {
    MAX_PLY = 128,
    DRAW = 0,
    MATE = 32000, /* Less the plies that it takes from the root. */
    SLOWEST_MATE = MATE - MAX_PLY,
    INFINITE = MATE + 1,
};

extern const int piece_values[PIECE_KINDS];

int evaluate(const struct position *position);

/* True of bare kings, and with one knight or bishop beside them. */
bool lacks_mating_material(const struct position *position);
