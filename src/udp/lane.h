/* A lane joins the protocol to its sockets, and to the reflex's inbox. The two lanes share nothing
 * but constants, so a thread that is busy with bulk holds up no urgent operation. */
#pragma once

#include "base/lock.h"
#include "reflex/inbox.h"
#include "udp/bypass.h"
#include "udp/polling.h"
#include "udp/sockets.h"
#include "udp/staging.h"

enum {
    LANE_READERS = 4
};

struct lane {
    struct lock lock; /* Guards all that is not constant or atomic. */
    struct wire wire;
    _Atomic bool has_more;        /* Sending stopped early, to let others in. */
    _Atomic uint64_t received_ns; /* When a socket last gave something. */

    const struct directory *directory;
    const struct sockets *sockets;
    struct reflex_rank *reflex; /* Whose inbox this lane reads; or NULL. */
    int readable;               /* Readable when any of the lane's sockets is. */

    /* Unless it is NULL, this carries each burst that is not for a guest, as socket_send would. */
    bool (*send_to_rank)(struct lane *lane);

    struct wire_burst burst;
    struct bypass bypass; /* The urgent lane's shortcut for a lone frame. */
    struct staging staging;
    struct polling polling; /* Of the urgent socket. */

    /* A spinning thread reads the urgent socket without the lock, so that it is in nobody's way
     * even when it is preempted. Whoever sets `is_taken` has the buffer. */
    struct reader {
        _Atomic bool is_taken;
        struct datagram datagram;
    } readers[LANE_READERS];
};

bool lane_init(struct lane *lane, const struct wire_config *config, const struct sockets *sockets,
               const struct directory *directory, struct reflex_rank *reflex, struct error *error);

/* Whether lane_run has work even if the sockets are empty. */
static inline bool lane_is_due(struct lane *lane, uint64_t now_ns)
{
    return (lane->reflex && inbox_has_record(lane->reflex)) ||
           now_ns >= atomic_load_explicit(&lane->wire.deadline_ns, memory_order_relaxed) ||
           atomic_load_explicit(&lane->has_more, memory_order_relaxed);
}

/* Receives, runs the timers and sends, taking the lock if there is anything to do. Without `waits`,
 * work that can be left is left if the lock is held. Returns whether anything moved. */
bool lane_run(struct lane *lane, uint64_t now_ns, bool reads_sockets, bool waits);

/* The rest need the lock. */

/* Sends what the protocol has ready. */
void lane_send(struct lane *lane, uint64_t now_ns);

/* Frees what has not been used since the last call. */
void lane_trim(struct lane *lane);

/* Takes in what the reflex has queued. Returns whether there was anything. */
bool lane_read_inbox(struct lane *lane, uint64_t now_ns);
