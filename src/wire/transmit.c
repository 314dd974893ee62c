/* Chooses what to send next: answers, then for each ready channel in turn its probes, polls, lost
 * frames and new frames, as far as windows, credit and pacing allow. */
#include "wire/channel.h"

#include <string.h>

enum {
    /* A small frame costs the receiver's buffer far more than its size. */
    LEAST_FRAME_COST = 400,
    /* The reflex must flatten a datagram to turn it around. Past this, a separate poll is cheaper.
     */
    MOST_BYTES_TO_CARRY_POLL = 12 << 10,
    MOST_UNPOLLED_FRAMES = 16,
    MOST_UNPOLLED_RELIABLE_FRAMES = 256,
    /* On one path, flows take turns this long: enough for whole datagrams on each. */
    TURN_BYTES = 256 << 10,
    STREAM_PREFIX_BYTES = WIRE_HEADER_BYTES + WIRE_WORD_BYTES,
};

static const uint64_t blocked_pause_ns = 100 * MICROSECOND_NS;

_Static_assert(offsetof(struct frame, operation) ==
                   offsetof(struct frame, header) + WIRE_HEADER_BYTES,
               "they leave as one piece");

/* What is being sent, and when. */
struct sending {
    struct wire *wire;
    struct channel *channel;
    struct flow *flow;
    struct wire_burst *burst;
    uint64_t now_ns;
    uint32_t cost; /* Of the burst so far. */
};

static void add_piece(struct wire_burst *burst, const void *bytes, size_t length)
{
    burst->pieces[burst->piece_count++] = (struct iovec){(void *)bytes, length};
    burst->bytes += length;
}

static void begin_burst(struct wire_burst *burst, uint32_t peer, unsigned flow, unsigned path)
{
    burst->peer = peer;
    burst->flow = flow;
    burst->path = path;
    burst->bytes = burst->segment_bytes = 0;
    burst->piece_count = burst->frame_count = 0;
}

static bool next_answer(struct wire *wire, struct wire_burst *burst)
{
    if (wire->answer_on_loan)
        pool_give(&wire->packets, wire->answer_on_loan);
    struct wire_answer *answer = LIST_FIRST_OF(&wire->answers, struct wire_answer, link);
    wire->answer_on_loan = answer;
    if (!answer)
        return false;
    list_remove(&answer->link);
    begin_burst(burst, answer->peer, header_flow(&answer->header), answer->path);
    add_piece(burst, &answer->header, answer->header.length);
    burst->segment_bytes = burst->bytes;
    return true;
}

static void use_flow(struct sending *sending, unsigned index)
{
    struct flow *flow = sending->flow = &sending->channel->flows[index];
    unsigned path = paths_choose(sending->channel, flow);
    if (UNLIKELY(path !=
                 flow->path)) { /* The new path is not to blame for the old one's silence. */
        flow->path = (uint8_t)path;
        flow->rerouted_ns = sending->now_ns;
    }
    sending->cost = 0;
    begin_burst(sending->burst, sending->channel->peer, sending->wire->first_flow + index,
                sending->flow->path);
}

static struct congestion *congestion_of(const struct sending *sending)
{
    return &sending->channel->paths[sending->flow->path].congestion;
}

static bool is_thrifty(const struct sending *sending)
{
    return atomic_load_explicit(&sending->wire->is_thrifty, memory_order_relaxed);
}

static struct wire_header make_header(const struct sending *sending, uint32_t type,
                                      uint32_t sequence, size_t length)
{
    const struct wire_config *config = &sending->wire->config;
    bool carries_ack = config->lane == LANE_URGENT;
    return (struct wire_header){
        .key = wire_key_for(sending->wire, sending->channel->peer),
        .sequence = sequence,
        .acknowledged = carries_ack ? channel_heard_next(sending->wire, sending->channel) : 0,
        .source = config->rank,
        .length = (uint16_t)length,
        .control = wire_control(type, sending->burst->flow),
    };
}

/* Only POLL_HISTORY polls are remembered, and an answer to an older one teaches nothing. So when
 * many are out, a poll that closely follows another shares its number. */
static bool poll_gets_number(const struct sending *sending)
{
    const struct flow *flow = sending->flow;
    return flow->polls - flow->polls_answered < POLL_HISTORY / 2 ||
           sending->now_ns - flow->poll_sent_ns[(flow->polls - 1) % POLL_HISTORY] >=
               congestion_of(sending)->rtt_ns / (POLL_HISTORY / 4);
}

/* Makes a packet ask for an answer, which will tell the fate of every frame sent before it. */
static void ask(struct sending *sending, struct wire_header *header)
{
    struct flow *flow = sending->flow;
    header->control |= CONTROL_ASKS;
    if (poll_gets_number(sending))
        flow->poll_sent_ns[flow->polls++ % POLL_HISTORY] = sending->now_ns;
    header->stamp = (uint8_t)(flow->polls - 1);
    flow->unpolled_frames = flow->unpolled_bytes = 0;
    flow->wants_poll = false;
    flow_restart_timer(sending->wire, sending->channel, flow, sending->now_ns);
}

static void add_poll(struct sending *sending, size_t length)
{
    static const char zeros[WIRE_MAX_PACKET_BYTES];
    struct wire_burst *burst = sending->burst;
    uint32_t next = channel_next_sequence(sending->wire, sending->channel, sending->flow);
    burst->poll = make_header(sending, PACKET_POLL, next, length);
    add_piece(burst, &burst->poll, WIRE_HEADER_BYTES);
    if (length > WIRE_HEADER_BYTES)
        add_piece(burst, zeros, length - WIRE_HEADER_BYTES);
    burst->segment_bytes = length;
    sending->wire->counters.polls_sent++;
}

static bool next_probe(struct sending *sending)
{
    unsigned path;
    uint32_t bytes;
    if (sending->channel->probe_ns == NEVER_NS ||
        !paths_next_probe(sending->channel, &path, &bytes))
        return false;
    use_flow(sending, 0);
    add_poll(sending, bytes);
    sending->burst->path = sending->burst->poll.stamp = (uint8_t)path;
    return true;
}

/* `is_last` says that nothing else can be sent now. Bulk then always polls; the urgent lane may
 * be counting on the peer's own frames to carry the acknowledgement. */
static bool next_poll(struct sending *sending, bool is_last)
{
    bool polls_tail =
        is_last &&
        (sending->wire->config.lane == LANE_BULK ||
         (!list_is_empty(&sending->channel->queue) && !channel_is_held(sending->channel)));
    for (unsigned i = 0; i < sending->wire->flow_count; i++) {
        struct flow *flow = &sending->channel->flows[i];
        if (list_is_empty(&flow->frames))
            flow->wants_poll = false;
        else if (flow->wants_poll || (polls_tail && flow->unpolled_frames > 0)) {
            use_flow(sending, i);
            add_poll(sending, WIRE_HEADER_BYTES);
            ask(sending, &sending->burst->poll);
            return true;
        }
    }
    return false;
}

static void resume_at(struct sending *sending, uint64_t resume_ns)
{
    sending->channel->resume_ns = MIN(sending->channel->resume_ns, resume_ns);
    channel_set_timer(sending->wire, sending->channel, resume_ns);
    if (resume_ns < atomic_load_explicit(&sending->wire->resume_ns, memory_order_relaxed))
        atomic_store_explicit(&sending->wire->resume_ns, resume_ns, memory_order_relaxed);
}

/* How many bytes the flow may send now: 0 if fewer than `wanted`. */
static uint32_t room_to_send(struct sending *sending, uint32_t wanted)
{
    struct channel *channel = sending->channel;
    struct congestion *congestion = congestion_of(sending);
    uint32_t in_flight = 0;
    for (unsigned i = 0; i < channel->path_count; i++)
        in_flight += channel->paths[i].congestion.in_flight_bytes;
    uint32_t credit = channel->credit_bytes - MIN(in_flight, channel->credit_bytes);
    if (in_flight > 0 && (credit == 0 || credit < MIN(wanted, channel->credit_bytes / 3)))
        return 0;

    uint32_t room = congestion_room(congestion, wanted);
    if (room > 0 && sending->wire->config.lane == LANE_BULK &&
        congestion_resume_ns(congestion) > sending->now_ns) {
        congestion->round_was_limited = true;
        resume_at(sending, congestion_resume_ns(congestion));
        return 0;
    }
    return MIN(room, MAX(credit, 1));
}

/* Whether a frame of this size can join the burst. One that needs a reply must be its last. */
static bool burst_admits(const struct sending *sending, size_t bytes, uint32_t room)
{
    const struct wire_burst *burst = sending->burst;
    if (burst->frame_count == 0)
        return true;
    const struct frame *last = burst->frames[burst->frame_count - 1];
    return burst->frame_count < WIRE_MAX_BURST_FRAMES && bytes <= burst->segment_bytes &&
           last->bytes == burst->segment_bytes && !last->transfer->results &&
           burst->bytes + bytes <= WIRE_MAX_BURST_BYTES && sending->cost + bytes / 2 <= room;
}

static struct wire_header *header_of(struct frame *frame)
{
    return frame->transfer->packet ? (struct wire_header *)frame->transfer->packet : &frame->header;
}

static void add_frame(struct sending *sending, struct frame *frame)
{
    struct wire_burst *burst = sending->burst;
    struct transfer *transfer = frame->transfer;
    struct wire_header *header = header_of(frame);
    *header = make_header(sending, PACKET_FRAME, frame->sequence, frame->bytes);
    if (transfer->packet) {
        header->control |= transfer->ordered ? CONTROL_ORDERED : 0;
        add_piece(burst, header, frame->bytes);
    } else {
        add_piece(burst, header, STREAM_PREFIX_BYTES);
        add_piece(burst, transfer->source + frame->offset, frame->bytes - STREAM_PREFIX_BYTES);
    }
    if (burst->frame_count == 0)
        burst->segment_bytes = frame->bytes;
    burst->frames[burst->frame_count++] = frame;
    sending->cost += frame->cost;

    frame->state = FRAME_IN_FLIGHT;
    frame->path = sending->flow->path;
    frame->sent_ns = sending->now_ns;
    frame->covering_poll = sending->flow->polls;
}

/* While the peer keeps sending frames of its own, they carry the acknowledgements for free.
 * In an exchange this rank may be one frame ahead. */
static bool urgent_burst_asks(struct sending *sending, const struct frame *last)
{
    struct wire *wire = sending->wire;
    struct channel *channel = sending->channel;
    if (last->transfer->cut < last->transfer->length)
        return false;
    uint32_t heard_next = channel_heard_next(wire, channel);
    bool has_heard = heard_next != channel->heard_next;
    uint32_t most = wire->config.is_reliable ? MOST_UNPOLLED_RELIABLE_FRAMES : MOST_UNPOLLED_FRAMES;
    bool asks = !(has_heard || channel->had_heard) || channel->is_solicited ||
                wire->eager_bursts > 0 || sending->flow->unpolled_frames >= most;
    channel->heard_next = heard_next;
    channel->had_heard = has_heard;
    channel->is_solicited &= !list_is_empty(&channel->queue);
    wire->eager_bursts -= wire->eager_bursts > 0;
    return asks;
}

static void end_burst(struct sending *sending, bool must_ask)
{
    struct wire_burst *burst = sending->burst;
    struct flow *flow = sending->flow;
    struct frame *last = burst->frames[burst->frame_count - 1];
    congestion_on_sent(congestion_of(sending), sending->cost, sending->now_ns);
    sending->wire->counters.frames_sent += burst->frame_count;
    sending->wire->counters.bytes_sent += burst->bytes;
    bool is_urgent = sending->wire->config.lane == LANE_URGENT;
    bool is_long_message = is_urgent && burst->piece_count > burst->frame_count;
    flow->unpolled_frames += is_long_message ? 1 : burst->frame_count;
    flow->unpolled_bytes += sending->cost;

    bool is_short = burst->bytes <= MOST_BYTES_TO_CARRY_POLL;
    bool lands = address_region(last->transfer->address) == REGION_LANDINGS;
    bool can_carry = is_short || lands || is_long_message || last->transfer->results;
    bool asks = is_urgent ? urgent_burst_asks(sending, last) : is_short;
    asks |= lands && list_is_empty(&sending->channel->queue);
    asks |= must_ask || last->transfer->results ||
            flow->unpolled_bytes + burst->segment_bytes >
                congestion_quantum(congestion_of(sending), is_thrifty(sending));
    if (asks && can_carry)
        ask(sending, header_of(last));
    else
        flow->wants_poll = asks;
    if (flow->deadline_ns == NEVER_NS || is_long_message)
        flow_restart_timer(sending->wire, sending->channel, flow, sending->now_ns);
}

static bool resend_on_flow(struct sending *sending)
{
    if (sending->now_ns < sending->channel->rest_ns) {
        resume_at(sending, sending->channel->rest_ns);
        return false;
    }
    uint32_t room = room_to_send(sending, 1);
    if (room == 0)
        return false;
    struct flow *flow = sending->flow;
    LIST_EACH (struct frame, frame, &flow->frames, link) {
        if (frame->state != FRAME_LOST)
            continue;
        if (!burst_admits(sending, frame->bytes, room))
            break;
        add_frame(sending, frame);
        frame->resends++;
        if (--flow->lost_frames == 0)
            break;
    }
    sending->wire->counters.frames_resent += sending->burst->frame_count;
    end_burst(sending, true);
    return true;
}

static bool next_resend(struct sending *sending)
{
    for (unsigned i = 0; i < sending->wire->flow_count; i++) {
        if (sending->channel->flows[i].lost_frames == 0)
            continue;
        use_flow(sending, i);
        if (resend_on_flow(sending))
            return true;
    }
    return false;
}

/* An ordered batch may follow earlier work along one flow, where the receiver keeps the order.
 * Anything else that is ordered waits until the earlier work is acknowledged. */
static bool must_wait_for_earlier(const struct sending *sending, const struct transfer *transfer)
{
    if (!transfer->ordered || transfer->cut > 0)
        return false;
    for (unsigned i = 0; i < sending->wire->flow_count; i++) {
        const struct flow *flow = &sending->channel->flows[i];
        if (!list_is_empty(&flow->frames) && (flow != sending->flow || !transfer->packet))
            return true;
    }
    return false;
}

/* The transfer that the flow's next frame would come from, or NULL. */
static struct transfer *next_transfer(struct sending *sending)
{
    struct channel *channel = sending->channel;
    struct transfer *transfer = LIST_FIRST_OF(&channel->queue, struct transfer, link);
    if (!transfer || (channel_is_held(channel) && transfer->link.next == &channel->queue) ||
        must_wait_for_earlier(sending, transfer))
        return NULL;
    struct frame *oldest = LIST_FIRST_OF(&sending->flow->frames, struct frame, link);
    uint32_t next = channel_next_sequence(sending->wire, channel, sending->flow);
    return oldest && next - oldest->sequence >= WIRE_WINDOW_FRAMES ? NULL : transfer;
}

static size_t next_frame_bytes(const struct channel *channel, const struct transfer *transfer)
{
    if (transfer->packet)
        return transfer->length;
    return MIN(STREAM_PREFIX_BYTES + transfer->length - transfer->cut, channel->packet_bytes);
}

static struct frame *cut_frame(struct sending *sending, struct transfer *transfer, size_t bytes)
{
    struct flow *flow = sending->flow;
    size_t reply_bytes = transfer->results ? transfer->results->reply_bytes : 0;
    size_t piece = transfer->packet ? bytes : bytes - STREAM_PREFIX_BYTES;
    struct frame *frame = pool_take(&sending->wire->frames);
    frame->transfer = transfer;
    frame->offset = transfer->cut;
    frame->sequence = channel_take_sequence(sending->wire, sending->channel, flow);
    frame->resends = 0;
    frame->bytes = (uint16_t)bytes;
    frame->cost = (uint16_t)MAX(MAX(bytes, reply_bytes), LEAST_FRAME_COST);
    frame->operation =
        sending->wire->config.lane == LANE_URGENT
            ? operation_word(OPERATION_MESSAGE, piece, transfer->address)
            : operation_word(OPERATION_PUT, piece, transfer->address + transfer->cut);
    if (list_is_empty(&flow->frames))
        flow->heard_ns = flow->advanced_ns = sending->now_ns;
    list_append(&flow->frames, &frame->link);

    transfer->frames_unsettled++;
    transfer->cut += piece;
    if (transfer->cut == transfer->length) {
        list_remove(&transfer->link);
        sending->channel->queued_batches -= transfer->packet != NULL;
    }
    return frame;
}

static bool send_new_on_flow(struct sending *sending)
{
    struct transfer *transfer = next_transfer(sending);
    if (!transfer || (sending->channel->has_long_message && !channel_has_burst(sending->channel)))
        return false;
    /* Waiting for a worthwhile opening keeps bursts from crumbling into single frames. */
    struct flow *flow = sending->flow;
    uint32_t quantum = congestion_quantum(congestion_of(sending), is_thrifty(sending));
    uint32_t share = MIN(quantum - MIN(flow->unpolled_bytes, quantum),
                         congestion_longest_burst(congestion_of(sending), is_thrifty(sending)));
    size_t wanted = MIN(transfer->length - transfer->cut, MIN(share, WIRE_MAX_BURST_BYTES));
    uint32_t room = room_to_send(sending, (uint32_t)wanted);
    if (room == 0)
        return false;
    if (sending->wire->config.lane == LANE_BULK)
        room = MIN(room, share);

    do {
        size_t bytes = next_frame_bytes(sending->channel, transfer);
        if (!burst_admits(sending, bytes, room))
            break;
        add_frame(sending, cut_frame(sending, transfer, bytes));
    } while ((transfer = next_transfer(sending)));
    end_burst(sending, false);
    if (sending->cost >= sending->channel->packet_bytes - WIRE_HEADER_BYTES)
        paths_explore(sending->wire, sending->channel, sending->now_ns);
    return true;
}

/* A turn ends only inside a stream, so that a signal can follow a short one along its flow. */
static void count_turn(struct sending *sending)
{
    struct channel *channel = sending->channel;
    struct transfer *transfer = LIST_FIRST_OF(&channel->queue, struct transfer, link);
    channel->turn_bytes += sending->cost;
    bool was_polled = sending->flow->unpolled_frames == 0 || sending->flow->wants_poll;
    if (!was_polled || !transfer || transfer->packet)
        return;
    if (channel->path_count > 1 ||
        (channel->turn_bytes >= TURN_BYTES && transfer->length - transfer->cut >= TURN_BYTES)) {
        channel->turn = (channel->turn + 1) % sending->wire->flow_count;
        channel->turn_bytes = 0;
    }
}

static bool next_new(struct sending *sending)
{
    struct channel *channel = sending->channel;
    if (list_is_empty(&channel->queue))
        return false;
    unsigned flows = sending->wire->flow_count;
    for (unsigned i = 0; i < flows; i++) {
        unsigned index = (channel->turn + i) % flows;
        use_flow(sending, index);
        if (send_new_on_flow(sending)) {
            channel->turn = index;
            count_turn(sending);
            return true;
        }
    }
    return false;
}

bool wire_next_burst(struct wire *wire, uint64_t now_ns, struct wire_burst *burst)
{
    if (next_answer(wire, burst))
        return true;
    struct channel *channel;
    while ((channel = LIST_FIRST_OF(&wire->ready, struct channel, ready_link))) {
        struct sending sending = {wire, channel, NULL, burst, now_ns, 0};
        list_remove(&channel->ready_link);
        if (UNLIKELY(now_ns < wire->blocked_until_ns)) {
            resume_at(&sending, wire->blocked_until_ns);
        } else if (next_probe(&sending) || next_poll(&sending, false) || next_resend(&sending) ||
                   next_new(&sending) || next_poll(&sending, true)) {
            channel_make_ready(wire, channel);
            return true;
        } else if (wire->config.lane == LANE_URGENT) {
            /* Done here, after the sending, to keep it off the latency path. */
            acknowledge_carried(wire, channel, now_ns);
        }
    }
    return false;
}

void wire_take_back(struct wire *wire, const struct wire_burst *burst, uint64_t now_ns)
{
    wire->blocked_until_ns = now_ns + blocked_pause_ns;
    for (unsigned i = 0; i < burst->frame_count; i++) {
        struct channel *channel = wire->channels[burst->peer];
        struct frame *frame = burst->frames[i];
        channel->paths[frame->path].congestion.in_flight_bytes -= frame->cost;
        channel->flows[burst->flow - wire->first_flow].lost_frames++;
        frame->state = FRAME_LOST;
    }
}
