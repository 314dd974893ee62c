/* One lane of the reliable protocol, for one rank. It has no socket, clock or thread: operations,
 * packets and the time go in; packets and events come out. Its owner serializes all calls.
 *
 * The receiver is passive. It applies frames and answers polls, and needs no timer, which is what
 * lets the reflex take its place. The sender keeps every timer and makes every decision. */
#pragma once

#include "base/shelf.h"
#include "wire/intake.h"
#include "wire/ledger.h"
#include "wire/relay.h"

#include <sys/uio.h>

enum lane_id {
    LANE_URGENT,
    LANE_BULK,
    LANES
};

enum {
    WIRE_MAX_PATHS = 4,
    WIRE_MAX_BURST_FRAMES = 64,   /* The fewest segments that any kernel takes in one datagram. */
    WIRE_MAX_BURST_BYTES = 65000, /* Below the limit of one datagram, with any headers. */
    WIRE_LANDING_OFFSET_BITS = 32,
};

#define WIRE_MAX_LANDING_BYTES ((size_t)1 << WIRE_LANDING_OFFSET_BITS)

/* Memory that peers may address. `bytes` only grows, and is stored after `base`. */
struct wire_region {
    char *base;
    _Atomic size_t bytes;
};

enum wire_trouble {
    WIRE_SILENT,  /* The peer answers nothing. Reported again and again while that lasts. */
    WIRE_STALLED, /* It answers polls, but one frame never gets through. */
};

/* Called from inside the functions below, so they must not call back in. */
struct wire_events {
    void *owner;
    /* Returns how many paths lead to the peer, and the largest packet that each might carry. */
    unsigned (*paths)(void *owner, uint32_t peer, uint16_t packet_bytes[WIRE_MAX_PATHS]);
    /* While this is NULL, frames with messages are left for their sender to repeat. */
    void (*message)(void *owner, uint32_t peer, const void *bytes, size_t length);
    void (*exit)(void *owner, uint32_t peer, int status);
    void (*trouble)(void *owner, uint32_t peer, enum wire_trouble trouble);
};

/* A peer from another job. Both lanes have the same record. Its flows start from 0. */
struct wire_guest {
    uint64_t job_key;
    uint32_t rank; /* In its job. */
    uint32_t peer; /* Its number here, from the configuration's peer_count up. */

    /* Once this is set, by the owner or by the guest's last operation, what is sent to the guest
     * counts as delivered at its first timeout. */
    _Atomic bool has_left;
    struct intake intake;
};

struct wire_config {
    enum lane_id lane;
    uint64_t job_key;
    uint32_t rank;
    uint32_t peer_count;       /* The ranks of this job. */
    uint32_t first_sequence;   /* Of every flow; the intakes must start from it too. */
    uint32_t max_packet_bytes; /* No path carries more. */
    uint32_t capacity_bytes;   /* What may wait unread at this rank; senders share it as credit. */
    uint64_t silence_ns;       /* Until WIRE_SILENT. */
    uint64_t stall_ns;         /* Until WIRE_STALLED. */
    uint64_t wall_offset_ns;   /* Added to the time, gives a clock that hosts roughly share. */
    struct intake *intakes;    /* By peer. Both lanes have the same. */
    const struct wire_region *regions; /* SYMMETRIC_REGIONS of them. */
    struct relay_cell *cells;          /* The RELAY_CELLS that the reflex can see; or NULL. */
    bool is_reliable;                  /* Packets are seldom lost, so fewer ask for an answer. */
    struct wire_events events;
};

#define WIRE_COUNTERS(X)                                                                           \
    X(frames_sent, "Frames sent.")                                                                 \
    X(frames_resent, "Frames sent again, since they seemed lost.")                                 \
    X(bytes_sent, "Bytes in the frames sent.")                                                     \
    X(polls_sent, "Requests for an acknowledgement.")                                              \
    X(paths_failed, "Times that a route to a peer was given up.")                                  \
    X(host_frames, "Frames that a thread received, and not the reflex.")                           \
    X(frames_out_of_order, "Frames that came before an earlier one.")                              \
    X(dropped_short, "Packets shorter than a header, or than their header says.")                  \
    X(dropped_key, "Packets without the job's key for this rank.")                                 \
    X(dropped_malformed, "Packets with a bad field, address or number.")                           \
    X(dropped_duplicate, "Packets that had been applied already.")                                 \
    X(dropped_no_room, "Good packets that were left for the sender to repeat.")

struct wire_counters {
#define X(name, help) uint64_t name;
    WIRE_COUNTERS(X)
#undef X
};

struct wire {
    struct wire_config config;
    struct wire_counters counters;

    /* These four may be read without the lock, as hints that a call is due. */
    _Atomic uint64_t deadline_ns; /* wire_run_timers has nothing to do before this. */
    _Atomic uint64_t resume_ns;   /* When a channel that pacing holds back may go on. */
    _Atomic uint32_t unfinished;  /* Transfers and landings. */
    _Atomic bool is_holding;      /* wire_flush has something to do. */

    /* Each burst costs a wake-up that a computing program pays for, so fewer and longer ones are
     * worth a little of the link. The owner may set this without the lock. */
    _Atomic bool is_thrifty;

    /* The rest is private to this layer. An idle peer has a pointer and its sequence numbers. */
    unsigned first_flow;
    unsigned flow_count;
    struct channel **channels; /* By peer. */
    uint32_t *next_sequences;  /* By peer, then bulk flow. The urgent flow's is in the intake. */

    struct wire_guest **guests; /* By peer, less the job's ranks. */
    uint32_t guest_room;        /* In this table and in the two above. */
    void *guests_by_name;       /* A tsearch tree. */

    struct list open;    /* Every channel. */
    struct list timed;   /* Channels with a timer running. */
    struct list ready;   /* Channels that may have something to send. */
    struct list held;    /* Channels whose last batch is held open. */
    struct list answers; /* Waiting to be sent. */
    struct wire_answer *answer_on_loan;
    struct transfer *borrower; /* Reads the message that is on loan. */
    uint64_t blocked_until_ns;

    uint32_t run_to_hold; /* How many operations make a run, as learnt from the program. */
    uint32_t habit_doubt; /* Each doubles the repeats that make a habit. */
    bool holds_by_habit;
    uint32_t eager_bursts; /* How many more bursts ask for an ACK because a quiet is likely. */

    uint32_t credit_epoch;
    uint32_t senders_now;
    uint32_t senders_before;
    uint32_t frames_held;

    struct landing **landings;
    uint32_t landing_count;
    uint32_t next_landing;

    struct list relays;
    struct list early_values;
    uint32_t hops_taken; /* By the reflex, of the route in the frame being received. */

    struct pool cells;
    struct pool transfers;
    struct pool frames;
    struct pool packets;
    struct pool results;
    struct shelf copies;
};

void wire_init(struct wire *wire, const struct wire_config *config);

/* Visits each peer for which work is queued or unacknowledged. */
void wire_each_debtor(const struct wire *wire, void (*visit)(int peer));

/* Frees everything, finished or not, without touching any ledger or completion. */
void wire_destroy(struct wire *wire);

/* The record must stay. Only adding changes what finding reads. */
void wire_add_guest(struct wire *wire, struct wire_guest *guest);
struct wire_guest *wire_find_guest(const struct wire *wire, uint64_t job_key, uint32_t rank);

/* Makes a guest's packet look like one of this job's, from the guest's number. Any other header is
 * left as it is. Returns the limit of the numbers that it may name as its source. */
static inline uint32_t wire_translate(const struct wire *wire, struct wire_header *header)
{
    uint64_t key = wire_key(wire->config.job_key, wire->config.rank);
    const struct wire_guest *guest = LIKELY(header->key == key)
                                         ? NULL
                                         : wire_find_guest(wire, header->key - key, header->source);
    if (LIKELY(!guest))
        return wire->config.peer_count;
    header->key = key;
    header->source = guest->peer;
    return guest->peer + 1;
}

/* Small operations are copied into batches, and wait there for wire_commit. On the urgent lane all
 * take effect in order. On the bulk lane each takes effect after all earlier work for that peer;
 * gets, fetches and messages are for the urgent lane only. */
void wire_put(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t address,
              const void *source, size_t length);
void wire_get(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t address,
              void *destination, size_t length, struct completion *arrived);
void wire_update(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t address,
                 const struct atomic *atomic);
void wire_message(struct wire *wire, struct ledger *ledger, uint32_t peer,
                  const struct iovec parts[2], bool prompt);
void wire_exit(struct wire *wire, struct ledger *ledger, uint32_t peer, int status);

/* On the urgent lane: a message that arrives as one message for each frame. Its first part has at
 * most 64 bytes, and its second at most SHELF_LARGEST_BYTES. The second is read in place until
 * wire_end_loan, which copies it if it may be needed again. Committing and sending in between keeps
 * that copy out of the receiver's way. */
void wire_lend_message(struct wire *wire, struct ledger *ledger, uint32_t peer,
                       const struct iovec parts[2], bool prompt);
bool wire_end_loan(struct wire *wire); /* Returns whether it copied. */

/* Whether less than a burst waits to leave for the peer. */
bool wire_is_clear(const struct wire *wire, uint32_t peer);

/* How much the peer's link is known to carry in the time that an urgent packet may wait. */
size_t wire_burst_bytes(struct wire *wire, uint32_t peer);

/* Tells a guest that this rank sends nothing more, and may stop answering. */
void wire_leave(struct wire *wire, struct ledger *ledger, uint32_t peer);

/* An operation that does nothing, so that a dead peer comes to light. */
void wire_ping(struct wire *wire, uint32_t peer);

/* Returns false, doing nothing, while the peer has WIRE_REPLY_SLOTS fetches unanswered. */
bool wire_fetch(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t address,
                const struct atomic *atomic, void *result, struct completion *arrived);

/* Lets the peer's batches leave. Given the operations' ledger, it may instead hold the last one
 * open for more, if they come in a run. Returns whether there is something to send; the caller
 * then sets the ledger's last_operation_ns to the time when sending is over. */
bool wire_commit(struct wire *wire, struct ledger *may_hold, uint32_t peer, uint64_t now_ns);

/* Lets every held batch leave. */
void wire_flush(struct wire *wire);

/* Whether so many transfers are unfinished that the caller should wait before it adds more. */
bool wire_is_full(const struct wire *wire);

/* Whether so much is queued, for this peer or in all, that the caller should wait. */
bool wire_is_backed_up(const struct wire *wire, uint32_t peer);

/* Asks for the acknowledgements that a ledger's work, or with NULL all work, is waiting for. */
void wire_solicit(struct wire *wire, struct ledger *ledger);

/* On the bulk lane: writes the source, which must stay as it is until completion, to an address.
 * An ordered stream takes effect after all earlier work for that peer. */
void wire_stream(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t address,
                 const void *source, size_t length, bool ordered, struct completion *delivered);

/* On the bulk lane: opens a buffer of 1 to WIRE_MAX_LANDING_BYTES to a stream of that length, and
 * gives its address. Returns false, doing nothing, while too many are open. */
bool wire_open_landing(struct wire *wire, struct ledger *ledger, uint32_t peer, void *buffer,
                       size_t length, struct completion *landed, uint64_t *address);

/* On the bulk lane: asks the peer to stream its memory to a landing here. */
void wire_request_stream(struct wire *wire, uint32_t peer, uint64_t address, size_t length,
                         uint64_t landing);

/* A relay that this rank has entered. It and its output must stay until it is done. */
struct relay {
    struct completion done;
    int disagreeing_rank; /* Once done: a rank that made a different call; or -1. */
    uint32_t disagreeing_bytes;

    /* Private to this layer. */
    struct list link;
    struct relay_name name;
    struct relay_cell *cell;
    void *output;
    uint32_t bytes;
    uint32_t inputs_seen;
};

/* On the urgent lane: runs a program that has at least one input. */
void wire_begin_relay(struct wire *wire, struct relay *relay, struct relay_name name,
                      const struct relay_program *program, const void *input, void *output);

/* On the urgent lane: the root and the other ranks of a broadcast. The value and the route must fit
 * RELAY_MAX_ARGUMENT_BYTES. Receivers keep what comes early, so the root must not run far ahead. */
void wire_spread(struct wire *wire, struct relay_name name, const void *value, size_t bytes,
                 const struct relay_hop *hops, size_t hop_count);
void wire_catch_spread(struct wire *wire, struct relay *relay, struct relay_name name, void *output,
                       size_t bytes);

/* Packets for one peer that can leave as one datagram: all but the last have `segment_bytes`. */
struct wire_burst {
    uint32_t peer;
    unsigned flow;
    unsigned path;
    size_t bytes;
    size_t segment_bytes;
    unsigned piece_count;
    struct iovec pieces[2 * WIRE_MAX_BURST_FRAMES];

    /* Private to this layer. */
    unsigned frame_count;
    struct frame *frames[WIRE_MAX_BURST_FRAMES];
    struct wire_header poll;
};

/* Gives the next burst to send, valid until the next call of any function here. */
bool wire_next_burst(struct wire *wire, uint64_t now_ns, struct wire_burst *burst);

/* Of a packet's first piece. Otherwise that is a header, and the next piece is the rest. */
static inline bool wire_is_whole_packet(const struct wire_burst *burst, const struct iovec *piece)
{
    return piece->iov_len == burst->segment_bytes ||
           piece + 1 == burst->pieces + burst->piece_count;
}

/* Names the frames of a flow up to the last of a burst. */
struct wire_mark {
    uint32_t peer;
    uint32_t flow;
    uint32_t sequence;
};

struct wire_mark wire_mark_of(const struct wire_burst *burst);
bool wire_has_settled(const struct wire *wire, struct wire_mark mark);

/* The host had no room for the burst just given. It is sent again after a pause. */
void wire_take_back(struct wire *wire, const struct wire_burst *burst, uint64_t now_ns);

static inline bool wire_may_send(const struct wire *wire)
{
    return !list_is_empty(&wire->ready) || !list_is_empty(&wire->answers);
}

/* Takes any bytes at all that arrived on a path `waited_ns` ago. Returns false, doing nothing, if
 * the reflex has queued earlier messages from the same peer: pass those to wire_receive_queued and
 * try again. */
bool wire_receive_late(struct wire *wire, unsigned path, const void *packet, size_t length,
                       uint64_t waited_ns, uint64_t now_ns);

static inline bool wire_receive(struct wire *wire, unsigned path, const void *packet, size_t length,
                                uint64_t now_ns)
{
    return wire_receive_late(wire, path, packet, length, 0, now_ns);
}

/* Takes what the reflex queued: an answer, `waited_ns` ago, or a frame that it applied but for its
 * messages. */
void wire_receive_queued(struct wire *wire, const void *packet, size_t length, uint64_t waited_ns,
                         uint64_t now_ns);

/* The same, for a broadcast of whose route the reflex has taken the first hops. */
void wire_receive_relayed(struct wire *wire, const void *packet, size_t length, uint32_t hops_taken,
                          uint64_t now_ns);

/* Takes over a frame that the reflex has sent, to see it delivered. */
void wire_adopt(struct wire *wire, uint32_t peer, const void *packet, size_t length,
                uint64_t now_ns);

void wire_run_timers(struct wire *wire, uint64_t now_ns);

/* Frees the state of each peer that has been idle since the last call, and all spare buffers. */
void wire_trim(struct wire *wire);
