/* The transposition table: results of earlier searches, spread over the memory of all ranks. */
#pragma once

#include "position.h"

enum bound {
    NO_BOUND,
    AT_LEAST,
    AT_MOST,
    EXACT = AT_LEAST | AT_MOST,
};

struct finding {
    int16_t score;
    move_t move;
    int16_t depth;
    int16_t bound;
};

/* Collective. Makes an empty table with so much on each rank, or keeps the old one and fails. */
bool table_resize(int mebibytes);

/* Collective. */
void table_clear(void);

/* `depth` is that of the search that asks. All zeros if nothing is known. */
struct finding table_read(uint64_t key, int depth);
void table_write(uint64_t key, struct finding finding);
