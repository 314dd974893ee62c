/* The maps that the reflex shares with the ranks of a host. Both sides compile this source. */
#pragma once

#include "reflex/sighting.h"
#include "wire/intake.h"
#include "wire/relay.h"

/* Symmetric memory reaches the reflex in chunks, each a BPF array of one element. */
#define REFLEX_CHUNK_BYTES ((size_t)2 << 20)

enum {
    REFLEX_GLOBALS_CHUNKS = 32,
    REFLEX_MAX_ADDRESSES = 32,
    REFLEX_MAX_RANKS = 1 << 12, /* On one host. */

    /* The verifier bounds an offset and a length separately, so a buffer that takes a packet at any
     * offset needs a packet's room past its end. */
    REFLEX_SLACK_BYTES = 12 << 10,

    INBOX_BYTES = 256 << 10,
    INBOX_UNIT_BYTES = 64,
    INBOX_PREFIX_BYTES = 8,
};

/* A record is a word and then a packet. From its low end the word has the packet's length and a
 * record_kind, in 16 bits each, and a detail. */
enum record_kind {
    RECORD_RECEIVED, /* Detail: how many hops of a broadcast's route the reflex has taken. */
    RECORD_SENT,     /* Detail: the rank that the reflex sent it to. */
    RECORD_ANSWER,   /* Detail: the low bits of the monotonic clock as it came. */
};

/* Those of the job's interfaces. Packets to any past these many go up to their sockets. */
struct reflex_addresses {
    uint32_t v4_count;
    uint32_t v6_count;
    uint32_t v4[REFLEX_MAX_ADDRESSES];
    uint64_t v6[REFLEX_MAX_ADDRESSES][2];
};

/* Fixed when the program is loaded. */
struct reflex_config {
    uint64_t job_key;
    uint32_t peer_count;
    uint32_t
        chunks_per_rank; /* The globals' come first, then as many for the heap as for windows. */
    uint32_t chunk_count;
    uint32_t clone_mark;
    uint32_t checks_sockets;

    /* If not, a relay's packets are queued like messages. The verifier, for which every job waits,
     * then skips a third of the program. */
    uint32_t runs_relays;
    struct reflex_addresses own;
};

/* The job's UDP ports on this host. The map is frozen. */
struct reflex_ports {
    /* By port, in network order: 1 + index * FLOWS + flow; or 0 if it is not the job's. */
    uint16_t uses[1 << 16];
    uint16_t ranks[REFLEX_MAX_RANKS]; /* By index. */
};

/* What one of them stands for. */
struct reflex_port {
    uint32_t rank;
    uint16_t index; /* Among the host's ranks. */
    uint16_t flow;
};

/* Where to send a rank's urgent frames. The map of these is frozen. */
struct reflex_peer {
    uint32_t address[4]; /* IPv4 is in the last word. */
    uint32_t interface;  /* 0 if there is no route. */
    uint16_t port;       /* In network order. */
    uint16_t is_ipv6;
};

#define REFLEX_LINE __attribute__((aligned(64)))

struct reflex_rank {
    /* Written by the rank, seldom. */
    REFLEX_LINE uint64_t served_bytes[SYMMETRIC_REGIONS];
    uint32_t credit_kib;
    uint32_t accepts_messages;
    uint32_t polls_sockets; /* So a packet that goes up wakes nobody. */
    uint32_t seeks_queue;   /* See udp/polling.h. The reflex clears it. */

    /* Written by the rank before it sleeps, and followed by a full fence. The reflex reads them
     * after intake_release, and wakes the rank by letting the packet go on to its socket. */
    uint64_t watched_start; /* Addresses, as on the wire. */
    uint64_t watched_end;
    uint32_t waiter_sleeps;
    uint32_t thread_sleeps;

    /* Each changes when a packet goes on to a socket, urgent or bulk, which tells a spinning rank
     * that a system call is worth making. */
    REFLEX_LINE uint32_t passed_up[2];

    REFLEX_LINE struct relay_cell cells[RELAY_CELLS];
    REFLEX_LINE struct sighting sightings[SIGHTINGS];

    /* The inbox is a ring of packets for the rank to read. The reflex, on any CPU, reserves a
     * record by advancing the tail, and publishes it by exchanging its first word in. A record may
     * run past the end into the slack. The rank zeroes the first word of each unit that it has
     * read. */
    REFLEX_LINE uint64_t inbox_tail;
    REFLEX_LINE uint64_t inbox_head;
    REFLEX_LINE uint8_t inbox[INBOX_BYTES + REFLEX_SLACK_BYTES];
};

#define REFLEX_COUNTERS(X)                                                                         \
    X(reflex_frames, "Frames applied.")                                                            \
    X(reflex_puts, "Puts stored.")                                                                 \
    X(reflex_gets, "Gets served.")                                                                 \
    X(reflex_atomics, "Atomic operations applied.")                                                \
    X(reflex_messages, "Messages put in the inbox.")                                               \
    X(reflex_forwarded, "Steps of collectives sent on.")                                           \
    X(reflex_combined, "Contributions to collectives combined.")                                   \
    X(reflex_answers, "Packets turned around as answers.")                                         \
    X(reflex_passed_up, "Packets passed up to the socket.")                                        \
    X(reflex_bad_checksums, "Packets left for the kernel to check.")

/* For each rank and CPU. */
struct reflex_counters {
#define X(name, help) uint64_t name;
    REFLEX_COUNTERS(X)
#undef X
};

SHARED_INLINE uint32_t reflex_first_chunk(uint32_t index, uint32_t chunks_per_rank, uint32_t region)
{
    uint32_t before = region == REGION_GLOBALS ? 0 : REFLEX_GLOBALS_CHUNKS;
    if (region == REGION_WINDOWS)
        before += (chunks_per_rank - REFLEX_GLOBALS_CHUNKS) / 2;
    return index * chunks_per_rank + before;
}

SHARED_INLINE uint32_t inbox_record_bytes(uint32_t packet_bytes)
{
    return (INBOX_PREFIX_BYTES + packet_bytes + INBOX_UNIT_BYTES - 1) & -(uint32_t)INBOX_UNIT_BYTES;
}

SHARED_INLINE uint64_t *inbox_record(struct reflex_rank *rank, uint64_t position)
{
    return (uint64_t *)&rank->inbox[position & (INBOX_BYTES - INBOX_UNIT_BYTES)];
}
