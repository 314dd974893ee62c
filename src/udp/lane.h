/* A lane joins the protocol to its sockets, and to the reflex's inbox. The two lanes share nothing
 * but constants, so a thread that is busy with bulk holds up no urgent operation. */
#pragma once

#include "base/lock.h"
#include "reflex/inbox.h"
#include "udp/sockets.h"

struct lane {
    struct lock lock; /* Guards all that is not constant or atomic. */
    struct wire wire;
    _Atomic bool has_more; /* Sending stopped early, to let others in. */

    const struct directory *directory;
    const struct sockets *sockets;
    struct reflex_rank *reflex; /* Whose inbox this lane reads; or NULL. */
    int readable;               /* Readable when any of the lane's sockets is. */

    struct socket_reader reader;
    struct socket_writer writer;
    struct wire_burst burst;
};

bool lane_init(struct lane *lane, const struct wire_config *config, const struct sockets *sockets,
               const struct directory *directory, struct reflex_rank *reflex, struct error *error);

/* Whether lane_run has work even if the sockets are empty. Needs no lock. */
static inline bool lane_is_due(struct lane *lane, uint64_t now_ns)
{
    return (lane->reflex && inbox_peek(lane->reflex)) ||
           now_ns >= atomic_load_explicit(&lane->wire.deadline_ns, memory_order_relaxed) ||
           atomic_load_explicit(&lane->has_more, memory_order_relaxed);
}

/* The rest need the lock. */

/* Sends what the protocol has ready. */
void lane_send(struct lane *lane, uint64_t now_ns);

/* Takes in what the reflex has queued. Returns whether there was anything. */
bool lane_read_inbox(struct lane *lane, uint64_t now_ns);

/* Receives, runs the timers and sends. Returns whether anything arrived or more is to be sent. */
bool lane_run(struct lane *lane, uint64_t now_ns, bool reads_sockets);
