/* What ranks tell each other during a search.
 *
 *   helper                      owner of a node
 *      |------- request ---------->|
 *      |<------ job, or refusal ---|     some of the node's moves
 *      |<------ notices -----------|     a better bound, or a cut-off
 *      |------- reports ---------->|     a better bound; the result, unless it was cut off
 *
 * Each letter begins with a seal, which mail.c fills in. Then comes the ticket of the request that
 * began the exchange, by which a letter that comes too late is known. */
#pragma once

#include "node.h"

enum {
    MAX_NESTING = 16, /* Of one rank's jobs, each begun while the one before waits for helpers. */
    MAX_JOB_MOVES = 32,
    ANYWHERE = 0,
};

struct request {
    uint64_t seal, ticket;
    uint64_t beneath; /* The ticket of the job that the work must be a part of, or ANYWHERE. */
    int64_t nesting;  /* How many jobs the helper has already. */
};

struct refusal {
    uint64_t seal, ticket;
};

struct job {
    uint64_t seal, ticket;
    struct game game;
    int16_t ply, depth, alpha, beta;
    int16_t expects_cut_off, finished_moves;
    int16_t move_count;
    move_t moves[MAX_JOB_MOVES];
};

struct notice {
    uint64_t seal, ticket;
    int64_t alpha;   /* INFINITE cuts the job off. */
    int64_t sent_ns; /* By the wall clock. Only for the tally. */
};

struct report {
    uint64_t seal, ticket;
    int16_t score; /* The best so far, so a report may overwrite an earlier one. */
    int16_t is_last;
    struct line line;
};

/* From rank 0, to end the search. */
struct halt {
    uint64_t seal;
};

/* A rank has one of these for each sender. Every letter that can be under way has a slot of its
 * own, and one that is overwritten was out of date. So there is no queue to overrun. */
struct mailbox {
    struct request request;
    struct refusal refusal;
    struct halt halt;
    struct job job;
    struct notice notices[MAX_NESTING];
    struct report reports[MAX_NESTING];
};

_Static_assert(sizeof(struct notice) <= 64 && sizeof(struct report) <= 64,
               "a bound or a cut-off travels in at most 64 bytes");
