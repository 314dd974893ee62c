/* What `sinew worth` answers, and the three forms that it takes. */
#pragma once

#include "cli/worth/model.h"

#include <stdio.h>

struct question {
    bool has_link;
    struct link link; /* The recorded one where nothing else is given. */
    bool has_cost;
    double cost;       /* What the network adds to a node's price, as a share of that. */
    double node_price; /* 0 if it is not known. */
};

enum advice {
    ADVICE_BUY,
    ADVICE_UNCLEAR,
    ADVICE_DO_NOT_BUY,
};

struct answer {
    const struct recording *recording;
    struct question question;
    struct model model;
    struct estimate seconds;
    struct estimate speedup;
    double best_speedup; /* On a network that takes no time. */

    /* These two need a cost. */
    double nodes_speedup;
    enum advice advice;
};

struct answer answer_question(const struct recording *recording, struct question question);

/* Sentences. The first three return an array of strings, which may be empty. */
json_t *words_on_run(const struct answer *answer);
json_t *words_on_prediction(const struct answer *answer);
json_t *words_of_caution(const struct answer *answer);

/* The answer as --json prints it, and the same with the curves that the page plots. */
json_t *answer_describe(const struct answer *answer);
json_t *answer_describe_for_page(const struct answer *answer);

/* Prints what answer_describe gave, for a terminal. */
void terminal_print(json_t *description);
