/* Rank 0 talks to the user and gives orders. The other ranks sleep until one comes. */
#pragma once

#include "perft.h"
#include "worker.h"

enum {
    DEFAULT_TABLE_MEBIBYTES = 16
};

/* Collective. False if there is no memory. */
bool cluster_open(void);

/* For every rank but 0. Returns when they are dismissed. */
void cluster_obey(void);

/* The rest is for rank 0. */
void cluster_dismiss(void);
bool cluster_resize_table(int mebibytes);
void cluster_forget_game(void);
void cluster_perft(const struct position *position, int depth, bool (*wants_halt)(void));

/* Between these two, the other ranks steal from whatever rank 0 searches. */
void cluster_begin_search(struct options chosen, bool (*wants_halt)(void));
struct tally cluster_end_search(void);
