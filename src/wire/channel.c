/* The lives of a lane and of its channels. */
#include "wire/channel.h"

enum {
    INITIAL_CREDIT_BYTES = 32 << 10
};

void wire_init(struct wire *wire, const struct wire_config *config)
{
    bool is_bulk = config->lane == LANE_BULK;
    *wire = (struct wire){
        .config = *config,
        .deadline_ns = NEVER_NS,
        .resume_ns = NEVER_NS,
        .first_flow = is_bulk ? FIRST_BULK_FLOW : URGENT_FLOW,
        .flow_count = is_bulk ? BULK_FLOWS : 1,
        .cells = {.block_bytes = sizeof(struct relay_cell)},
        .transfers = {.block_bytes = sizeof(struct transfer)},
        .frames = {.block_bytes = sizeof(struct frame)},
        .packets = {.block_bytes = offsetof(struct wire_answer, header) + config->max_packet_bytes},
        .results = {.block_bytes = sizeof(struct results)},
    };
    size_t bulk_flows = is_bulk ? (size_t)config->peer_count * BULK_FLOWS : 0;
    wire->channels = allocate(config->peer_count, sizeof(struct channel *));
    wire->next_sequences = allocate(bulk_flows, sizeof *wire->next_sequences);
    for (size_t i = 0; i < bulk_flows && config->first_sequence != 0; i++)
        wire->next_sequences[i] = config->first_sequence;
    for (size_t i = 0; i < config->peer_count && config->first_sequence != 0 && !is_bulk; i++)
        config->intakes[i].next_to_send = config->first_sequence;
    shelf_init(&wire->copies, 0);
    list_init(&wire->relays);
    list_init(&wire->early_values);
    list_init(&wire->open);
    list_init(&wire->timed);
    list_init(&wire->ready);
    list_init(&wire->held);
    list_init(&wire->answers);
}

struct channel *channel_open(struct wire *wire, uint32_t peer)
{
    struct channel *channel = allocate(1, sizeof *channel + wire->flow_count * sizeof(struct flow));
    channel->peer = peer;
    channel->credit_bytes = INITIAL_CREDIT_BYTES;
    channel->resume_ns = NEVER_NS;
    list_append(&wire->open, &channel->open_link);
    list_init(&channel->timed_link);
    list_init(&channel->ready_link);
    list_init(&channel->held_link);
    list_init(&channel->queue);
    for (unsigned i = 0; i < wire->flow_count; i++) {
        list_init(&channel->flows[i].frames);
        channel->flows[i].deadline_ns = NEVER_NS;
    }
    if (wire->config.lane == LANE_URGENT)
        channel->heard_next = channel_heard_next(wire, channel);
    paths_init(wire, channel);
    wire->channels[peer] = channel;
    return channel;
}

void channel_set_timer(struct wire *wire, struct channel *channel, uint64_t deadline_ns)
{
    if (list_is_empty(&channel->timed_link))
        list_append(&wire->timed, &channel->timed_link);
    if (deadline_ns < atomic_load_explicit(&wire->deadline_ns, memory_order_relaxed))
        atomic_store_explicit(&wire->deadline_ns, deadline_ns, memory_order_relaxed);
}

void channel_release_hold(struct wire *wire, struct channel *channel)
{
    list_remove(&channel->held_link);
    channel->has_long_message = false;
    atomic_store_explicit(&wire->is_holding, !list_is_empty(&wire->held), memory_order_relaxed);
    channel_make_ready(wire, channel);
}

bool channel_has_burst(const struct channel *channel)
{
    size_t bytes = 0;
    for (const struct list *link = channel->queue.next;
         link != &channel->queue && bytes <= WIRE_MAX_BURST_BYTES; link = link->next) {
        const struct transfer *transfer = CONTAINER_OF(link, struct transfer, link);
        bytes += transfer->length - transfer->cut;
    }
    return bytes > WIRE_MAX_BURST_BYTES;
}

static void transfer_free(struct wire *wire, struct transfer *transfer)
{
    if (transfer->packet)
        pool_give(&wire->packets, transfer->packet);
    if (transfer->results)
        pool_give(&wire->results, transfer->results);
    if (UNLIKELY(transfer->copy))
        pool_give(shelf_pool(&wire->copies, transfer->length), transfer->copy);
    if (transfer == wire->borrower)
        wire->borrower = NULL;
    pool_give(&wire->transfers, transfer);
    wire_count_unfinished(wire, -1);
}

void transfer_finish(struct wire *wire, struct transfer *transfer)
{
    ledger_settle(&transfer->entry);
    transfer_free(wire, transfer);
}

static void free_packets(struct wire *wire, struct list *packets)
{
    LIST_EACH (struct wire_answer, packet, packets, link)
        pool_give(&wire->packets, packet);
}

static void flow_close(struct wire *wire, struct flow *flow)
{
    LIST_EACH (struct frame, frame, &flow->frames, link) {
        struct transfer *transfer = frame->transfer;
        if (--transfer->frames_unsettled == 0 && transfer->cut == transfer->length)
            transfer_free(wire, transfer);
        pool_give(&wire->frames, frame);
    }
    if (flow->gap)
        free_packets(wire, &flow->gap->held);
    free(flow->gap);
}

static void channel_close(struct wire *wire, struct channel *channel)
{
    for (unsigned i = 0; i < wire->flow_count; i++)
        flow_close(wire, &channel->flows[i]);
    LIST_EACH (struct transfer, transfer, &channel->queue, link)
        transfer_free(wire, transfer);
    list_remove(&channel->open_link);
    list_remove(&channel->timed_link);
    list_remove(&channel->ready_link);
    list_remove(&channel->held_link);
    wire->channels[channel->peer] = NULL;
    free(channel->message);
    free(channel);
}

static void abandon_flow(struct wire *wire, struct flow *flow, uint64_t *incoming)
{
    LIST_EACH (struct frame, frame, &flow->frames, link) {
        struct transfer *transfer = frame->transfer;
        if (--transfer->frames_unsettled == 0 && transfer->cut == transfer->length)
            transfer_finish(wire, transfer);
        list_remove(&frame->link);
        pool_give(&wire->frames, frame);
    }
    if (!flow->gap)
        return;
    LIST_EACH (struct wire_answer, held, &flow->gap->held, link)
        wire->frames_held--;
    intake_release(incoming, intake_next(incoming));
}

void channel_abandon(struct wire *wire, struct channel *channel)
{
    uint64_t *incoming = wire_intake_of(wire, channel->peer)->flows + wire->first_flow;
    for (unsigned i = 0; i < wire->flow_count; i++)
        abandon_flow(wire, &channel->flows[i], &incoming[i]);
    LIST_EACH (struct transfer, transfer, &channel->queue, link) {
        list_remove(&transfer->link);
        transfer_finish(wire, transfer);
    }
    channel_release_hold(wire, channel);
    channel_close(wire, channel);
}

static bool channel_is_idle(const struct wire *wire, const struct channel *channel)
{
    for (unsigned i = 0; i < wire->flow_count; i++)
        if (!list_is_empty(&channel->flows[i].frames) || channel->flows[i].gap)
            return false;
    return list_is_empty(&channel->queue) && channel->message_bytes == 0;
}

static void trim_pools(struct wire *wire)
{
    pool_trim(&wire->cells);
    pool_trim(&wire->transfers);
    pool_trim(&wire->frames);
    pool_trim(&wire->packets);
    pool_trim(&wire->results);
    shelf_trim(&wire->copies);
}

void wire_trim(struct wire *wire)
{
    LIST_EACH (struct channel, channel, &wire->open, open_link) {
        if (!channel->was_used && channel_is_idle(wire, channel))
            channel_close(wire, channel);
        else
            channel->was_used = false;
    }
    trim_pools(wire);
    if (wire->landing_count == 0)
        landings_destroy(wire);
}

void wire_destroy(struct wire *wire)
{
    LIST_EACH (struct channel, channel, &wire->open, open_link)
        channel_close(wire, channel);
    free_packets(wire, &wire->answers);
    if (wire->answer_on_loan)
        pool_give(&wire->packets, wire->answer_on_loan);
    landings_destroy(wire);
    relays_destroy(wire);
    guests_destroy(wire);
    trim_pools(wire);
    free(wire->channels);
    free(wire->next_sequences);
}

void wire_each_debtor(const struct wire *wire, void (*visit)(int peer))
{
    LIST_EACH (struct channel, channel, &wire->open, open_link) {
        bool owes = !list_is_empty(&channel->queue);
        for (unsigned flow = 0; flow < wire->flow_count; flow++)
            owes |= !list_is_empty(&channel->flows[flow].frames);
        if (owes)
            visit((int)channel->peer);
    }
}
