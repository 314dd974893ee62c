/* Chooses a move, on rank 0, by searching one ply deeper each time. */
#pragma once

#include "worker.h"

enum {
    MAX_DEPTH = 64
};

struct verdict {
    int depth; /* The last that was finished. */
    int score;
    struct line line; /* Empty if there is no legal move. */
};

struct task {
    const struct game *game;
    struct move_list moves; /* To choose from. */
    struct options options;
    int depth;

    /* Either may be NULL. The first is called often, and the second after each depth. */
    bool (*wants_halt)(void);
    bool (*wants_more)(const struct verdict *verdict);
};

struct verdict think(const struct task *task, struct tally *total);
