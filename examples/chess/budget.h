/* The arguments of `go`: how much a search may spend. */
#pragma once

#include "moves.h"

#define UNLIMITED INT64_MAX

struct budget {
    int64_t depth, nodes, mate_moves, perft_depth;
    int64_t usual_ms; /* No new depth is begun after this. */
    int64_t most_ms;
    bool is_infinite, is_pondering;
    struct move_list moves;
};

/* Complains and returns false if the arguments are wrong. */
bool parse_budget(char *arguments, const struct position *position, struct budget *budget);
