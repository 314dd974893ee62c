/* Searches fixed positions to a fixed depth, each with an empty table. */
#include "bench.h"

#include "basics.h"
#include "cluster.h"
#include "fen.h"
#include "text.h"
#include "think.h"

#include <inttypes.h>
#include <stdio.h>

/* From eight games, at moves 10, 20 and 31. */
static const char *const fens[] = {
    "r2qk1nr/1pp2pp1/p1pb2b1/4p2p/4P1P1/3P1N1P/PPPN1P2/R1BQ1RK1 w kq - 0 10",
    "2kr3r/1pp1nb2/p2q1p2/4pP1p/4P2N/3pB2P/PPP4K/3RQR2 b - - 1 20",
    "7Q/1kp5/pp1q1p2/1b2pP1p/4P3/1P1PB1KP/4n3/3R4 w - - 1 31",
    "r1bqk2r/1p1nppb1/p2p1np1/7p/P2NP3/2N1BP2/1PP1B1PP/R2QK2R w KQkq - 1 10",
    "2r1r1k1/1pqb2b1/pB1ppnp1/7p/P3P3/2N2B1P/1PP2QP1/4RRK1 b - - 4 20",
    "5r1k/1p4b1/pB2Q3/P3p3/4n2p/7P/1qP3P1/4R1K1 w - - 0 31",
    "r3k2r/pppb1ppp/2n1pq2/8/2BP4/2b1P3/PPQ2PPP/R3K1NR w KQkq - 0 10",
    "5k1r/p1pb1pp1/1pn1p3/8/3P3P/2PBPN2/P3KP2/6R1 b - - 0 20",
    "5k2/p1p3p1/1p1n1p1r/3Pp3/b1P1P2P/P3KN2/5P2/1B4R1 w - - 9 31",
    "r1bq1rk1/pp2ppbp/n1pp1np1/3P4/2P1P3/2N2N1P/PP3PP1/RBBQK2R w KQ - 0 10",
    "2r2rk1/1p2q1bp/p2pp1p1/2N4n/4P3/P3B2P/BP3PP1/R2QR1K1 b - - 0 20",
    "5r2/1p4kp/p5p1/2pBb3/4P3/P5nP/1P4PK/R2R4 w - - 6 31",
    "r1bqk2r/pp2b2p/2n1ppn1/2pp4/3P4/2PB1N2/PP3PPP/RNBQR1K1 w kq - 0 10",
    "3rk1r1/1pqb3p/p2bppn1/3p4/2PP3P/1P3NP1/R1Q2P2/1BB1R1K1 b - - 2 20",
    "2r1k1r1/1p5p/p1b3n1/4p1pq/2p5/1PQ3P1/3R1P2/1B2R1K1 w - - 0 31",
    "rnbqr1k1/pp3pp1/2pb1p1p/8/3P4/2PB4/PPQ1NPPP/R1B1K2R w KQ - 0 10",
    "r3r1k1/2q3p1/pnpbpp1p/8/PP1P4/7P/2QBNPP1/1RR3K1 b - - 1 20",
    "2r1r1k1/2q3p1/1n2pp1p/2N5/Pp1P4/1Q5P/3B1PP1/1R4K1 w - - 1 31",
    "rnbqk2r/pp3ppp/1bp5/3P4/6n1/1N1Pp1P1/PP2PPBP/RNBQ1RK1 w kq - 0 10",
    "r3k2r/pp2qpp1/2n1N3/3p3p/5B2/3P2P1/PP2P1BP/R4Q1K b kq - 0 20",
    "4r1k1/1p1q2p1/p1n1prQ1/3p3p/3P1B2/P5PB/1P2P2P/2R4K w - - 3 31",
    "r1bq1rk1/pp2b1pp/n1ppp3/5p2/2PPnB2/2N2NP1/PP2PPBP/R2QR1K1 w - - 4 10",
    "r2q1r1k/pp4p1/n1pP1b1p/2p1B2n/4N1b1/1Q3NP1/PP4B1/R3R1K1 b - - 4 20",
    "1n5k/p5p1/2pP3p/1pp5/8/2b2rPB/P3R3/7K w - - 0 31",
};

static bool is_playable(struct position position, const struct line *line)
{
    for (int i = 0; i < line->length; i++) {
        struct move_list list;
        list_moves(&position, &list);
        if (!list_has(&list, line->moves[i]))
            return false;
        position_play(&position, line->moves[i]);
    }
    return line->length > 0;
}

static bool search_position(int index, int depth, struct tally *total, double *total_seconds)
{
    struct game game = {0};
    if (parse_fen(fens[index], &game.position))
        return false;
    struct task task = {
        .game = &game, .options = {.prunes = true, .uses_table = true}, .depth = depth};
    list_moves(&game.position, &task.moves);
    cluster_forget_game();

    struct tally counts;
    int64_t began_ns = now_ns();
    struct verdict verdict = think(&task, &counts);
    double seconds = (double)(now_ns() - began_ns) * 1e-9;

    printf("%8d %6s %6d %9.3f %11" PRId64 " %11" PRId64 "\n", index + 1,
           move_text(verdict.line.moves[0]).text, verdict.score, seconds, counts.nodes,
           counts.wasted_nodes);
    tally_add(total, &counts);
    *total_seconds += seconds;
    return verdict.depth == depth && is_playable(game.position, &verdict.line);
}

static void print_figure(const char *name, double value)
{
    printf("figure %s %.9g\n", name, value);
}

bool bench(int depth)
{
    struct tally total = {0};
    double seconds = 0;
    printf("Depth %d, ranks %d\n", depth, shmem_n_pes());
    printf("position   move  score   seconds       nodes      wasted\n");
    for (int i = 0; i < LENGTH(fens); i++) {
        if (!search_position(i, depth, &total, &seconds)) {
            fprintf(stderr, "chess: the search of position %d gave no legal line\n", i + 1);
            return false;
        }
    }
    print_figure("seconds_to_depth", seconds);
    print_figure("positions_per_second", LENGTH(fens) / seconds);
    print_figure("nodes", (double)total.nodes);
    print_figure("wasted_nodes", (double)total.wasted_nodes);
    print_figure("wasted_share", (double)total.wasted_nodes / (double)total.nodes);
    print_figure("idle_share", (double)total.idle_ns * 1e-9 / seconds / shmem_n_pes());
    print_figure("jobs", (double)total.jobs);
    print_figure("far_table_reads", (double)total.far_reads);
    print_figure("bounds_and_cut_offs", (double)total.notices);
    if (total.notices > 0)
        print_figure("cut_off_delay_seconds",
                     (double)total.notice_delay_ns * 1e-9 / (double)total.notices);
    return true;
}
