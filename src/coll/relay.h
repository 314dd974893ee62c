/* Hands the phase between hosts of a small collective to a relay (wire/relay.h), which the reflex
 * can run. A reduction's relay is compiled from the schedule's own steps, so it has their bits. */
#pragma once

#include "coll/group.h"
#include "coll/schedule.h"
#include "coll/shape.h"
#include "wire/relay.h"

enum relay_role {
    RELAY_RUNS_PROGRAM,
    RELAY_SPREADS,
    RELAY_CATCHES,
};

/* What a schedule's STEP_RELAY does in place of the steps of its crossing. */
struct relay_plan {
    enum relay_role role;
    size_t bytes;
    uint32_t sends; /* That those steps would have begun and awaited. */
    uint32_t receives;
    struct relay_program program;
    size_t hop_count;
    struct relay_hop hops[];
};

/* Whether a broadcast would be relayed. Every member gets the same answer. Between two hosts there
 * is nobody to pass it on. */
static inline bool relay_suits_broadcast(const struct shape *shape, const struct coll_call *call)
{
    return call->kind == COLL_BROADCAST && shape->host_count > 2 && call->bytes > 0 &&
           call->bytes <= RELAY_MAX_ARGUMENT_BYTES && !shape->has_narrow_link &&
           relay_argument_bytes((uint32_t)call->bytes, (uint32_t)shape->host_count - 1) <=
               RELAY_MAX_ARGUMENT_BYTES;
}

/* Gives a schedule that has just been built a relay, if its call allows one. Every member decides
 * alike. A broadcast gets one only if `paced`: see wire_spread. */
void relay_substitute(struct schedule *schedule, const struct coll_group *group,
                      const struct coll_call *call, bool paced);
