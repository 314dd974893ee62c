/* Runs a schedule over the message layer. Blocking, nonblocking and persistent calls differ only
 * in who calls execution_advance. */
#pragma once

#include "coll/group.h"
#include "coll/schedule.h"
#include "core/carrier.h"
#include "core/message.h"

/* The sends, or the receives, that are under way: a ring of requests. */
struct traffic {
    struct message_request *requests;
    uint32_t capacity; /* A power of two, or 0. */
    uint32_t begun;
    uint32_t finished;
};

/* Starts zeroed, and keeps its memory from one run to the next. */
struct execution {
    const struct step *next;
    const struct step *end;
    const struct schedule *schedule;
    const struct coll_group *group;
    const struct coll_reduction *reduction;
    struct coll_mismatch *mismatch;
    int tag;
    unsigned flags;
    char *spaces[SPACES];
    struct traffic sends;
    struct traffic receives;
    struct scratch *scratch;
    bool is_relaying;
    struct relay relay;
};

/* The tag keeps the group's calls apart. `flags` are the message layer's. */
void execution_begin(struct execution *execution, const struct schedule *schedule,
                     const struct coll_group *group, const struct coll_call *call, int tag,
                     unsigned flags);

/* Takes steps until one must wait. Returns whether the schedule is finished. */
bool execution_advance(struct execution *execution);

/* After execution_advance has returned false: whether the step that it stopped at is over. */
bool execution_can_advance(struct execution *execution);

void execution_destroy(struct execution *execution);

/* Frees the large scratch buffer that is kept between calls. */
void execution_trim(void);
