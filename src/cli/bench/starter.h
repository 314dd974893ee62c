/* The ways to start a trial's ranks. Private to trial.c and those ways. */
#pragma once

#include "cli/bench/trial.h"

enum {
    TRIAL_NEWS_BYTES = 48 * KIB
};

struct trial {
    struct crew *crew;
    const struct library *library;
    const struct trial_order *order;
    char store_name[32]; /* The job's name in PMI. */
    int size;
    int *members; /* By rank. A host's ranks are together. */
    int rank;     /* This member's, or -1. */

    struct child child;
    bool has_child;
    bool awaits_child; /* The trial lasts at least until it has ended. */
    int requests;      /* What the starter reads, or -1. */
    bool is_held;      /* The child waits for another member's news. */
    bool has_urgent_news;
    char news[TRIAL_NEWS_BYTES]; /* Lines for the other members. */
    void *state;                 /* The starter's. */
};

struct starter {
    bool (*start)(struct trial *trial, struct error *error);
    bool (*read_requests)(struct trial *trial, struct error *error);
    bool (*take_news)(struct trial *trial, int member, char *line, struct error *error);
    void (*finish)(struct trial *trial);
};

extern const struct starter pmi_starter, mpirun_starter;

/* Adds the case and its arguments. */
void trial_add_arguments(const struct trial *trial, struct word_list *command);

/* How many ranks, from this one on, are on its host. */
int trial_count_neighbours(const struct trial *trial, int rank);
