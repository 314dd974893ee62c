/* Ends the job when a peer is dead or cut off, within SINEW_PEER_TIMEOUT and naming the peer. */
#pragma once

#include "wire/wire.h"

void liveness_start(void);

/* Whether silent peers are an error. They are not once the job is ending. */
void liveness_require(bool required);

/* How long a peer may be silent before the protocol reports it. */
uint64_t liveness_silence_ns(void);

/* Takes the protocol's reports. Safe under a lane's lock. */
void liveness_report(int rank, enum wire_trouble trouble);

/* The progress thread's periodic chores. Returns when to call again. */
uint64_t liveness_check(uint64_t now_ns);

/* For a rank that may exit before its peers ask what has arrived: tells them unasked. */
void liveness_take_leave(void);
