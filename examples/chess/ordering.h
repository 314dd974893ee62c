/* Guesses which moves are best. Alpha-beta is quick only if those come first. Each rank learns from
 * its own searches. */
#pragma once

#include "moves.h"

/* The moves of a node that nobody has started on, in no order. */
struct move_queue {
    struct move_list list;
    int promise[MAX_MOVES];
};

void ordering_forget(void);

/* Rates the moves in the queue's list. The favourite, if it is among them, will come first. */
void ordering_rate(struct move_queue *queue, const struct position *position, int ply,
                   move_t favourite);

void ordering_note_cut_off(const struct position *position, move_t move, int ply, int depth);

/* Whether the move captures a lesser piece that is defended. */
bool seems_to_lose_material(const struct position *position, move_t move);

/* Takes the most promising move out. NO_MOVE if none is left. */
move_t queue_take(struct move_queue *queue);

/* Adds a move that will come after the others that were added in this way. */
void queue_append(struct move_queue *queue, move_t move);
