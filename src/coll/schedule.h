/* A schedule: the steps that one member takes in one collective. Building it is a pure function of
 * the call and the group's shape. It names buffers by offset, so it serves any buffers. */
#pragma once

#include "coll/call.h"
#include "coll/shape.h"

#include <stdint.h>

enum space {
    SPACE_SOURCE,
    SPACE_DESTINATION,
    SPACE_SCRATCH,
    SPACES
};

struct place {
    enum space space;
    ptrdiff_t offset;
};

/* Steps begin in order. Between two members, sends match receives in the order they were begun. */
enum step_kind {
    STEP_SEND,    /* Begins to send `bytes` at `from` to `member`. */
    STEP_RECEIVE, /* Begins to receive `bytes` at `to` from `member`. */
    STEP_AWAIT,   /* Waits for the schedule's first `sends` sends and first `receives` receives. */
    STEP_COPY,    /* to = from. They are the same or apart. */
    STEP_COMBINE, /* to = from OP right. */
    STEP_RELAY,   /* Does the whole crossing, whose first step it replaces: see coll/relay.h. */
};

struct step {
    enum step_kind kind;
    int member;
    uint32_t sends;
    uint32_t receives;
    size_t bytes;
    struct place to;
    struct place from;
    struct place right;
};

/* The steps from `first` up to `end`, in which one member of each host does a barrier, a small
 * broadcast or a small allreduce with the others. Nothing is under way before them or left after,
 * so anything that turns `input` into `output` may stand in for them. A reduction must follow the
 * tree of coll/tree.h over `party`. */
struct crossing {
    size_t first;
    size_t end; /* 0 if this member has no such phase. */
    struct party party;
    struct place input;
    struct place output; /* Not written on the root of a broadcast. */
};

/* What every member's call must have alike. Where sizes vary, `root` and `bytes` are 0. */
struct signature {
    uint16_t kind; /* It is sent, so it has no padding. */
    uint16_t varies;
    int32_t root;
    size_t bytes;
};

struct schedule {
    struct signature signature;
    struct step *steps;
    size_t count;
    size_t capacity;
    size_t scratch_bytes;
    uint32_t most_sends; /* That are ever begun and not yet awaited. */
    uint32_t most_receives;
    bool allows_room; /* Blocks go straight to their owners, and may be shorter than expected. */
    struct crossing crossing;
    struct relay_plan *relay; /* NULL until relay_substitute. */
};

/* The sizes at which algorithms change. Every member must use the same. */
struct thresholds {
    size_t small_bytes;        /* Up to this, steps are saved at the cost of moving more bytes. */
    size_t tiny_block_bytes;   /* Up to this, an all-to-all forwards blocks to save messages. */
    size_t slice_bytes;        /* The least that is worth a message of its own in a reduction. */
    size_t host_segment_bytes; /* The stages of a pipeline inside a host: they stay in cache. */
    size_t network_segment_bytes;
    int window;      /* How many peers a member exchanges with at once. */
    int crowd_limit; /* The most members that all write to each other on a crowded host. */
};

extern const struct thresholds coll_thresholds;

/* Everything besides the call that a schedule depends on. */
struct situation {
    const struct shape *shape;
    const struct thresholds *thresholds;
    int member;
    bool crowded;      /* This host has more ranks than CPUs. The same for all of its members. */
    bool reproducible; /* Results must not depend on the shape. */
};

/* `schedule` is zeroed or has been built before. Of the call's buffers only schedule_is_in_place
 * matters, and of its reduction only the size and the two properties. */
void schedule_build(struct schedule *schedule, const struct situation *situation,
                    const struct coll_call *call);
void schedule_destroy(struct schedule *schedule);

static inline bool schedule_is_in_place(const struct coll_call *call)
{
    return call->source == call->destination ||
           (call->kind == COLL_BROADCAST && !call->destination);
}
