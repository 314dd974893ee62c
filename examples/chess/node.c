/* This rank's stack of nodes. */
#include "node.h"

#include "basics.h"

#include <string.h>

struct stack stack;

void stack_set_game(const struct game *game, int ply)
{
    memcpy(key_at(ply - FIFTY_MOVES_IN_PLIES), &game->history, sizeof game->history);
    *key_at(ply) = game->position.key;
}

struct game stack_game_at(const struct node *node)
{
    struct game game = {.position = *node->position};
    memcpy(&game.history, key_at(node->ply - FIFTY_MOVES_IN_PLIES), sizeof game.history);
    return game;
}

void node_enter(struct node *node)
{
    node->best_score = -INFINITE;
    node->outer = stack.innermost;
    node->level = node->outer ? node->outer->level + 1 : 1;
    stack.innermost = node;
}

void node_leave(struct node *node)
{
    stack.innermost = node->outer;
}

bool node_record(struct node *node, int score, const struct line *line)
{
    node->finished_moves++;
    node->best_score = GREATER(node->best_score, score);
    if (score <= node->alpha)
        return false;
    node->alpha = score;
    node->line = *line;
    return true;
}

void node_interrupt(struct node *node)
{
    /* A waiting node's rank works for a helper, which will pass a better bound on itself. */
    if (!node->is_waiting || node->alpha >= node->beta)
        stack.resume_level = LESSER(stack.resume_level, node->level);
}

void node_resume(const struct node *node)
{
    if (stack.resume_level == node->level)
        stack.resume_level = UNINTERRUPTED;
}
