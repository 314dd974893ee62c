/* Counts the sequences of legal moves of a given length, which is how move generators are tested.
 */
#pragma once

#include "position.h"

enum {
    MAX_PERFT_DEPTH = 12
};

/* Collective, after worker_start. Rank 0 prints the count for each first move and then the total,
 * unless it has halted the ranks. */
void perft(const struct position *position, int depth);
