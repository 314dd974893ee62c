/* The UCI command `go`: searches, listens meanwhile, and names the best move. */
#pragma once

#include "worker.h"

/* What the commands before it have set. */
struct session {
    struct game game;
    struct options options;
    bool is_debugging;
};

void go(char *arguments, const struct session *session);
