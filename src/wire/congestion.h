/* How much may be in flight on one path, and when the next burst may leave. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct congestion {
    uint32_t window_bytes;
    uint32_t in_flight_bytes;
    uint64_t resume_ns; /* Pacing. */

    uint64_t base_rtt_ns; /* The least ever seen: the path with empty queues. 0 before any. */
    uint64_t rtt_ns;      /* Follows a fall quickly and a rise slowly. */

    /* The window changes once a round trip, from what that round showed. */
    uint64_t round_began_ns;
    uint64_t round_least_rtt_ns;
    uint32_t round_delivered_bytes;
    uint32_t round_lost_bytes;
    bool round_was_limited; /* The window, not the program, held sending back. */

    bool is_starting;
    uint32_t starved_rounds; /* In a row, with the window at its floor and the queue still long. */
    uint64_t foreign_queue_ns;    /* What others keep queued whatever this sender does; or 0. */
    uint32_t paused_window_bytes; /* Not 0 during a pause to measure that again. */
    uint32_t paused_rounds;
};

void congestion_init(struct congestion *congestion);

/* The size that bursts should have. */
uint32_t congestion_quantum(const struct congestion *congestion);

/* How many bytes may be sent, pacing aside: 0 if fewer than `wanted`, but with nothing in flight
 * always at least 1. */
uint32_t congestion_room(struct congestion *congestion, uint32_t wanted);

/* When pacing next allows a burst. */
uint64_t congestion_resume_ns(const struct congestion *congestion);

void congestion_on_sent(struct congestion *congestion, uint32_t bytes, uint64_t now_ns);
void congestion_on_delivered(struct congestion *congestion, uint32_t bytes);
void congestion_on_lost(struct congestion *congestion, uint32_t bytes);

/* `wall_ns` is the time on a clock that hosts roughly share. */
void congestion_on_round_trip(struct congestion *congestion, uint64_t rtt_ns, uint64_t now_ns,
                              uint64_t wall_ns);
