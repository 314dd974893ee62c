/* Parses `go`, and divides the time on the clock among the moves to come. */
#include "budget.h"

#include "basics.h"
#include "command.h"
#include "perft.h"
#include "text.h"

#include <inttypes.h>
#include <stddef.h>

#define LARGEST INT64_C(1000000000000000)

enum {
    EXPECTED_MOVES_TO_GO = 30,
    RESERVE_MS = 30, /* For the answer to reach the clock. */
};

struct clocks {
    int64_t left_ms[2], increment_ms[2], moves_to_go;
};

struct parameter {
    const char *name;
    int64_t *value;
    int64_t least, most;
};

static void allot_time(const struct clocks *clocks, int mover, struct budget *budget)
{
    if (clocks->left_ms[mover] == UNLIMITED)
        return;
    int64_t moves = clocks->moves_to_go > 0 ? clocks->moves_to_go : EXPECTED_MOVES_TO_GO;
    int64_t usable_ms = GREATER(clocks->left_ms[mover] - RESERVE_MS, 0);
    int64_t share_ms = usable_ms / moves + clocks->increment_ms[mover];
    budget->usual_ms = share_ms / 2;
    budget->most_ms = LESSER(budget->most_ms, LESSER(2 * share_ms, usable_ms * 3 / 4));
}

static bool parse_value(const char *name, char **cursor, struct budget *budget,
                        struct clocks *clocks)
{
    const struct parameter parameters[] = {
        {"depth", &budget->depth, 0, LARGEST},
        {"nodes", &budget->nodes, 0, LARGEST},
        {"mate", &budget->mate_moves, 1, LARGEST},
        {"perft", &budget->perft_depth, 0, MAX_PERFT_DEPTH},
        {"movetime", &budget->most_ms, 0, LARGEST},
        {"wtime", &clocks->left_ms[WHITE], -LARGEST, LARGEST},
        {"btime", &clocks->left_ms[BLACK], -LARGEST, LARGEST},
        {"winc", &clocks->increment_ms[WHITE], 0, LARGEST},
        {"binc", &clocks->increment_ms[BLACK], 0, LARGEST},
        {"movestogo", &clocks->moves_to_go, 0, LARGEST},
    };
    for (int i = 0; i < LENGTH(parameters); i++) {
        const struct parameter *parameter = &parameters[i];
        if (!is_word(name, parameter->name))
            continue;
        if (parse_number(next_word(cursor), parameter->least, parameter->most, parameter->value))
            return true;
        complain("go: %s needs a number from %" PRId64 " to %" PRId64, parameter->name,
                 parameter->least, parameter->most);
        return false;
    }
    complain("go: '%.40s' is neither a parameter nor a legal move after searchmoves", name);
    return false;
}

bool parse_budget(char *arguments, const struct position *position, struct budget *budget)
{
    *budget = (struct budget){.depth = UNLIMITED,
                              .nodes = UNLIMITED,
                              .mate_moves = UNLIMITED,
                              .perft_depth = UNLIMITED,
                              .usual_ms = UNLIMITED,
                              .most_ms = UNLIMITED};
    struct clocks clocks = {.left_ms = {UNLIMITED, UNLIMITED}};
    bool takes_moves = false;
    for (const char *word; (word = next_word(&arguments));) {
        move_t move = takes_moves ? parse_move(position, word) : NO_MOVE;
        if (move != NO_MOVE) {
            if (!list_has(&budget->moves, move))
                budget->moves.moves[budget->moves.count++] = move;
        } else if (is_word(word, "searchmoves")) {
            takes_moves = true;
        } else if (is_word(word, "infinite")) {
            budget->is_infinite = true;
        } else if (is_word(word, "ponder")) {
            budget->is_pondering = true;
        } else if (!parse_value(word, &arguments, budget, &clocks)) {
            return false;
        }
    }
    if (budget->moves.count == 0)
        list_moves(position, &budget->moves);
    allot_time(&clocks, position->mover, budget);
    if (budget->depth == UNLIMITED && budget->nodes == UNLIMITED &&
        budget->mate_moves == UNLIMITED && budget->perft_depth == UNLIMITED &&
        budget->most_ms == UNLIMITED)
        budget->is_infinite = true;
    return true;
}
