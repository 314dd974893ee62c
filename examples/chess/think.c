/* Iterative deepening. Each search leaves best moves in the table for the next one to try first. */
#include "think.h"

#include "cluster.h"
#include "search.h"

/* False if it was halted. A move that has proved better by then still counts. */
static bool deepen(const struct task *task, struct verdict *verdict)
{
    struct move_queue queue = {.list = task->moves};
    struct node root = {
        .position = &task->game->position,
        .depth = verdict->depth + 1,
        .alpha = -INFINITE,
        .beta = INFINITE,
        .queue = &queue,
    };
    ordering_rate(&queue, root.position, 0, verdict->line.moves[0]);
    search_moves(&root);
    if (root.line.length > 0) {
        verdict->score = root.best_score;
        verdict->line = root.line;
    }
    if (is_interrupted())
        return false;
    verdict->depth = root.depth;
    return true;
}

struct verdict think(const struct task *task, struct tally *total)
{
    *total = (struct tally){0};
    if (task->moves.count == 0)
        return (struct verdict){.score = is_in_check(&task->game->position) ? -MATE : DRAW};

    struct verdict verdict = {.line = {1, {task->moves.moves[0]}}};
    cluster_begin_search(task->options, task->wants_halt);
    stack_set_game(task->game, 0);
    while (verdict.depth < task->depth && deepen(task, &verdict))
        if (task->wants_more && !task->wants_more(&verdict))
            break;
    *total = cluster_end_search();
    return verdict;
}
