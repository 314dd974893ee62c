/* The side to move may stand on the evaluation or capture. In check it must try every move. */
#include "quiescence.h"

#include "basics.h"
#include "worker.h"

enum {
    POSITIONAL_MARGIN = 200
};

static bool is_hopeless(const struct position *position, move_t move, int shortfall)
{
    int gain = piece_values[captured_piece(position, move)] + piece_values[move_promotion(move)];
    return gain + POSITIONAL_MARGIN < shortfall || seems_to_lose_material(position, move);
}

int search_captures(const struct position *position, int ply, int alpha, int beta)
{
    if (!worker_visit_node())
        return 0;
    if (ply >= MAX_PLY)
        return evaluate(position);
    bool in_check = is_in_check(position);
    int standing = in_check ? -MATE + ply : evaluate(position), best = standing;
    if (best >= beta)
        return best;

    struct move_queue queue;
    (in_check ? list_moves : list_captures)(position, &queue.list);
    ordering_rate(&queue, position, ply, NO_MOVE);
    for (move_t move; best < beta && !is_interrupted() && (move = queue_take(&queue));) {
        alpha = GREATER(alpha, best);
        if (options.prunes && !in_check && is_hopeless(position, move, alpha - standing)) {
            best = alpha; /* The move was judged only against this alpha. */
            continue;
        }
        struct position child = *position;
        position_play(&child, move);
        int score = -search_captures(&child, ply + 1, -beta, -alpha);
        best = GREATER(best, score);
    }
    return best;
}
