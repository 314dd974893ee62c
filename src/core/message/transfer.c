/* The life of an offer, and the queue of transfers that have work to do here. The bytes move by a
 * copy between neighbours, by streams over the network, or as fragments, which the sender pushes
 * down the path of packets and which can serve anywhere. A transfer does a turn's work at a time,
 * with the rings read in between, so small messages pass large ones. */
#include "core/message/transfer.h"

#include "core/guests.h"
#include "core/message/handles.h"
#include "core/message/path.h"
#include "core/message/transfer_parts.h"
#include "core/progress.h"

#include <stdlib.h>

enum {
    MOST_SPARES = 32,
    EXCHANGE_MEMORY = 256, /* Transfers. One side of an exchange may start many before the other. */
};

enum direction {
    GIVING,
    TAKING,
    DIRECTIONS
};

static struct {
    struct list queue;
    _Atomic bool has_work;

    unsigned with_neighbours[DIRECTIONS]; /* Unfinished transfers. */
    unsigned exchange_memory;             /* Counts down from when both directions had one. */

    /* Fresh memory would cost a fault for each page. The last is the likeliest to be in a cache. */
    char *spares[MOST_SPARES];
    unsigned spare_count;
} transfers;

void packet_reject(int rank)
{
    fatal(NULL, "rank %d sent a malformed message; check that all ranks use the same Sinew", rank);
}

void transfers_start(void)
{
    list_init(&transfers.queue);
    copies_start();
}

void transfer_open_handle(struct message_request *request, enum transfer_stage stage)
{
    request->transfer.handle = handle_open(request);
    request->transfer.stage = stage;
}

struct message_request *transfer_find(int rank, uint32_t handle)
{
    struct message_request *request = handle_find(handle);
    if (!request || request->transfer.peer != rank)
        packet_reject(rank);
    return request;
}

static struct message_request *find_in_stage(int rank, uint32_t handle, enum transfer_stage stage)
{
    struct message_request *request = transfer_find(rank, handle);
    if (request->transfer.stage != (int)stage)
        packet_reject(rank);
    return request;
}

static bool is_neighbour(int rank)
{
    return engine.neighbour_index[rank] >= 0;
}

static void note_beginning(int rank, enum direction direction)
{
    if (!is_neighbour(rank))
        return;
    transfers.with_neighbours[direction]++;
    if (transfers.with_neighbours[GIVING] > 0 && transfers.with_neighbours[TAKING] > 0)
        transfers.exchange_memory = EXCHANGE_MEMORY;
    else if (transfers.exchange_memory > 0)
        transfers.exchange_memory--;
}

static void finish(struct message_request *request, enum direction direction)
{
    transfers.with_neighbours[direction] -= is_neighbour(request->transfer.peer);
    request_finish(request);
}

bool transfers_go_both_ways(void)
{
    return transfers.exchange_memory > 0;
}

void transfer_enqueue(struct message_request *request, enum transfer_stage stage)
{
    request->transfer.stage = stage;
    list_append(&transfers.queue, &request->transfer.link);
    atomic_store_explicit(&transfers.has_work, true, memory_order_relaxed);
}

const struct message_transfer *transfer_last_in_queue(void)
{
    return list_is_empty(&transfers.queue)
               ? NULL
               : CONTAINER_OF(transfers.queue.previous, struct message_transfer, link);
}

void transfer_ask_for_round(const struct message_request *request)
{
    if (!is_attended(request))
        progress_notify_neighbour(engine.rank, true);
}

char *transfer_take_spare(size_t bytes)
{
    if (bytes == TRANSFER_PACKED_BYTES && transfers.spare_count > 0)
        return transfers.spares[--transfers.spare_count];
    return allocate(1, bytes);
}

void transfer_give_spare(char *buffer, size_t bytes)
{
    if (bytes == TRANSFER_PACKED_BYTES && transfers.spare_count < MOST_SPARES)
        transfers.spares[transfers.spare_count++] = buffer;
    else
        free(buffer);
}

void transfer_reply(struct message_request *request, struct packet_control packet)
{
    struct message_transfer *transfer = &request->transfer;
    packet.handle = transfer->peer_handle;
    packet.attended = is_attended(request);
    bool prompt = !transfer->peer_attends && packet.kind != PACKET_TAKEN;
    path_send(transfer->peer, &packet, sizeof packet, NULL, 0, prompt);
}

static struct packet_offer describe(const struct message_request *send, enum packet_kind kind)
{
    return (struct packet_offer){.kind = kind,
                                 .tag = send->match.link.key.tag,
                                 .context = send->match.link.key.context,
                                 .bytes = send->capacity,
                                 .handle = send->transfer.handle,
                                 .attended = is_attended(send),
                                 .is_scattered = is_scattered(send)};
}

void transfer_offer(struct message_request *send, struct match_key to)
{
    send->match.link.key = to;
    send->transfer = (struct message_transfer){.peer = to.rank};
    transfer_open_handle(send, STAGE_OFFERED);
    note_beginning(to.rank, GIVING);

    struct packet_offer offer = describe(send, PACKET_OFFER);
    if (is_neighbour(to.rank) && !is_scattered(send))
        offer.buffer = copy_describe_buffer(send);
    path_send(to.rank, &offer, sizeof offer, NULL, 0, !(send->flags & MESSAGE_EXPECTED));
}

bool transfer_is_offered(const struct message_request *request)
{
    return request->transfer.stage == STAGE_OFFERED;
}

bool transfer_withdraw(struct message_request *request)
{
    if (request->transfer.stage != STAGE_OFFERED)
        return false;
    struct packet_offer cancel = describe(request, PACKET_CANCEL);
    path_send(request->transfer.peer, &cancel, sizeof cancel, NULL, 0, true);
    if (engine_is_guest(request->transfer.peer))
        transfer_enqueue(request, STAGE_WITHDRAWN);
    return true;
}

void transfer_ask_for_fragments(struct message_request *receive)
{
    struct message_transfer *transfer = &receive->transfer;
    transfer_open_handle(receive, STAGE_COLLECTING);
    transfer_reply(receive, (struct packet_control){.kind = PACKET_WANT_FRAGMENTS,
                                                    .reply_handle = transfer->handle,
                                                    .offset = transfer->offset,
                                                    .bytes = transfer->end - transfer->offset});
}

void transfer_finish_taking(struct message_request *receive)
{
    transfer_reply(receive, (struct packet_control){.kind = PACKET_TAKEN});
    finish(receive, TAKING);
}

void transfer_accept(struct message_request *receive, int rank, const struct packet_offer *offer)
{
    struct message_transfer *transfer = &receive->transfer;
    *transfer = (struct message_transfer){.peer = rank,
                                          .peer_handle = offer->handle,
                                          .peer_attends = offer->attended,
                                          .peer_is_scattered = offer->is_scattered,
                                          .end = MIN(offer->bytes, receive->capacity)};
    note_beginning(rank, TAKING);
    if (transfer->end == 0)
        transfer_finish_taking(receive);
    else if (is_neighbour(rank))
        copy_accept(receive, offer);
    else if (transfer->end <= MESSAGE_EAGER_BYTES)
        transfer_ask_for_fragments(receive);
    else
        stream_accept(receive);
}

static void collect_fragment(int rank, const struct packet_control *fragment, size_t bytes)
{
    struct message_request *receive = find_in_stage(rank, fragment->handle, STAGE_COLLECTING);
    struct message_transfer *transfer = &receive->transfer;
    if (bytes > transfer->end - transfer->offset)
        packet_reject(rank);
    payload_fill(request_payload(receive, transfer->offset, bytes), fragment + 1);
    transfer->offset += bytes;
    if (transfer->offset == transfer->end) {
        handle_close(transfer->handle);
        finish(receive, TAKING);
    }
}

static void answer_want(struct message_request *send, const struct packet_control *want)
{
    struct message_transfer *transfer = &send->transfer;
    if (want->bytes == 0 || want->offset > send->capacity ||
        want->bytes > send->capacity - want->offset)
        packet_reject(transfer->peer);

    transfer->peer_handle = want->reply_handle;
    transfer->peer_attends = want->attended;
    transfer->offset = want->offset;
    transfer->end = want->offset + want->bytes;
    if (want->kind == PACKET_WANT_HELP) {
        copy_consider_helping(send, want->buffer);
    } else if (want->kind == PACKET_WANT_FRAGMENTS) {
        handle_close(transfer->handle);
        transfer_enqueue(send, STAGE_PUSHING);
    } else {
        stream_answer(send, want);
    }
}

static void end_offer(struct message_request *send, bool is_cancelled)
{
    send->status.cancelled = is_cancelled;
    handle_close(send->transfer.handle);
    send->transfer.stage = STAGE_NONE;
    finish(send, GIVING);
}

/* The offer that a packet answers; or NULL if a guest that was leaving has answered too late. */
static struct message_request *find_offer(int rank, const struct packet_control *answer)
{
    struct message_request *send = handle_find(answer->handle);
    if (!send || send->transfer.peer != rank) {
        if (engine_is_guest(rank) && guest_has_left(rank))
            return NULL;
    } else if (send->transfer.stage == STAGE_WITHDRAWN) {
        list_remove(&send->transfer.link);
        send->transfer.stage = STAGE_OFFERED;
    } else if (send->transfer.stage == STAGE_STREAMING && answer->kind == PACKET_WANT_STREAM) {
        return send;
    }
    return find_in_stage(rank, answer->handle, STAGE_OFFERED);
}

void transfer_deliver(int rank, const struct packet_control *packet, size_t bytes)
{
    if (packet->kind == PACKET_FRAGMENT) {
        collect_fragment(rank, packet, bytes - sizeof *packet);
        return;
    }
    if (packet->kind == PACKET_HELPED || packet->kind == PACKET_DECLINED) {
        copy_take_help(rank, packet);
        return;
    }
    struct message_request *send = find_offer(rank, packet);
    if (!send)
        return;
    if (packet->kind == PACKET_WANT_FRAGMENTS || packet->kind == PACKET_WANT_STREAM ||
        (packet->kind == PACKET_WANT_HELP && is_neighbour(rank) && !is_scattered(send))) {
        answer_want(send, packet);
        return;
    }
    if (packet->kind != PACKET_TAKEN && packet->kind != PACKET_CANCELLED)
        packet_reject(rank);
    end_offer(send, packet->kind == PACKET_CANCELLED);
}

/* Takes a turn. When the ring is full its reader calls back. Returns whether anything left. */
static bool push(struct message_request *send)
{
    struct message_transfer *transfer = &send->transfer;
    struct packet_control fragment = {.kind = PACKET_FRAGMENT, .handle = transfer->peer_handle};
    size_t limit = is_neighbour(transfer->peer) ? PATH_PIECE_BYTES : MESSAGE_EAGER_BYTES;
    size_t began = transfer->offset;
    while (transfer->offset < transfer->end) {
        if (transfer->offset - began >= TRANSFER_TURN_BYTES) {
            transfer_ask_for_round(send);
            break;
        }
        size_t bytes = MIN(transfer->end - transfer->offset, limit);
        if (!path_try_send(transfer->peer, &fragment, sizeof fragment,
                           request_payload(send, transfer->offset, bytes), !transfer->peer_attends))
            break;
        transfer->offset += bytes;
    }
    if (transfer->offset < transfer->end)
        return transfer->offset > began;
    list_remove(&transfer->link);
    finish(send, GIVING);
    return true;
}

/* All that a guest has sent arrives before it leaves, and may yet say that it took the message. */
static bool cancel_if_deserted(struct message_request *send)
{
    if (!guest_has_left(send->transfer.peer) || path_has_arrivals())
        return false;
    list_remove(&send->transfer.link);
    end_offer(send, true);
    return true;
}

/* For any stage in the queue but those that copy. Returns whether anything moved. */
static bool advance(struct message_request *request)
{
    switch (request->transfer.stage) {
    case STAGE_WITHDRAWN:
        return cancel_if_deserted(request);
    case STAGE_PUSHING:
        return push(request);
    case STAGE_LANDING:
        return stream_advance_receive(request);
    default:
        return stream_advance_send(request);
    }
}

bool transfers_progress(struct lock *lock)
{
    bool moved = false;
    struct message_request *first_copy = NULL;
    LIST_EACH (struct message_request, request, &transfers.queue, transfer.link) {
        if (request->transfer.stage != STAGE_PULLING && request->transfer.stage != STAGE_HELPING) {
            moved |= advance(request);
        } else if (!first_copy) {
            first_copy = request;
        } else if (!is_attended(request)) {
            transfer_ask_for_round(request);
            break; /* There will be another round, and the queue turns as copies rejoin it. */
        }
    }
    if (first_copy) {
        list_remove(&first_copy->transfer.link);
        copy_take_turn(first_copy, lock);
    }
    atomic_store_explicit(&transfers.has_work, !list_is_empty(&transfers.queue),
                          memory_order_relaxed);
    return moved || first_copy;
}

static bool involves_guest(const struct message_request *request)
{
    return engine_is_guest(request->transfer.peer) && !guest_has_left(request->transfer.peer);
}

bool transfers_involve_guests(void)
{
    LIST_EACH (struct message_request, request, &transfers.queue, transfer.link)
        if (involves_guest(request))
            return true;
    return handles_hold_any(involves_guest);
}

bool transfers_have_work(void)
{
    return atomic_load_explicit(&transfers.has_work, memory_order_relaxed);
}
