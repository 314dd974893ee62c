/* What the sender learns from answers: which frames are settled, which are lost, and how long the
 * round trip is. A flow's packets travel in order, so a frame that the peer lacked when it answered
 * a later poll is lost, unless the path has been seen to reorder. */
#include "wire/channel.h"

#include <string.h>

enum {
    RESENDS_BEFORE_RESTING = 8,
    LOSSES_TO_DOUBT_SIZE = 12,
    RESENDS_BEFORE_STALL = 32
};

static const uint64_t rest_per_resend_ns = 100 * MICROSECOND_NS;
static const uint64_t longest_rest_ns = 20 * MILLISECOND_NS;
static const uint64_t least_reorder_ns = 20 * MICROSECOND_NS;

/* An answer, as it applies to one flow. */
struct report {
    struct wire *wire;
    struct channel *channel;
    struct flow *flow;
    uint64_t now_ns;

    uint32_t acknowledged;
    const char *bitmap; /* Bit i stands for the frame `acknowledged + i`. */
    uint32_t bitmap_bits;
    bool answers_poll;
    uint32_t poll;
};

static void take_out_of_flight(struct report *report, struct frame *frame)
{
    if (frame->state == FRAME_IN_FLIGHT)
        congestion_on_delivered(&report->channel->paths[frame->path].congestion, frame->cost);
    else if (frame->state == FRAME_LOST)
        report->flow->lost_frames--;
    frame->state = FRAME_ARRIVED;
}

static void settle(struct report *report, struct frame *frame)
{
    struct transfer *transfer = frame->transfer;
    take_out_of_flight(report, frame);
    list_remove(&frame->link);
    pool_give(&report->wire->frames, frame);
    report->flow->advanced_ns = report->now_ns;
    if (--transfer->frames_unsettled == 0 && transfer->cut == transfer->length)
        transfer_finish(report->wire, transfer);
}

static void allow_more_reordering(struct report *report)
{
    struct channel *channel = report->channel;
    uint64_t rtt_ns = channel->paths[report->flow->path].congestion.rtt_ns;
    channel->reorder_ns = MAX(MIN(2 * channel->reorder_ns + rtt_ns / 8, rtt_ns), least_reorder_ns);
}

static void declare_lost(struct report *report, struct frame *frame)
{
    struct wire *wire = report->wire;
    struct channel *channel = report->channel;
    if (frame->state == FRAME_IN_FLIGHT)
        congestion_on_lost(&channel->paths[frame->path].congestion, frame->cost);
    frame->state = FRAME_LOST;
    report->flow->lost_frames++;
    channel->reorder_ns -= channel->reorder_ns / 64;

    if (frame->resends >= RESENDS_BEFORE_RESTING)
        channel->rest_ns =
            report->now_ns + MIN(frame->resends * rest_per_resend_ns, longest_rest_ns);
    if ((frame->resends + 1) % LOSSES_TO_DOUBT_SIZE == 0)
        paths_doubt_size(wire, channel, frame->path, report->now_ns);
    if (frame->resends >= RESENDS_BEFORE_STALL &&
        report->now_ns >= report->flow->advanced_ns + wire->config.stall_ns)
        wire->config.events.trouble(wire->config.events.owner, channel->peer, WIRE_STALLED);
}

static bool poll_follows(const struct report *report, const struct frame *frame)
{
    return report->answers_poll && sequence_distance(report->poll, frame->covering_poll) >= 0;
}

/* The frame, or its reply, is missing. */
static void judge_missing(struct report *report, struct frame *frame)
{
    if (frame->state == FRAME_LOST || !poll_follows(report, frame))
        return;
    uint64_t overdue_ns = frame->sent_ns + report->channel->reorder_ns;
    if (report->flow->poll_sent_ns[report->poll % POLL_HISTORY] >= overdue_ns)
        declare_lost(report, frame);
    else
        report->flow->deadline_ns = MIN(report->flow->deadline_ns, overdue_ns);
}

/* Returns whether later frames need a look. */
static bool judge(struct report *report, struct frame *frame)
{
    int32_t distance = sequence_distance(frame->sequence, report->acknowledged);
    bool is_applied = distance < 0;
    bool in_bitmap = !is_applied && (uint32_t)distance < report->bitmap_bits;
    bool has_arrived =
        is_applied || (in_bitmap && report->bitmap[distance / 8] >> distance % 8 & 1);
    if (!has_arrived) {
        /* The first copies of later frames were sent later still. */
        if (!in_bitmap && frame->resends == 0 && !poll_follows(report, frame))
            return false;
        if (frame->state != FRAME_ARRIVED)
            judge_missing(report, frame);
        return true;
    }
    if (is_applied && frame->transfer->results) {
        judge_missing(report, frame);
        return true;
    }
    /* Seen before any second copy could be: the first was only late. */
    if (report->answers_poll &&
        (frame->state == FRAME_LOST ||
         (frame->state == FRAME_IN_FLIGHT && frame->resends > 0 && !poll_follows(report, frame))))
        allow_more_reordering(report);
    if (is_applied || !(frame->transfer->packet && frame->transfer->ordered))
        settle(report, frame);
    else
        take_out_of_flight(report, frame);
    return true;
}

static void apply_report(struct report *report)
{
    struct flow *flow = report->flow;
    LIST_EACH (struct frame, frame, &flow->frames, link)
        if (!judge(report, frame))
            break;

    /* The count of unpolled frames runs on, to time a round trip now and then. */
    flow->unpolled_bytes =
        MIN(flow->unpolled_bytes, report->channel->paths[flow->path].congestion.in_flight_bytes);
    if (list_is_empty(&flow->frames)) {
        flow->deadline_ns = NEVER_NS;
        flow->unpolled_bytes = 0;
    } else {
        channel_set_timer(report->wire, report->channel, flow->deadline_ns);
    }
    if (flow->lost_frames > 0 || !list_is_empty(&report->channel->queue))
        channel_make_ready(report->wire, report->channel);
}

/* Returns whether the report can be about frames that were really sent. */
static bool is_plausible(const struct report *report)
{
    uint32_t next = channel_next_sequence(report->wire, report->channel, report->flow);
    return sequence_distance(report->acknowledged, next) <= 0;
}

/* The flow's path has shown that it reaches the peer. */
static void note_answer(struct report *report)
{
    struct flow *flow = report->flow;
    flow->heard_ns = report->now_ns;
    flow->timeouts = 0;
    if (!list_is_empty(&flow->frames))
        flow_restart_timer(report->wire, report->channel, flow, report->now_ns);
}

static void match_poll(struct report *report, uint8_t stamp)
{
    struct flow *flow = report->flow;
    uint32_t age = (uint8_t)(flow->polls - 1 - stamp);
    if (age >= POLL_HISTORY || age >= flow->polls)
        return;
    uint32_t poll = flow->polls - 1 - age;
    if (sequence_distance(poll, flow->polls_answered) < 0)
        return;
    flow->polls_answered = poll + 1;
    report->answers_poll = true;
    report->poll = poll;
}

static void deliver_results(struct report *report, uint32_t sequence, const char *body,
                            size_t body_bytes)
{
    LIST_EACH (struct frame, frame, &report->flow->frames, link) {
        struct results *results = frame->transfer->results;
        if (sequence_distance(frame->sequence, sequence) > 0)
            return;
        if (frame->sequence != sequence || !results || results->reply_bytes != body_bytes)
            continue;
        for (struct result *result = results->entries; result < results->entries + results->count;
             result++) {
            memcpy(result->destination, body, result->length);
            body += wire_padded(result->length);
            if (result->arrived)
                completion_signal(result->arrived);
        }
        report->channel->slots_in_use &= ~results->slots;
        settle(report, frame);
        return;
    }
}

static void time_round_trip(const struct report *report, uint64_t in_hosts_ns)
{
    uint64_t now_ns = report->now_ns;
    uint64_t sent_ns = MIN(report->flow->poll_sent_ns[report->poll % POLL_HISTORY], now_ns);
    struct round_trip trip = {now_ns - sent_ns, in_hosts_ns};
    congestion_on_round_trip(&report->channel->paths[report->flow->path].congestion, trip, now_ns,
                             now_ns + report->wire->config.wall_offset_ns);
}

void acknowledge_answer(struct wire *wire, const struct wire_header *header, const char *body,
                        uint64_t waited_ns, uint64_t now_ns)
{
    struct channel *channel = wire->channels[header->source];
    if (!channel)
        return;
    struct flow *flow = &channel->flows[header_flow(header) - wire->first_flow];
    struct report report = {wire, channel, flow, now_ns, .acknowledged = header->acknowledged};
    size_t body_bytes = header->length - WIRE_HEADER_BYTES;
    bool is_ack = header_type(header) == PACKET_ACK;
    if (is_ack && !(header->control & CONTROL_ASKS)) {
        paths_on_probe_answered(channel, header->stamp, grant_remark(header->sequence));
        channel_make_ready(wire, channel);
        return;
    }
    if (!is_plausible(&report)) {
        wire->counters.dropped_malformed++;
        return;
    }
    if (is_ack) {
        channel->credit_bytes = grant_credit_kib(header->sequence) * KIB;
        waited_ns += grant_remark(header->sequence) * MICROSECOND_NS;
        report.bitmap = body;
        report.bitmap_bits = (uint32_t)body_bytes * 8;
    } else {
        deliver_results(&report, header->sequence, body, body_bytes);
    }
    if (header->control & CONTROL_ASKS)
        match_poll(&report, header->stamp);
    note_answer(&report);
    apply_report(&report);
    if (report.answers_poll)
        time_round_trip(&report, waited_ns);
}

void acknowledge_carried(struct wire *wire, struct channel *channel, uint64_t now_ns)
{
    uint64_t *carried = &wire_intake_of(wire, channel->peer)->carried_ack;
    if (!SHARED_LOAD(carried))
        return;
    /* Taking it away keeps an old one from looking new when sequence numbers come round. */
    struct report report = {wire, channel, channel->flows, now_ns,
                            .acknowledged = (uint32_t)SHARED_EXCHANGE(carried, 0)};
    if (!is_plausible(&report))
        return;
    apply_report(&report);
    /* The peer's frames may come by another path, so one that settles nothing shows nothing. */
    if (report.flow->advanced_ns == now_ns)
        note_answer(&report);
}

struct wire_mark wire_mark_of(const struct wire_burst *burst)
{
    return (struct wire_mark){burst->peer, burst->flow,
                              burst->frames[burst->frame_count - 1]->sequence};
}

bool wire_has_settled(const struct wire *wire, struct wire_mark mark)
{
    struct channel *channel = wire->channels[mark.peer];
    if (!channel)
        return true;
    struct list *frames = &channel->flows[mark.flow - wire->first_flow].frames;
    const struct frame *oldest = LIST_FIRST_OF(frames, struct frame, link);
    return !oldest || sequence_distance(oldest->sequence, mark.sequence) > 0;
}
