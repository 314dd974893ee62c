/* Runs a schedule over the message layer. Blocking, nonblocking and persistent calls differ only
 * in who calls execution_advance. */
#pragma once

#include "coll/group.h"
#include "coll/schedule.h"
#include "core/carrier.h"
#include "core/message.h"

#define COLL_CURE "every rank must make the same call, with sizes that agree"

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

    struct list link;       /* Among the executions that run in the background. */
    struct step last_await; /* All that is left of a call that has been abandoned. */

    /* Where it had stalled when it last sent inquiries. */
    const struct step *asked_step;
    int asked_tag;
};

/* The tag keeps the group's calls apart. `flags` are the message layer's. */
void execution_begin(struct execution *execution, const struct schedule *schedule,
                     const struct coll_group *group, const struct coll_call *call, int tag,
                     unsigned flags);

/* Takes steps until one must wait. Returns whether the schedule is finished. */
bool execution_advance(struct execution *execution);

/* After execution_advance has returned false: whether the step that it stopped at is over. */
bool execution_can_advance(struct execution *execution);

/* A message that a stalled execution waits for. */
struct awaited {
    int rank;
    bool is_receive;
    struct message_request *request; /* NULL for a relay's value. */
};

typedef void awaited_visitor(void *argument, const struct awaited *awaited);

/* For an execution that has stopped at a step, and is not relaying. */
void execution_each_awaited(const struct execution *execution, awaited_visitor *visit,
                            void *argument);

/* Fails a stalled execution. That ends the job, unless the call has a place for a mismatch and is
 * not relaying. Then its messages are withdrawn, and it finishes when they have been. */
void execution_abandon(struct execution *execution, const char *cause);

void execution_destroy(struct execution *execution);

/* Frees the large scratch buffer that is kept between calls. */
void execution_trim(void);
