/* How much may be in flight on one path, and when the next burst may leave. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct round_trip {
    uint64_t whole_ns;
    uint64_t in_hosts_ns; /* The part spent in sockets, waiting for a rank to read them. */
};

/* A pause in sending, to measure the queue that others keep. */
struct pause {
    uint32_t window_bytes; /* The window to go back to; 0 outside a pause. */
    uint32_t rounds;
    uint32_t queued_rounds;
    uint64_t queue_sum_ns; /* Over those. */
    uint64_t queued_ns;
    uint64_t quiet_ns;
};

/* A few rounds of sending next to nothing, to see the path without its queue. */
struct dip {
    uint32_t window_bytes; /* The window to go back to. */
    uint16_t rounds_left;
    uint16_t count; /* So far, up to a limit. */
    uint64_t last_round_ns;
};

struct congestion {
    uint32_t window_bytes;
    uint32_t in_flight_bytes;
    uint64_t resume_ns; /* Pacing. */

    uint64_t rtt_ns;        /* Follows a fall quickly and a rise slowly. */
    uint64_t host_delay_ns; /* The part of that which packets spend waiting for a rank. */
    uint64_t base_rtt_ns;   /* The least ever seen of the rest: empty queues. 0 before any. */

    /* The window changes once a round trip, from what that round showed. */
    uint64_t round_began_ns;
    uint64_t round_least_rtt_ns;
    uint64_t round_busy_ns;
    uint32_t round_delivered_bytes;
    uint32_t round_lost_bytes;
    bool round_was_limited; /* The window, not the program, held sending back. */

    /* The rate of delivery, over time during which something was in flight. */
    uint64_t bytes_per_second; /* The recent peak; 0 before any sample. */
    uint64_t busy_since_ns;
    uint64_t sample_ns;
    uint64_t sample_bytes;

    bool is_starting;
    bool grows_like_tcp;     /* The queue that it competes for has overflowed. */
    uint32_t starved_rounds; /* In a row. */
    uint64_t starved_since_ns;
    uint64_t foreign_queue_ns; /* What others keep queued whatever this sender does; or 0. */
    struct pause pause;
    struct dip dip;
};

void congestion_init(struct congestion *congestion);

/* How much to send for each acknowledgement that is asked for. */
uint32_t congestion_quantum(const struct congestion *congestion, bool is_thrifty);

/* How much may leave back to back: an urgent packet may have to wait behind it. */
uint32_t congestion_longest_burst(const struct congestion *congestion, bool is_thrifty);

/* How many bytes may be sent, pacing aside: 0 if fewer than `wanted`, but with nothing in flight
 * always at least 1. */
uint32_t congestion_room(struct congestion *congestion, uint32_t wanted);

/* When pacing next allows a burst. */
uint64_t congestion_resume_ns(const struct congestion *congestion);

void congestion_on_sent(struct congestion *congestion, uint32_t bytes, uint64_t now_ns);
void congestion_on_delivered(struct congestion *congestion, uint32_t bytes);
void congestion_on_lost(struct congestion *congestion, uint32_t bytes);

/* `wall_ns` is the time on a clock that hosts roughly share. */
void congestion_on_round_trip(struct congestion *congestion, struct round_trip trip,
                              uint64_t now_ns, uint64_t wall_ns);
