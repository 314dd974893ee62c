/* A channel is one lane's state for a peer that is in use: what waits to be sent, what is in flight
 * on each flow, and the gaps in what has arrived. This header is private to the layer. */
#pragma once

#include "base/clock.h"
#include "wire/congestion.h"
#include "wire/wire.h"

enum {
    POLL_HISTORY = 32,
    RESULTS_PER_BATCH = 64,
    /* The UDP payloads that IPv6's least MTU and Ethernet's usual one carry, in whole words. */
    SAFE_PACKET_BYTES = 1232,
    ETHERNET_PACKET_BYTES = 1448,
};

/* Where the results of a batch's gets and fetches go, in order. */
struct results {
    unsigned count;
    uint32_t reply_bytes;
    uint32_t slots; /* A bit for each reply slot in use. */
    struct result {
        void *destination;
        struct completion *arrived;
        uint32_t length;
    } entries[RESULTS_PER_BATCH];
};

/* A batch of small operations, which becomes one frame, or a stream, which is cut into many. */
struct transfer {
    struct list link; /* In the channel's queue until it is wholly cut. */
    struct ledger_entry entry;
    bool ordered;
    size_t length;
    size_t cut; /* How much has been made into frames. */
    size_t frames_unsettled;

    char *packet; /* A batch's: room for a header, then operations. `length` counts both. */
    struct results *results;

    const char *source; /* A stream's. */
    uint64_t address;   /* Or on the urgent lane, where a stream is a message, its flags. */
    char *copy;         /* The source, if it belongs to the transfer. */
};

enum frame_state {
    FRAME_IN_FLIGHT,
    FRAME_LOST,    /* To be sent again. */
    FRAME_ARRIVED, /* The peer holds it behind a gap. */
};

struct frame {
    struct list link;
    struct transfer *transfer;
    size_t offset; /* In a stream. */
    uint64_t sent_ns;
    uint32_t sequence;
    uint32_t covering_poll; /* The first poll sent with it or after it. */
    uint32_t resends;
    uint16_t bytes;
    uint16_t cost; /* What it counts for against windows and credit. */
    uint8_t state; /* An enum frame_state. */
    uint8_t path;

    /* What precedes a stream's bytes in the packet. */
    struct wire_header header;
    uint64_t operation;
};

/* Frames that arrived ahead of a missing one. */
struct gap {
    uint64_t arrived[WIRE_WINDOW_FRAMES / 64]; /* By sequence number, modulo the window. */
    uint32_t end;                              /* Just past the newest. */
    struct list held;                          /* Copies of ordered frames, in sequence. */
};

struct flow {
    struct list frames; /* Sent and not settled, in sequence. */
    uint32_t lost_frames;
    uint32_t unpolled_frames; /* A burst of a long message counts as one. */
    uint32_t unpolled_bytes;
    bool wants_poll;
    uint8_t path;

    uint32_t polls;          /* How many have been sent, and so the number of the next. */
    uint32_t polls_answered; /* Just past the newest that was. */
    uint64_t poll_sent_ns[POLL_HISTORY];

    uint64_t deadline_ns; /* When to poll unasked; NEVER_NS with no frames. */
    uint32_t timeouts;    /* Since the last answer on this path. */
    uint64_t heard_ns;    /* The last answer, or the start of waiting for one. */
    uint64_t rerouted_ns; /* The last change of path. */
    uint64_t advanced_ns; /* The last time a frame was settled, or the start of waiting. */

    struct gap *gap; /* While this exists the host owns the incoming flow. */
};

struct path {
    struct congestion congestion;
    uint16_t possible_bytes; /* The largest packet that the interfaces at its ends allow. */
    uint16_t proven_bytes;   /* The largest probe that was answered. */
    bool is_live;
    uint8_t probes_due; /* A bit for each size. */
};

struct channel {
    uint32_t peer;
    struct list open_link;
    struct list timed_link;
    struct list ready_link;
    struct list held_link;
    bool was_used; /* Since the last wire_trim. */

    struct list queue; /* Transfers that are not wholly cut. */
    uint32_t queued_batches;
    uint32_t slots_in_use;
    bool is_solicited;   /* Someone waits for everything queued. */
    uint32_t heard_next; /* The peer's next urgent frame, when this rank last sent it one. */
    bool had_heard;      /* Between the two frames that this rank last sent it. */
    uint64_t hold_until_ns;
    bool has_long_message; /* A hold then keeps back all but whole bursts. */

    uint32_t packet_bytes; /* The size of a full frame. */
    uint32_t credit_bytes;
    uint64_t resume_ns;  /* When pacing lets it go on; or NEVER_NS. */
    uint64_t rest_ns;    /* Nothing is resent before this. */
    uint64_t reorder_ns; /* How late a frame may be before it counts as lost. */
    unsigned turn;       /* The flow that carries new frames. */
    size_t turn_bytes;

    unsigned path_count;
    struct path paths[WIRE_MAX_PATHS];
    uint32_t probe_rounds;
    uint64_t probe_ns; /* When the next round of probes is due; or NEVER_NS. */

    char *message; /* The fragments so far of a message from the peer. */
    size_t message_bytes;

    struct flow flows[];
};

/* A packet that this rank owes in answer, or a frame that it holds behind a gap. */
struct wire_answer {
    struct list link;
    uint32_t peer;
    uint32_t path;
    struct wire_header header;
    char body[];
};

struct landing {
    struct ledger_entry entry;
    char *buffer;
    size_t length;
    size_t missing;
};

/* channel.c */
struct channel *channel_open(struct wire *wire, uint32_t peer);
void channel_set_timer(struct wire *wire, struct channel *channel, uint64_t deadline_ns);
void channel_release_hold(struct wire *wire, struct channel *channel);
bool channel_has_burst(const struct channel *channel); /* In its queue. */
void transfer_finish(struct wire *wire, struct transfer *transfer);

/* Closes the channel to a guest that has left, and counts its work as done. */
void channel_abandon(struct wire *wire, struct channel *channel);

/* NULL for a rank of this job. */
static inline struct wire_guest *wire_guest_of(const struct wire *wire, uint32_t peer)
{
    uint32_t ranks = wire->config.peer_count;
    return LIKELY(peer < ranks) ? NULL : wire->guests[peer - ranks];
}

static inline struct intake *wire_intake_of(const struct wire *wire, uint32_t peer)
{
    uint32_t ranks = wire->config.peer_count;
    return LIKELY(peer < ranks) ? &wire->config.intakes[peer] : &wire->guests[peer - ranks]->intake;
}

static inline uint64_t wire_key_for(const struct wire *wire, uint32_t peer)
{
    const struct wire_guest *guest = wire_guest_of(wire, peer);
    return LIKELY(!guest) ? wire_key(wire->config.job_key, peer)
                          : wire_key(wire->config.job_key + guest->job_key, guest->rank);
}

static inline struct channel *channel_of(struct wire *wire, uint32_t peer)
{
    struct channel *channel = wire->channels[peer];
    if (UNLIKELY(!channel))
        channel = channel_open(wire, peer);
    channel->was_used = true;
    return channel;
}

static inline void channel_make_ready(struct wire *wire, struct channel *channel)
{
    if (list_is_empty(&channel->ready_link))
        list_append(&wire->ready, &channel->ready_link);
}

static inline bool channel_is_held(const struct channel *channel)
{
    return !list_is_empty(&channel->held_link);
}

static inline uint32_t *channel_sequence(struct wire *wire, const struct channel *channel,
                                         const struct flow *flow)
{
    if (wire->config.lane == LANE_URGENT)
        return &wire_intake_of(wire, channel->peer)->next_to_send;
    return &wire->next_sequences[(size_t)channel->peer * BULK_FLOWS +
                                 (size_t)(flow - channel->flows)];
}

static inline uint32_t channel_next_sequence(struct wire *wire, const struct channel *channel,
                                             const struct flow *flow)
{
    return SHARED_LOAD(channel_sequence(wire, channel, flow));
}

static inline uint32_t channel_take_sequence(struct wire *wire, const struct channel *channel,
                                             const struct flow *flow)
{
    if (wire->config.lane == LANE_URGENT)
        return intake_take_sequence(wire_intake_of(wire, channel->peer));
    return (*channel_sequence(wire, channel, flow))++;
}

/* The peer's next urgent frame. It moves when the peer sends, whoever applies its frames. */
static inline uint32_t channel_heard_next(const struct wire *wire, const struct channel *channel)
{
    return intake_next(&wire_intake_of(wire, channel->peer)->flows[URGENT_FLOW]);
}

static inline void wire_count_unfinished(struct wire *wire, int change)
{
    uint32_t count = atomic_load_explicit(&wire->unfinished, memory_order_relaxed);
    atomic_store_explicit(&wire->unfinished, count + (uint32_t)change, memory_order_relaxed);
}

/* guests.c */
void guests_destroy(struct wire *wire);

/* relay.c */
void relay_receive(struct wire *wire, uint32_t source, const char *arguments);
void relays_destroy(struct wire *wire);

/* submit.c */
char *submit_alone(struct wire *wire, uint32_t peer, uint64_t word, size_t argument_bytes);
void channel_end_hold_late(struct wire *wire, struct channel *channel);

/* acknowledge.c */
void acknowledge_answer(struct wire *wire, const struct wire_header *header, const char *body,
                        uint64_t waited_ns, uint64_t now_ns);
void acknowledge_carried(struct wire *wire, struct channel *channel, uint64_t now_ns);

/* timers.c */
void flow_restart_timer(struct wire *wire, struct channel *channel, struct flow *flow,
                        uint64_t now_ns);

/* paths.c */
void paths_init(struct wire *wire, struct channel *channel);
unsigned paths_choose(const struct channel *channel, const struct flow *flow);
void paths_explore(struct wire *wire, struct channel *channel, uint64_t now_ns);
void paths_run_timer(struct wire *wire, struct channel *channel, uint64_t now_ns);
bool paths_next_probe(struct channel *channel, unsigned *path, uint32_t *bytes);
void paths_on_probe_answered(struct channel *channel, unsigned index, uint32_t bytes);
void paths_on_silence(struct wire *wire, struct channel *channel, unsigned index, uint64_t now_ns);
void paths_doubt_size(struct wire *wire, struct channel *channel, unsigned index, uint64_t now_ns);

/* landing.c */
char *landing_find(const struct wire *wire, uint64_t address, size_t bytes);
void landing_fill(struct wire *wire, uint64_t address, size_t bytes);
void landings_destroy(struct wire *wire);

/* apply.c */
struct frame_survey {
    uint32_t reply_bytes;
    bool has_messages;
    bool is_in_bounds;
};

enum apply_mode {
    APPLY_ALL,
    APPLY_AGAIN,    /* Only compose the reply once more. */
    APPLY_MESSAGES, /* The reflex has done the rest. */
};

bool frame_survey(const struct wire *wire, const struct wire_header *header, const char *body,
                  struct frame_survey *survey);
void frame_apply(struct wire *wire, const struct wire_header *header, const char *body,
                 enum apply_mode mode, char *reply);
