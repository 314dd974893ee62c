/* The `ofi` path. Each lane gets an endpoint of libfabric in place of its sockets, and the
 * protocol's packets ride on that. Streams, and some atomics, are the provider's own operations.
 * Guests are still reached by UDP. */
#pragma once

#include "core/engine.h"
#include "core/network.h"
#include "ofi/transfers.h"

#include <stdio.h>

/* A message this short is better copied into packets than offered, registered and written. */
#define FABRIC_BRIEF_BYTES (64 * KIB)

/* Constant once the engine has started. */
struct fabric {
    bool is_up;
    bool pins_memory; /* The pages of exposed memory must never be replaced. */
    uint32_t packet_bytes;

    /* NULL where the protocol does the work. Atomics are the provider's for every rank's globals
     * and heap, this rank's included, or for none. Those on windows never are. */
    struct ofi_transfers *streams; /* Under the bulk lane's lock. */
    struct ofi_transfers *atomics; /* Under the urgent lane's. */
};

extern INTERNAL struct fabric fabric;

/* Whether the provider moves the streams to and from a peer. */
static inline bool fabric_streams_to(int peer)
{
    return fabric.streams && !engine_is_guest(peer);
}

static inline struct ofi_transfers *fabric_transfers_of(const struct lane *lane)
{
    return lane == &network.lanes[LANE_BULK] ? fabric.streams : fabric.atomics;
}

/* Collective, before the lanes start: opens the endpoints and tries them. It has the same outcome
 * on every rank, and a failure leaves nothing open. */
bool fabric_start(enum ofi_choice choice, const struct network_address *address,
                  struct error *error);

/* The rest are only for a fabric that is up. */

/* Once the lanes have started: takes over their packets, and adds to the network's wakers. */
void fabric_connect(void);

/* For a process that is exiting. The lanes stay locked. */
void fabric_close(void);

void fabric_expose(enum region_id id, char *base, size_t bytes);

/* Takes the place of lane_run. */
bool fabric_run(enum lane_id id, uint64_t now_ns, bool polls, bool thorough);

/* Call before leaving the wakers to a sleeping thread. Returns false if a round must come first. */
bool fabric_arm(void);

/* When a round is next needed that no waker will bring about. */
uint64_t fabric_deadline_ns(void);

/* Names the provider, and what it last complained of. */
void fabric_explain(struct error *error);

/* For the paths of SINEW_STATS. */
void fabric_describe(FILE *out);
