/* The host's receiver: applies each frame exactly once, bridges gaps, and answers. */
#include "wire/channel.h"

#include <string.h>

enum {
    MOST_FRAMES_HELD = 4096, /* For all peers together. A frame past this is sent again. */
    CREDIT_EPOCH_SHIFT = 23, /* Senders are counted over about 8 ms. */
};

/* A packet being received. */
struct arrival {
    struct wire *wire;
    unsigned path;
    uint64_t waited_ns;
    struct wire_header header;
    const char *body;
    struct intake *intake;
    uint32_t next; /* The flow's first missing frame. */
};

static struct gap **gap_slot(const struct arrival *arrival, struct channel *channel)
{
    return &channel->flows[header_flow(&arrival->header) - arrival->wire->first_flow].gap;
}

static struct gap *gap_of(const struct arrival *arrival)
{
    struct channel *channel = arrival->wire->channels[arrival->header.source];
    return channel ? *gap_slot(arrival, channel) : NULL;
}

static bool gap_has(const struct gap *gap, uint32_t sequence)
{
    return gap->arrived[sequence % WIRE_WINDOW_FRAMES / 64] >> sequence % 64 & 1;
}

static void gap_flip(struct gap *gap, uint32_t sequence)
{
    gap->arrived[sequence % WIRE_WINDOW_FRAMES / 64] ^= UINT64_C(1) << sequence % 64;
}

/* Writes which frames from `next` on have arrived, and returns the size of that bitmap. */
static uint32_t gap_describe(const struct gap *gap, uint32_t next, char *bitmap)
{
    uint32_t bits = gap->end - next;
    uint32_t bytes = wire_padded((bits + 7) / 8);
    memset(bitmap, 0, bytes);
    for (uint32_t i = 0; i < bits; i++)
        bitmap[i / 8] = (char)(bitmap[i / 8] | gap_has(gap, next + i) << i % 8);
    return bytes;
}

static void count_sender(struct arrival *arrival, uint64_t now_ns)
{
    struct wire *wire = arrival->wire;
    uint32_t epoch = (uint32_t)(now_ns >> CREDIT_EPOCH_SHIFT) + 1;
    if (epoch != wire->credit_epoch) {
        wire->senders_before = epoch == wire->credit_epoch + 1 ? wire->senders_now : 0;
        wire->senders_now = 0;
        wire->credit_epoch = epoch;
    }
    uint16_t *counted = &arrival->intake->credit_epoch[wire->config.lane];
    if (*counted != (uint16_t)epoch)
        wire->senders_now++;
    *counted = (uint16_t)epoch;
}

static uint32_t credit_kib(const struct wire *wire)
{
    uint32_t senders = MAX(MAX(wire->senders_now, wire->senders_before), 1);
    return (uint32_t)MIN(wire->config.capacity_bytes / senders / KIB, UINT16_MAX);
}

static void queue_answer(struct arrival *arrival, struct wire_answer *answer,
                         const struct wire_header *question, uint32_t type, uint32_t body_bytes)
{
    struct wire *wire = arrival->wire;
    answer->peer = question->source;
    answer->path = arrival->path;
    uint16_t waited_us = (uint16_t)MIN(arrival->waited_ns / MICROSECOND_NS, UINT16_MAX);
    answer->header = header_answer(question, type, body_bytes, wire->config.job_key,
                                   wire->config.rank, arrival->next, credit_kib(wire), waited_us);
    answer->header.key = wire_key_for(wire, answer->peer);
    list_append(&wire->answers, &answer->link);
}

static void acknowledge(struct arrival *arrival)
{
    struct wire_answer *answer = pool_take(&arrival->wire->packets);
    struct gap *gap = gap_of(arrival);
    queue_answer(arrival, answer, &arrival->header, PACKET_ACK,
                 gap ? gap_describe(gap, arrival->next, answer->body) : 0);
}

/* Applies a frame and sends any reply. A reply has no bitmap, so beside a gap it does not stand for
 * an ACK. Returns whether it did. */
static bool apply_and_reply(struct arrival *arrival, struct wire_header header, const char *body,
                            uint32_t reply_bytes, enum apply_mode mode)
{
    struct wire_answer *answer = reply_bytes ? pool_take(&arrival->wire->packets) : NULL;
    frame_apply(arrival->wire, &header, body, mode, answer ? answer->body : NULL);
    if (!answer)
        return false;
    if (gap_of(arrival))
        header.control &= ~CONTROL_ASKS;
    queue_answer(arrival, answer, &header, PACKET_REPLY, reply_bytes);
    return header.control & CONTROL_ASKS;
}

static void apply_held(struct arrival *arrival, struct wire_answer *held)
{
    struct frame_survey survey;
    if (frame_survey(arrival->wire, &held->header, held->body, &survey) && survey.is_in_bounds)
        apply_and_reply(arrival, held->header, held->body, survey.reply_bytes, APPLY_ALL);
    list_remove(&held->link);
    pool_give(&arrival->wire->packets, held);
    arrival->wire->frames_held--;
}

/* Moves past the frames that had arrived already, and closes the gap if that was all of them. */
static void cross_gap(struct arrival *arrival, struct gap *gap)
{
    while (gap_has(gap, arrival->next)) {
        uint32_t sequence = arrival->next++;
        gap_flip(gap, sequence);
        struct wire_answer *held = LIST_FIRST_OF(&gap->held, struct wire_answer, link);
        if (held && held->header.sequence == sequence)
            apply_held(arrival, held);
    }
    if (arrival->next == gap->end) {
        *gap_slot(arrival, arrival->wire->channels[arrival->header.source]) = NULL;
        free(gap);
    }
}

static void hold_frame(struct arrival *arrival, struct gap *gap)
{
    struct wire_answer *held = pool_take(&arrival->wire->packets);
    held->header = arrival->header;
    memcpy(held->body, arrival->body, arrival->header.length - WIRE_HEADER_BYTES);
    struct list *after = gap->held.previous;
    while (after != &gap->held &&
           sequence_distance(CONTAINER_OF(after, struct wire_answer, link)->header.sequence,
                             arrival->header.sequence) > 0)
        after = after->previous;
    list_append(after->next, &held->link);
    arrival->wire->frames_held++;
}

/* An unordered frame is applied at once; an ordered one is kept until its turn. */
static void receive_early(struct arrival *arrival)
{
    struct wire *wire = arrival->wire;
    const struct wire_header *header = &arrival->header;
    bool is_ordered = header->control & CONTROL_ORDERED || wire->config.lane == LANE_URGENT;
    if (is_ordered && wire->frames_held >= MOST_FRAMES_HELD) {
        wire->counters.dropped_no_room++;
        return;
    }
    struct gap **gap = gap_slot(arrival, channel_of(wire, header->source));
    if (!*gap) {
        *gap = allocate(1, sizeof **gap);
        (*gap)->end = arrival->next;
        list_init(&(*gap)->held);
    }
    gap_flip(*gap, header->sequence);
    if (sequence_distance(header->sequence, (*gap)->end) >= 0)
        (*gap)->end = header->sequence + 1;
    if (is_ordered)
        hold_frame(arrival, *gap);
    else
        frame_apply(wire, header, arrival->body, APPLY_ALL, NULL);
    wire->counters.host_frames++;
    wire->counters.frames_out_of_order++;
}

/* Returns whether its reply stood for an ACK. */
static bool receive_expected(struct arrival *arrival, const struct frame_survey *survey)
{
    arrival->next++;
    arrival->wire->counters.host_frames++;
    if (arrival->wire->config.lane == LANE_URGENT)
        intake_note_ack(arrival->intake, arrival->header.acknowledged);
    bool answered =
        apply_and_reply(arrival, arrival->header, arrival->body, survey->reply_bytes, APPLY_ALL);
    struct gap *gap = gap_of(arrival);
    if (gap)
        cross_gap(arrival, gap);
    return answered;
}

/* Returns whether a poll in the frame needs no further answer. */
static bool receive_owned(struct arrival *arrival, const struct frame_survey *survey)
{
    struct wire *wire = arrival->wire;
    const struct wire_header *header = &arrival->header;
    int32_t distance = sequence_distance(header->sequence, arrival->next);
    struct gap *gap = gap_of(arrival);
    if (distance < 0 || (gap && distance < WIRE_WINDOW_FRAMES && gap_has(gap, header->sequence))) {
        wire->counters.dropped_duplicate += !(header->control & CONTROL_APPLIED);
        return distance < 0 && survey->is_in_bounds && survey->reply_bytes > 0 &&
               apply_and_reply(arrival, *header, arrival->body, survey->reply_bytes, APPLY_AGAIN);
    }
    if (distance >= WIRE_WINDOW_FRAMES || !survey->is_in_bounds)
        wire->counters.dropped_malformed++;
    else if (survey->has_messages && !wire->config.events.message)
        wire->counters.dropped_no_room++;
    else if (distance > 0)
        receive_early(arrival);
    else
        return receive_expected(arrival, survey);
    return false;
}

/* The reflex owns a flow only while it runs, and nothing preempts it. */
static uint32_t take_flow(struct arrival *arrival, uint64_t *flow)
{
    for (;; cpu_relax()) {
        uint32_t next = intake_next(flow);
        if (gap_of(arrival) || intake_claim(flow, next))
            return next;
    }
}

static void leave_flow(struct arrival *arrival, uint64_t *flow)
{
    if (gap_of(arrival))
        SHARED_STORE(flow, INTAKE_OWNED | arrival->next);
    else
        intake_release(flow, arrival->next);
}

static bool receive_frame(struct arrival *arrival, uint64_t *flow, uint64_t now_ns)
{
    struct wire *wire = arrival->wire;
    struct frame_survey survey;
    if (!frame_survey(wire, &arrival->header, arrival->body, &survey)) {
        wire->counters.dropped_malformed++;
        return true;
    }
    arrival->next = take_flow(arrival, flow);
    bool is_urgent = wire->config.lane == LANE_URGENT;
    if (is_urgent && arrival->header.sequence == arrival->next &&
        arrival->intake->frames_queued != arrival->intake->frames_dequeued) {
        leave_flow(arrival, flow);
        return false;
    }
    count_sender(arrival, now_ns);
    bool answered = receive_owned(arrival, &survey);
    leave_flow(arrival, flow);
    if (!answered && arrival->header.control & CONTROL_ASKS)
        acknowledge(arrival);
    return true;
}

static bool admit(struct wire *wire, const void *packet, size_t length, size_t most_bytes,
                  struct wire_header *header)
{
    const struct wire_config *config = &wire->config;
    enum header_fault fault = HEADER_SHORT;
    if (length >= WIRE_HEADER_BYTES) {
        memcpy(header, packet, WIRE_HEADER_BYTES);
        uint32_t peer_limit = wire_translate(wire, header);
        fault = header_check(header, (uint32_t)MIN(length, UINT32_MAX),
                             wire_key(config->job_key, config->rank), peer_limit);
    }
    if (fault == HEADER_GOOD &&
        (header_flow(header) - wire->first_flow >= wire->flow_count || length > most_bytes))
        fault = HEADER_MALFORMED;
    wire->counters.dropped_short += fault == HEADER_SHORT;
    wire->counters.dropped_key += fault == HEADER_WRONG_KEY;
    wire->counters.dropped_malformed += fault == HEADER_MALFORMED;
    return fault == HEADER_GOOD;
}

bool wire_receive_late(struct wire *wire, unsigned path, const void *packet, size_t length,
                       uint64_t waited_ns, uint64_t now_ns)
{
    struct arrival arrival = {.wire = wire, .path = path, .waited_ns = waited_ns};
    if (!admit(wire, packet, length, wire->config.max_packet_bytes, &arrival.header))
        return true;
    arrival.body = (const char *)packet + WIRE_HEADER_BYTES;
    arrival.intake = wire_intake_of(wire, arrival.header.source);
    uint64_t *flow = &arrival.intake->flows[header_flow(&arrival.header)];
    switch (header_type(&arrival.header)) {
    case PACKET_FRAME:
        return receive_frame(&arrival, flow, now_ns);
    case PACKET_POLL:
        arrival.next = intake_next(flow);
        acknowledge(&arrival);
        return true;
    default:
        acknowledge_answer(wire, &arrival.header, arrival.body, waited_ns, now_ns);
        return true;
    }
}

void wire_receive_queued(struct wire *wire, const void *packet, size_t length, uint64_t waited_ns,
                         uint64_t now_ns)
{
    struct wire_header header;
    /* The reflex knows nothing of routes' sizes, and the flow waits for every frame it took. */
    if (!admit(wire, packet, length, WIRE_MAX_PACKET_BYTES, &header))
        return;
    const char *body = (const char *)packet + WIRE_HEADER_BYTES;
    if (header_type(&header) != PACKET_FRAME) {
        acknowledge_answer(wire, &header, body, waited_ns, now_ns);
        return;
    }
    frame_apply(wire, &header, body, APPLY_MESSAGES, NULL);
    wire_intake_of(wire, header.source)->frames_dequeued++;
}
