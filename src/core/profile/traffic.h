/* The shadow networks, and what a rank has sent through the real one. Every call needs the message
 * layer's lock. */
#pragma once

#include "core/engine.h"
#include "core/profile/clock.h"

/* Class 0 holds empty calls, and class N the sizes from 2^(N-1) bytes. The last has no end. */
#define PROFILE_SIZE_CLASSES 32

/* What each operation adds to its bytes on the link. */
#define TRAFFIC_HEADER_BYTES 16

struct tally {
    uint64_t count;
    uint64_t bytes;
};

struct call_tallies {
    struct tally by_size[PROFILE_CALLS][PROFILE_SIZE_CLASSES];
};

struct shadow_route {
    struct moment latency;
    struct moment byte;
    struct moment small_out; /* When each of the link's queues is empty. */
    struct moment small_in;
    struct moment bulk_out;
    struct moment bulk_in;
};

struct traffic_peer {
    struct shadow_route *route;
    struct tally tally;
    uint64_t stamped_epoch;
    bool is_local;
    bool has_fresh_arrival;
    struct moment told; /* The last stamp each way. */
    struct moment heard;
    struct moment arrival; /* Of its last message. */
};

/* The first must have been called on every rank before any calls the second. */
void traffic_prepare(void);
void traffic_start(const struct profile_links *links);

const struct call_tallies *traffic_calls(void);
struct tally traffic_with(int rank);

void traffic_count(enum profile_call call, size_t bytes, uint64_t count);

/* How many calls have been counted. */
uint64_t traffic_call_number(void);

/* Ranks of other jobs are left out. */
static inline bool traffic_is_modelled(int rank)
{
    return rank < engine.size;
}

struct traffic_peer *traffic_peer(int rank);
struct shadow_route *traffic_route(bool is_local);

/* Moves `time` from when the bytes are ready to when they have all left the queue. */
void traffic_pass(struct moment *time, struct moment *queue, const struct shadow_route *route,
                  size_t bytes);

/* Leaves a call that sent. Its own time counts on each network, but as no more than the whole
 * transfer takes there. */
void traffic_leave(const struct shadow_route *route, size_t bytes);

bool traffic_deserves_stamp(const struct traffic_peer *peer, size_t bytes, uint64_t now_ns);
void traffic_stamp_write(const struct profile_access *access, const struct moment *arrival);

static inline void tally_add(struct tally *tally, size_t bytes, uint64_t count)
{
    tally->count += count;
    tally->bytes += count * bytes;
}
