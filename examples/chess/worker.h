/* What a rank attends to while it searches: its mail, and on rank 0 the clock and the user. */
#pragma once

#include "mail.h"
#include "portable.h"
#include "tally.h"

struct options {
    bool prunes; /* Skips moves that are probably, but not certainly, irrelevant. */
    bool uses_table;
};

extern struct options options;

/* `watch` is NULL, or is asked now and then whether to halt. */
void worker_start(struct options chosen, bool (*watch)(void));

/* On rank 0: makes every rank drop what it is doing. */
void worker_halt_all(void);

void worker_read_mail(void);
void worker_wait_for_mail(void);

/* True if it halted the search. */
bool worker_keep_watch(void);

enum {
    NODES_BETWEEN_PROGRESS_CALLS = 64, /* For Open MPI, 16 and 256 are no better. */
    NODES_BETWEEN_WATCHES = 1024,
};

/* The inner loop's whole share in the parallel search. False if the search is interrupted. */
static inline bool worker_visit_node(void)
{
    if (mail_has_come())
        worker_read_mail();
    if (++tally.nodes % NODES_BETWEEN_PROGRESS_CALLS == 0)
        let_library_progress();
    if (tally.nodes % NODES_BETWEEN_WATCHES == 0)
        worker_keep_watch();
    return !is_interrupted();
}
