/* The order is: the favourite, good captures, the killers (the quiet moves that last cut off at the
 * same ply), other quiet moves by how often they have cut off, and bad captures. */
#include "ordering.h"

#include "evaluate.h"

#include <string.h>

enum {
    FAVOURITE = 1 << 30,
    GOOD_CAPTURE = 1 << 29,
    KILLER = 1 << 28,
    MOST_MERIT = 1 << 20,
    BAD_CAPTURE = -(1 << 20),
    EVEN_TRADE_MARGIN = 50,
};

static move_t killers[MAX_PLY][2];
static int merits[2][PIECE_KINDS][SQUARES];

void ordering_forget(void)
{
    memset(killers, 0, sizeof killers);
    memset(merits, 0, sizeof merits);
}

static int *merit_of(const struct position *position, move_t move)
{
    return &merits[position->mover][position->board[move_from(move)]][move_to(move)];
}

static int material_won(const struct position *position, move_t move)
{
    return piece_values[captured_piece(position, move)] + piece_values[move_promotion(move)];
}

bool seems_to_lose_material(const struct position *position, move_t move)
{
    int from = move_from(move);
    return piece_values[position->board[from]] > material_won(position, move) + EVEN_TRADE_MARGIN &&
           attackers(position, !position->mover, move_to(move), occupied(position) ^ bit(from));
}

static int promise_of(const struct position *position, move_t move, int ply)
{
    int won = material_won(position, move);
    if (won > 0)
        return (seems_to_lose_material(position, move) ? BAD_CAPTURE : GOOD_CAPTURE) + won -
               position->board[move_from(move)];
    if (move == killers[ply][0])
        return KILLER + 1;
    return move == killers[ply][1] ? KILLER : *merit_of(position, move);
}

void ordering_rate(struct move_queue *queue, const struct position *position, int ply,
                   move_t favourite)
{
    for (int i = 0; i < queue->list.count; i++) {
        move_t move = queue->list.moves[i];
        queue->promise[i] = move == favourite ? FAVOURITE : promise_of(position, move, ply);
    }
}

void ordering_note_cut_off(const struct position *position, move_t move, int ply, int depth)
{
    if (material_won(position, move) > 0)
        return;
    if (killers[ply][0] != move) {
        killers[ply][1] = killers[ply][0];
        killers[ply][0] = move;
    }
    int *merit = merit_of(position, move);
    *merit += depth * depth;
    if (*merit > MOST_MERIT)
        *merit /= 2;
}

move_t queue_take(struct move_queue *queue)
{
    if (queue->list.count == 0)
        return NO_MOVE;
    int best = 0, last = --queue->list.count;
    for (int i = 1; i <= last; i++)
        if (queue->promise[i] > queue->promise[best])
            best = i;
    move_t move = queue->list.moves[best];
    queue->list.moves[best] = queue->list.moves[last];
    queue->promise[best] = queue->promise[last];
    return move;
}

void queue_append(struct move_queue *queue, move_t move)
{
    int index = queue->list.count++;
    queue->list.moves[index] = move;
    queue->promise[index] = -index;
}
