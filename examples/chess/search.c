/* Principal variation search: a node's first move gets the whole window, and each later one is
 * only tested against alpha, unless it proves better. A score outside the window is a bound. */
#include "search.h"

#include "basics.h"
#include "borrow.h"
#include "lend.h"
#include "quiescence.h"
#include "table.h"
#include "worker.h"

#include <stdlib.h>

enum {
    LEAST_NULL_MOVE_DEPTH = 2,
    NULL_MOVE_REDUCTION = 2,
    NULL_MOVE_DEEP_DEPTH = 7, /* From here on the reduction is one more, and it is verified. */
};

static int search(struct node *node);
static int search_children(struct node *node, bool in_check, move_t favourite);

/* A repetition inside the search can be forced again. One from before it must be the third time. */
static bool is_repetition(const struct position *position, int ply)
{
    int earlier_times = 0;
    for (int back = 4; back <= position->repeatable_plies; back += 2)
        if (*key_at(ply - back) == position->key && (back < ply || ++earlier_times == 2))
            return true;
    return false;
}

static bool is_checkmate(const struct position *position)
{
    struct move_list list;
    list_moves(position, &list);
    return list.count == 0 && is_in_check(position);
}

static bool is_drawn(const struct position *position, int ply)
{
    if (position->quiet_plies >= FIFTY_MOVES_IN_PLIES)
        return !is_checkmate(position);
    return is_repetition(position, ply) || lacks_mating_material(position);
}

/* The table counts a mate from the position, and the search counts it from the root. */
static int with_mate_delayed(int score, int plies)
{
    if (abs(score) < SLOWEST_MATE)
        return score;
    return score > 0 ? score - plies : score + plies;
}

/* The key leaves the fifty-move count out, so a score that the rule may touch is not shared. */
static bool may_use_table(const struct node *node)
{
    return options.uses_table && node->position->quiet_plies + node->depth < FIFTY_MOVES_IN_PLIES;
}

/* A search that does not prune must not believe one that did. */
static uint64_t table_key(const struct node *node)
{
    return options.prunes ? node->position->key : ~node->position->key;
}

static bool has_null_window(const struct node *node)
{
    return node->beta - node->alpha == 1;
}

static bool settles(const struct finding *finding, const struct node *node)
{
    return has_null_window(node) && finding->depth >= node->depth &&
           finding->bound & (finding->score >= node->beta ? AT_LEAST : AT_MOST);
}

static void remember(const struct node *node, int score, move_t move, enum bound bound)
{
    if (may_use_table(node) && !is_interrupted())
        table_write(table_key(node), (struct finding){(int16_t)with_mate_delayed(score, -node->ply),
                                                      move, (int16_t)node->depth, (int16_t)bound});
}

static struct node child_of(const struct node *node, const struct position *position, int beta)
{
    return (struct node){
        .position = position,
        .ply = node->ply + 1,
        .depth = node->depth - 1,
        .alpha = -beta,
        .beta = -node->alpha,
        .expects_cut_off = beta - node->alpha == 1 && !node->expects_cut_off,
    };
}

/* Null-move pruning: a side that could pass and still reach beta will reach it with some move. That
 * is false in zugzwang, which is common with only pawns. So that no other zugzwang stays hidden at
 * every depth, a deep node checks with a shallower search of its moves. */
static bool can_afford_to_pass(const struct node *node, move_t favourite)
{
    const struct position *position = node->position;
    bitboard officers = ~(position->of_kind[PAWN] | position->of_kind[KING]);
    if (!options.prunes || !has_null_window(node) || node->depth < LEAST_NULL_MOVE_DEPTH ||
        abs(node->beta) >= SLOWEST_MATE || !(position->of_color[position->mover] & officers) ||
        evaluate(position) < node->beta)
        return false;
    struct position passed = *position;
    position_pass(&passed);
    struct node child = child_of(node, &passed, node->beta);
    bool is_deep = node->depth >= NULL_MOVE_DEEP_DEPTH;
    child.depth -= NULL_MOVE_REDUCTION + is_deep;
    if (-search(&child) < node->beta)
        return false;
    if (!is_deep || is_interrupted())
        return true;
    struct node shallower = *node;
    shallower.depth = child.depth;
    return search_children(&shallower, false, favourite) >= node->beta;
}

static int search_children(struct node *node, bool in_check, move_t favourite)
{
    struct move_queue queue;
    list_moves(node->position, &queue.list);
    if (queue.list.count == 0)
        return in_check ? -MATE + node->ply : DRAW;
    ordering_rate(&queue, node->position, node->ply, favourite);
    node->queue = &queue;
    search_moves(node);
    node->queue = NULL;

    if (node->line.length == 0)
        remember(node, node->best_score, favourite, AT_MOST);
    else
        remember(node, node->best_score, node->line.moves[0],
                 node->best_score >= node->beta ? AT_LEAST : EXACT);
    return node->best_score;
}

/* The result means nothing if the search is interrupted. */
static int search(struct node *node)
{
    const struct position *position = node->position;
    if (is_drawn(position, node->ply))
        return DRAW;
    bool in_check = is_in_check(position);
    node->depth += in_check;
    if (node->depth <= 0 || node->ply >= MAX_PLY)
        return search_captures(position, node->ply, node->alpha, node->beta);
    if (!worker_visit_node())
        return 0;
    if (node->alpha >= MATE - node->ply - 1) /* A quicker mate is known. */
        return node->alpha;
    *key_at(node->ply) = position->key;

    struct finding finding = {0};
    if (may_use_table(node))
        finding = table_read(table_key(node), node->depth);
    finding.score = (int16_t)with_mate_delayed(finding.score, node->ply);
    if (settles(&finding, node))
        return finding.score;
    if (!in_check && can_afford_to_pass(node, finding.move)) {
        remember(node, node->beta, finding.move, AT_LEAST);
        return node->beta;
    }
    return is_interrupted() ? 0 : search_children(node, in_check, finding.move);
}

static int search_move(const struct node *node, move_t move, struct line *line)
{
    struct position position = *node->position;
    position_play(&position, move);
    bool is_eldest = node->finished_moves == 0;
    struct node child = child_of(node, &position, is_eldest ? node->beta : node->alpha + 1);
    int score = -search(&child);
    if (!is_eldest && score > node->alpha && score < node->beta && !is_interrupted()) {
        child = child_of(node, &position, node->beta);
        score = -search(&child);
    }

    line->length = (uint16_t)LESSER(child.line.length + 1, MAX_LINE_MOVES);
    line->moves[0] = move;
    for (int i = 1; i < line->length; i++)
        line->moves[i] = child.line.moves[i - 1];
    return score;
}

/* If another rank raises the node's alpha meanwhile, the move starts again with the new bound. */
static void settle_move(struct node *node, move_t move)
{
    while (node_is_open(node)) {
        int64_t useful_nodes = tally.nodes - tally.wasted_nodes;
        struct line line = {0};
        int score = search_move(node, move, &line);
        if (!is_interrupted()) {
            if (node_record(node, score, &line) && (node->loans > 0 || node->is_borrowed)) {
                lend_share_bound(node);
                borrow_share_bound(node);
            }
            return;
        }
        tally.wasted_nodes = tally.nodes - useful_nodes;
        node_resume(node);
    }
}

void search_moves(struct node *node)
{
    node_enter(node);
    for (move_t move; node_is_open(node) && (move = queue_take(node->queue));) {
        lend_offer(node);
        settle_move(node, move);
    }
    if (node->loans > 0) {
        borrow_from_helpers(node);
        lend_recall(node);
    }
    if (node->best_score >= node->beta)
        ordering_note_cut_off(node->position, node->line.moves[0], node->ply, node->depth);
    node_leave(node);
}
