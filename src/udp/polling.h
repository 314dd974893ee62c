/* Lets a spinning wait take packets from the network card's queue itself. The reflex then runs on
 * the waiting core as soon as a packet is there, and not when the card chooses to interrupt.
 *
 * With SO_BUSY_POLL, a read of an empty socket runs the driver once over one queue: that of the
 * first packet that the socket ever got. An interface without such queues (NAPI) names none, and
 * then nothing is polled. */
#pragma once

#include "reflex/inbox.h"

#include <stdatomic.h>

enum polling_state {
    POLLING_OFF,
    POLLING_UNDECIDED, /* The socket has had no packet yet. */
    POLLING_ON,
};

struct polling {
    _Atomic enum polling_state state;
};

/* `reflex` is NULL if there is none. */
void polling_allow(struct polling *polling, struct reflex_rank *reflex);

void polling_decide(struct polling *polling, int descriptor);

/* Call when the socket has given a packet. */
static inline void polling_notice_packet(struct polling *polling, int descriptor)
{
    if (atomic_load_explicit(&polling->state, memory_order_relaxed) == POLLING_UNDECIDED)
        polling_decide(polling, descriptor);
}

static inline bool polling_is_on(struct polling *polling)
{
    return atomic_load_explicit(&polling->state, memory_order_relaxed) == POLLING_ON;
}

/* Whether a wait should read the socket even though it expects nothing there. What the reflex has
 * queued already is not kept waiting for that. */
static inline bool polling_is_due(struct polling *polling, struct reflex_rank *reflex)
{
    return polling_is_on(polling) && !(reflex && inbox_has_record(reflex));
}
