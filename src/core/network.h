/* The engine's two lanes to the ranks that are not neighbours: setting them up for this job, and
 * driving them. */
#pragma once

#include "core/job.h"
#include "udp/guard.h"
#include "udp/lane.h"

enum {
    NETWORK_MAX_WAKERS = 2 * LANES
};

struct network {
    struct lane lanes[LANES];
    struct wire_region regions[SYMMETRIC_REGIONS];
    struct sockets sockets;
    struct directory directory;
    struct guard guard;
    int wakers[NETWORK_MAX_WAKERS]; /* Descriptors that are readable when a lane has input. */
    int waker_count;
    _Atomic uint64_t last_round_ns; /* Of any thread. */
};

extern INTERNAL struct network network;

/* Before the ranks know of each other: opens the sockets, unless the job cannot need them. */
bool network_open(struct error *error);

/* Collective, after job_gather. Sets progress.has_network. */
bool network_start(struct error *error);

/* For a job that has needed no network, when this rank is to meet guests. Not collective. */
bool network_start_late(struct error *error);

/* Lets other ranks reach the first `bytes` of a region. */
void network_expose(enum region_id id, char *base, size_t bytes);

/* The rest are only for a job that has a network. */

static inline struct lane *network_lock(enum lane_id id)
{
    lock_acquire(&network.lanes[id].lock);
    return &network.lanes[id];
}

/* Sends what is ready, and leaves the rest to progress. */
void network_send_and_unlock(struct lane *lane);

/* The same after small operations for one peer, which may be held if they are part of a run on the
 * ledger `may_hold`. Returns whether that peer is backed up. */
bool network_commit_and_unlock(struct lane *lane, struct ledger *may_hold, int rank);

/* The first half of that. Returns whether it sent. */
bool network_commit(struct lane *lane, struct ledger *may_hold, int rank, uint64_t now_ns);

/* Sends what is held back for batching. */
void network_flush(void);

/* Asks for the acknowledgements of a ledger of the urgent lane, or with NULL for all. */
void network_solicit(struct ledger *ledger);

/* One round. `thorough` waits for locks and reads the sockets; otherwise that is left to some
 * rounds. Returns whether anything moved. */
bool network_progress(uint64_t now_ns, bool thorough);

/* When a timer next needs a round. With `certain`, an answer of NEVER_NS is checked under the
 * locks, so that work added before the caller's last store cannot be missed. */
uint64_t network_deadline_ns(bool certain);

/* Whether a stream is under way, which needs each acknowledgement seen promptly. */
static inline bool network_is_streaming(void)
{
    return atomic_load_explicit(&network.lanes[LANE_BULK].wire.unfinished, memory_order_relaxed) >
           0;
}

static inline void network_set_thrift(bool is_thrifty)
{
    atomic_store_explicit(&network.lanes[LANE_BULK].wire.is_thrifty, is_thrifty,
                          memory_order_relaxed);
}

/* Whether everything that this rank has sent is acknowledged. */
static inline bool network_is_drained(void)
{
    return !network_is_streaming() && atomic_load(&network.lanes[LANE_URGENT].wire.unfinished) == 0;
}
