/* The simplest way to share work. All ranks walk the top of the tree and number the subtrees below
 * it alike; each counts those whose numbers it draws from a counter on rank 0. */
#include "perft.h"

#include "basics.h"
#include "moves.h"
#include "text.h"
#include "worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    WALKED_PLIES = 2,
    LEAST_SUBTREE_DEPTH = 3, /* A smaller one is counted sooner than a number is drawn. */
};

/* Only rank 0's are used. */
static unsigned long long next_subtree;
static unsigned long long counts[MAX_MOVES];
static int finished_helpers;

struct walk {
    int subtree_depth;
    uint64_t passed, drawn;
};

static uint64_t count(const struct position *position, int depth, struct walk *walk);

static uint64_t count_after(const struct position *position, move_t move, int depth,
                            struct walk *walk)
{
    struct position child = *position;
    position_play(&child, move);
    return count(&child, depth - 1, walk);
}

static uint64_t count_if_drawn(const struct position *position, struct walk *walk)
{
    if (walk->passed++ != walk->drawn)
        return 0;
    uint64_t leaves = count(position, walk->subtree_depth, NULL);
    walk->drawn = shmem_ulonglong_atomic_fetch_inc(&next_subtree, 0);
    return leaves;
}

/* With a walk, it counts only this rank's share. */
static uint64_t count(const struct position *position, int depth, struct walk *walk)
{
    if (walk && depth == walk->subtree_depth)
        return count_if_drawn(position, walk);
    if (depth == 0)
        return 1;
    struct move_list list;
    list_moves(position, &list);
    if (depth == 1)
        return (uint64_t)list.count;
    worker_visit_node();
    uint64_t leaves = 0;
    for (int i = 0; i < list.count && !is_interrupted(); i++)
        leaves += count_after(position, list.moves[i], depth, walk);
    return leaves;
}

/* Another rank's last subtree may take hours, so rank 0 keeps watch until all have finished. */
static void finish_together(void)
{
    if (shmem_my_pe() != 0) {
        shmem_int_atomic_inc(&finished_helpers, 0);
    } else {
        while (!shmem_int_test(&finished_helpers, SHMEM_CMP_EQ, shmem_n_pes() - 1) &&
               !worker_keep_watch())
            let_library_progress();
    }
    shmem_barrier_all();
}

static void print_counts(const struct move_list *list, int depth)
{
    uint64_t total = depth == 0;
    for (int i = 0; i < list->count; i++) {
        printf("%s: %llu\n", move_text(list->moves[i]).text, counts[i]);
        total += counts[i];
    }
    printf("Nodes searched: %" PRIu64 "\n", total);
}

void perft(const struct position *position, int depth)
{
    struct move_list list = {0};
    if (depth > 0)
        list_moves(position, &list);
    struct walk walk = {
        .subtree_depth = GREATER(depth - WALKED_PLIES, LESSER(depth - 1, LEAST_SUBTREE_DEPTH)),
        .drawn = shmem_ulonglong_atomic_fetch_inc(&next_subtree, 0),
    };
    for (int i = 0; i < list.count; i++) {
        uint64_t leaves = count_after(position, list.moves[i], depth, &walk);
        if (leaves > 0)
            shmem_ulonglong_atomic_add(&counts[i], leaves, 0);
    }
    finish_together();
    if (shmem_my_pe() != 0)
        return;

    if (is_interrupted())
        puts("info string perft was stopped, so there is no count");
    else
        print_counts(&list, depth);
    memset(counts, 0, sizeof counts);
    next_subtree = 0;
    finished_helpers = 0;
}
