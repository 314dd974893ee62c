/* Lists the legal moves of a position. */
#pragma once

#include "position.h"

/* More than nine queens and the other seven pieces would have, each on an empty board. */
enum {
    MAX_MOVES = 324
};

struct move_list {
    int count;
    move_t moves[MAX_MOVES];
};

void list_moves(const struct position *position, struct move_list *list);

/* Only captures, and promotions to a queen. */
void list_captures(const struct position *position, struct move_list *list);

bool list_has(const struct move_list *list, move_t move);
