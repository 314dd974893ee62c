/* During a search `isready`, `stop`, `ponderhit` and `quit` take effect at once, and other commands
 * wait for its end. What follows another `go` belongs to that search, so a script of commands can
 * be piped in. During a perft only `stop` does not wait: scripts follow one with `isready` or
 * `quit`, and expect the count first. */
#include "go.h"

#include "basics.h"
#include "budget.h"
#include "cluster.h"
#include "command.h"
#include "input.h"
#include "text.h"
#include "think.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static struct current_search {
    struct budget budget;
    int64_t began_ns;
    int64_t clock_began_ns; /* Later, after pondering. */
    bool is_stopped;
    bool is_go_deferred;
} current;

static int64_t ms_since(int64_t then_ns)
{
    return (now_ns() - then_ns) / 1000000;
}

static bool awaits_user(void)
{
    return current.budget.is_infinite || current.budget.is_pondering;
}

static void hear(char *line)
{
    enum command command = find_command(line, NULL);
    bool is_search = current.budget.perft_depth == UNLIMITED;
    current.is_stopped |= command == STOP || (command == QUIT && is_search);
    current.is_go_deferred |= command == GO;
    if (command == IS_READY && is_search) {
        puts("readyok");
        free(line);
        return;
    }
    if (command == PONDER_HIT && current.budget.is_pondering) {
        current.budget.is_pondering = false;
        current.clock_began_ns = now_ns();
    }
    input_defer(line);
}

static void listen_to_user(int timeout_ms)
{
    char *line;
    while (!current.is_stopped && !current.is_go_deferred && (line = input_new_line(timeout_ms))) {
        hear(line);
        timeout_ms = 0;
    }
    bool can_hear_stop = !current.is_go_deferred && !input_has_ended();
    current.is_stopped |= awaits_user() && !can_hear_stop;
}

static bool has_spent(int64_t ms)
{
    return !awaits_user() && ms_since(current.clock_began_ns) >= ms;
}

static bool wants_halt(void)
{
    listen_to_user(0);
    return current.is_stopped || has_spent(current.budget.most_ms) ||
           (current.budget.nodes != UNLIMITED &&
            tally_of_all_ranks().nodes >= current.budget.nodes);
}

static bool wants_perft_halted(void)
{
    listen_to_user(0);
    return current.is_stopped;
}

/* Negative if the side to move is mated. */
static int moves_to_mate(int score)
{
    return score > 0 ? (MATE - score + 1) / 2 : -(MATE + score) / 2;
}

static void print_info(const struct verdict *verdict, int64_t nodes)
{
    bool is_mate = abs(verdict->score) >= SLOWEST_MATE;
    double seconds = (double)(now_ns() - current.began_ns + 1) * 1e-9;
    printf("info depth %d score %s %d nodes %" PRId64 " nps %.0f time %" PRId64, verdict->depth,
           is_mate ? "mate" : "cp", is_mate ? moves_to_mate(verdict->score) : verdict->score, nodes,
           (double)nodes / seconds, ms_since(current.began_ns));
    for (int i = 0; i < verdict->line.length; i++)
        printf("%s %s", i == 0 ? " pv" : "", move_text(verdict->line.moves[i]).text);
    putchar('\n');
}

static bool wants_more(const struct verdict *verdict)
{
    print_info(verdict, tally_of_all_ranks().nodes);
    bool has_mate = current.budget.mate_moves != UNLIMITED && verdict->score >= SLOWEST_MATE &&
                    moves_to_mate(verdict->score) <= current.budget.mate_moves;
    return !has_mate && !has_spent(current.budget.usual_ms) && !wants_halt();
}

static struct verdict search_within_budget(const struct session *session)
{
    struct options chosen = session->options;
    const struct budget *budget = &current.budget;
    int64_t depth = GREATER(budget->depth, 1);
    if (budget->mate_moves != UNLIMITED) {
        depth = LESSER(depth, 2 * budget->mate_moves - 1);
        chosen.prunes = false;
    }
    struct task task = {
        .game = &session->game,
        .moves = budget->moves,
        .options = chosen,
        .depth = (int)LESSER(depth, MAX_DEPTH),
        .wants_halt = wants_halt,
        .wants_more = wants_more,
    };
    struct tally total;
    struct verdict verdict = think(&task, &total);
    bool was_cut_short = verdict.depth > 0 && verdict.depth < task.depth;
    if (was_cut_short || verdict.line.length == 0)
        print_info(&verdict, total.nodes);
    if (session->is_debugging)
        printf("info string jobs %" PRId64 " notices %" PRId64 " wasted %" PRId64 "\n", total.jobs,
               total.notices, total.wasted_nodes);
    return verdict;
}

void go(char *arguments, const struct session *session)
{
    const struct game *game = &session->game;
    current = (struct current_search){.began_ns = now_ns(), .clock_began_ns = now_ns()};
    if (!parse_budget(arguments, &game->position, &current.budget))
        return;
    if (current.budget.perft_depth != UNLIMITED) {
        cluster_perft(&game->position, (int)current.budget.perft_depth, wants_perft_halted);
        return;
    }
    struct line line = search_within_budget(session).line;
    while (awaits_user() && !current.is_stopped)
        listen_to_user(-1);
    printf("bestmove %s", move_text(line.moves[0]).text);
    if (line.length > 1)
        printf(" ponder %s", move_text(line.moves[1]).text);
    putchar('\n');
}
