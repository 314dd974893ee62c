/* What a rank knows of the frames that one peer sends it. The host and the reflex share this state
 * and this source; whichever of them owns a flow may apply its next frame. */
#pragma once

#include "wire/format.h"

#define INTAKE_OWNED ((uint64_t)1 << 32)
#define INTAKE_ACK_PRESENT ((uint64_t)1 << 32)

struct intake {
    /* The number of each flow's next frame, with INTAKE_OWNED while someone owns the flow. The
     * reflex owns one for the length of a packet; the host also for as long as it has a gap. */
    uint64_t flows[FLOWS];

    /* The acknowledgement in the peer's newest urgent frame, with INTAKE_ACK_PRESENT. The owner of
     * the urgent flow writes it; the sending side takes it by exchange. */
    uint64_t carried_ack;

    /* Guarded by ownership of the urgent flow. */
    uint64_t saved_replies[WIRE_REPLY_SLOTS];
    uint32_t frames_queued; /* Whose messages the reflex has put in the inbox. */

    /* The number of the next urgent frame to the peer. The reflex sends some, so it is here. */
    uint32_t next_to_send;

    /* The host's alone. */
    uint32_t frames_dequeued;
    uint16_t credit_epoch[2]; /* For each lane: when this peer last counted as a sender. */
};

_Static_assert(sizeof(struct intake) == 128, "this is half the budget of an idle peer");

/* Takes the flow if nobody owns it and `sequence` is its next frame. */
SHARED_INLINE bool intake_claim(uint64_t *flow, uint32_t sequence)
{
    return __sync_val_compare_and_swap(flow, (uint64_t)sequence, INTAKE_OWNED | sequence) ==
           sequence;
}

/* A full barrier: it publishes what was applied, and pairs with the next intake_claim and with the
 * fence of a rank that is about to sleep. */
SHARED_INLINE void intake_release(uint64_t *flow, uint32_t next)
{
    SHARED_EXCHANGE(flow, (uint64_t)next);
}

SHARED_INLINE uint32_t intake_next(uint64_t *flow)
{
    return (uint32_t)SHARED_LOAD(flow);
}

SHARED_INLINE uint32_t intake_take_sequence(struct intake *intake)
{
    return __sync_fetch_and_add(&intake->next_to_send, 1);
}

SHARED_INLINE void intake_note_ack(struct intake *intake, uint32_t acknowledged)
{
    SHARED_STORE(&intake->carried_ack, INTAKE_ACK_PRESENT | acknowledged);
}

/* Keeps a fetching atomic's result in case its frame comes again, and returns it. */
SHARED_INLINE uint64_t intake_save_reply(struct intake *intake, const struct operation *operation,
                                         uint64_t result)
{
    return intake->saved_replies[operation_slot(operation)] = result;
}
