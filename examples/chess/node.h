/* The nodes whose moves a rank is searching, and how news about one of them interrupts it. */
#pragma once

#include "evaluate.h"
#include "ordering.h"

enum {
    MAX_LINE_MOVES = 21
};

/* The best play from a position on. */
struct line {
    uint16_t length;
    move_t moves[MAX_LINE_MOVES];
};

struct node {
    const struct position *position;
    int ply, depth;
    int alpha, beta;
    bool expects_cut_off;
    struct move_queue *queue;

    int finished_moves;
    int best_score;
    struct line line; /* Empty until a move has raised alpha. */
    int loans;        /* Jobs that helpers have yet to report on. */
    bool is_waiting;  /* For those, with no move of its own in hand. */
    bool is_borrowed; /* It stands for another rank's node, and has some of that one's moves. */

    struct node *outer;
    int level; /* On this rank's stack, from 1. */
};

enum {
    HALTED = 0,
    UNINTERRUPTED = INT32_MAX,
};

/* The state of this rank's search. */
struct stack {
    struct node *innermost;
    int resume_level; /* Calls return, with no result, until the node at this level has control. */
    uint64_t keys[FIFTY_MOVES_IN_PLIES + MAX_PLY]; /* The game's history, then one for each ply. */
};

extern struct stack stack;

static inline uint64_t *key_at(int ply)
{
    return &stack.keys[FIFTY_MOVES_IN_PLIES + ply];
}

static inline bool is_interrupted(void)
{
    return stack.resume_level != UNINTERRUPTED;
}

static inline bool node_is_open(const struct node *node)
{
    return node->alpha < node->beta && !is_interrupted();
}

/* Lays down the keys that lead to a position at that ply, or reads them back. */
void stack_set_game(const struct game *game, int ply);
struct game stack_game_at(const struct node *node);

void node_enter(struct node *node);
void node_leave(struct node *node);

/* Takes in the score of one or more moves. True if that raised alpha. */
bool node_record(struct node *node, int score, const struct line *line);

/* Call when mail has raised alpha: what this rank is doing beneath the node is out of date. */
void node_interrupt(struct node *node);

/* Ends the interruption, if it was for this node. */
void node_resume(const struct node *node);
