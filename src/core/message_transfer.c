/* A transfer takes the cheapest route that is open. A neighbour that is waiting pushes fragments
 * through the ring, so that two cores copy at once. Otherwise the receiver pulls by cross-memory
 * attach, which is slower but needs nothing of the sender. A symmetric buffer is always pulled, by
 * loads, and a sender with nothing else to do copies half of a large one itself. Over the network
 * the bytes are streamed. Copies are made a piece at a time, with the rings read in between, so
 * small messages pass large ones. */
#include "core/message_transfer.h"

#include "base/valgrind.h"
#include "core/carrier.h"
#include "core/doorbell.h"
#include "core/guests.h"
#include "core/message_handles.h"
#include "core/message_path.h"
#include "core/progress.h"
#include "core/symmetric.h"

#include <string.h>

#define PIECE_BYTES (256 * KIB)
#define STREAM_BYTES GIB

/* A pull this short takes less time than waking the progress thread for it. */
#define IMMEDIATE_PULL_BYTES (64 * KIB)

/* A shorter message is better off wholly in its receiver's cache. */
#define LEAST_SHARED_BYTES (384 * KIB)

enum stage {
    STAGE_NONE,
    /* These wait for a packet, and hold a handle. */
    STAGE_OFFERED,
    STAGE_COLLECTING,
    STAGE_AWAITING_HELP,
    /* An offer that was asked back from a guest, which may leave instead of answering. It holds a
     * handle and is in the queue. */
    STAGE_WITHDRAWN,
    /* These are in the queue. The first two hold a handle while help is being given. */
    STAGE_PULLING,
    STAGE_HELPING,
    STAGE_PUSHING,
    STAGE_OPENING_LANDINGS,
    STAGE_STREAMING,
};

static struct {
    struct list queue;
    _Atomic bool has_work;
    bool takes_help;
} transfers;

void packet_reject(int rank)
{
    fatal(NULL, "rank %d sent a malformed message; check that all ranks use the same Sinew", rank);
}

void transfers_start(void)
{
    list_init(&transfers.queue);
    transfers.takes_help = !engine.oversubscribed && !is_under_valgrind();
}

static void open_handle(struct message_request *request, enum stage stage)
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

static struct message_request *find_in_stage(int rank, uint32_t handle, enum stage stage)
{
    struct message_request *request = transfer_find(rank, handle);
    if (request->transfer.stage != (int)stage)
        packet_reject(rank);
    return request;
}

static bool is_attended(const struct message_request *request)
{
    return request->flags & MESSAGE_ATTENDED;
}

static bool is_neighbour(int rank)
{
    return engine.neighbour_index[rank] >= 0;
}

static void enqueue(struct message_request *request, enum stage stage)
{
    request->transfer.stage = stage;
    list_append(&transfers.queue, &request->transfer.link);
    atomic_store_explicit(&transfers.has_work, true, memory_order_relaxed);
}

/* For a copy that no packet will prompt. The thread that is here now may be about to compute. */
static void enqueue_copy(struct message_request *request, enum stage stage)
{
    enqueue(request, stage);
    if (!is_attended(request))
        progress_notify_neighbour(engine.rank, true);
}

static void reply(struct message_request *request, struct packet_control packet)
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
                                 .attended = is_attended(send)};
}

static struct packet_buffer describe_buffer(const struct message_request *request)
{
    struct remote remote;
    bool is_symmetric = symmetric_find(request->buffer, request->capacity, engine.rank, &remote);
    return (struct packet_buffer){(uintptr_t)request->buffer,
                                  is_symmetric ? remote.address : PACKET_NOT_SYMMETRIC};
}

void transfer_offer(struct message_request *send, struct match_key to)
{
    send->match.link.key = to;
    send->transfer = (struct message_transfer){.peer = to.rank};
    open_handle(send, STAGE_OFFERED);

    struct packet_offer offer = describe(send, PACKET_OFFER);
    if (is_neighbour(to.rank))
        offer.buffer = describe_buffer(send);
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
        enqueue(request, STAGE_WITHDRAWN);
    return true;
}

/* Where this process has a neighbour's buffer mapped, or NULL. */
static char *find_mapped(int rank, struct packet_buffer buffer, size_t bytes)
{
    if (rank == engine.rank)
        return (char *)(uintptr_t)buffer.address;
    uint32_t region = address_region(buffer.symmetric_address);
    if (region > REGION_HEAP || symmetric.ranks == 0)
        return NULL;
    char *local = symmetric.regions[region].base + address_offset(buffer.symmetric_address);
    struct remote remote;
    return symmetric_find(local, bytes, rank, &remote) ? symmetric_map(rank, remote.address) : NULL;
}

static void ask_for_fragments(struct message_request *receive)
{
    struct message_transfer *transfer = &receive->transfer;
    open_handle(receive, STAGE_COLLECTING);
    reply(receive, (struct packet_control){.kind = PACKET_WANT_FRAGMENTS,
                                           .reply_handle = transfer->handle,
                                           .offset = transfer->offset,
                                           .bytes = transfer->end - transfer->offset});
}

static void finish_pull(struct message_request *receive)
{
    reply(receive, (struct packet_control){.kind = PACKET_TAKEN});
    request_finish(receive);
}

/* Copies the next piece to or from a neighbour's buffer, with `lock`, unless it is NULL, released
 * meanwhile. Returns false if cross-memory attach is forbidden, as it is for some mappings. */
static bool copy_piece(struct message_request *request, bool writes, struct lock *lock)
{
    struct message_transfer *transfer = &request->transfer;
    size_t offset = transfer->offset;
    size_t bytes = MIN(transfer->end - offset, PIECE_BYTES);
    char *mine = request->buffer + offset;
    const struct cross_memory_card *card =
        transfer->mapped ? NULL : path_cross_memory(transfer->peer);
    if (!transfer->mapped && !card)
        return false;

    bool copied = true;
    if (lock)
        lock_release(lock);
    if (card && writes)
        copied = cross_memory_write(card, transfer->address + offset, mine, bytes);
    else if (card)
        copied = cross_memory_read(card, mine, transfer->address + offset, bytes);
    else if (writes)
        memcpy(transfer->mapped + offset, mine, bytes);
    else
        memcpy(mine, transfer->mapped + offset, bytes);
    if (lock)
        lock_acquire(lock);
    transfer->offset += copied ? bytes : 0;
    return copied;
}

/* A sender that is waiting has a CPU to spare. */
static bool could_use_help(const struct message_transfer *transfer)
{
    if (transfer->has_asked || !transfers.takes_help)
        return false;
    if (transfer->peer_attends)
        return true;
    struct doorbell *sender = &doorbells.all[engine.neighbour_index[transfer->peer]];
    return atomic_load_explicit(&sender->attention, memory_order_relaxed) & ATTENTION_GIVEN;
}

static bool is_best_pushed(const struct message_transfer *transfer)
{
    return !transfer->mapped && could_use_help(transfer);
}

static void ask_for_help(struct message_request *receive)
{
    struct message_transfer *transfer = &receive->transfer;
    transfer->delegated = (transfer->end - transfer->offset) / 2;
    transfer->has_asked = true;
    transfer->end -= transfer->delegated;
    open_handle(receive, STAGE_PULLING);
    reply(receive, (struct packet_control){.kind = PACKET_WANT_HELP,
                                           .reply_handle = transfer->handle,
                                           .offset = transfer->end,
                                           .bytes = transfer->delegated,
                                           .buffer = describe_buffer(receive)});
}

/* Takes one piece. What cannot be pulled, the sender pushes. */
static void pull(struct message_request *receive, struct lock *lock)
{
    struct message_transfer *transfer = &receive->transfer;
    if (is_best_pushed(transfer)) {
        ask_for_fragments(receive);
        return;
    }
    if (transfer->end - transfer->offset >= LEAST_SHARED_BYTES && could_use_help(transfer))
        ask_for_help(receive);
    bool copied = copy_piece(receive, false, lock);
    if (copied && transfer->offset < transfer->end)
        enqueue_copy(receive, STAGE_PULLING);
    else if (transfer->delegated > 0)
        transfer->stage = STAGE_AWAITING_HELP;
    else if (copied)
        finish_pull(receive);
    else
        ask_for_fragments(receive);
}

static void stop_helping(struct message_request *send)
{
    struct message_transfer *transfer = &send->transfer;
    transfer->stage = STAGE_OFFERED;
    reply(send, (struct packet_control){
                    .kind = transfer->offset == transfer->end ? PACKET_HELPED : PACKET_DECLINED});
}

static void help(struct message_request *send, struct lock *lock)
{
    if (copy_piece(send, true, lock) && send->transfer.offset < send->transfer.end)
        enqueue_copy(send, STAGE_HELPING);
    else
        stop_helping(send);
}

/* With other work to see to, the sender would hold this receiver up. */
static bool is_free_to_help(int rank)
{
    if (list_is_empty(&transfers.queue))
        return true;
    struct message_transfer *last =
        CONTAINER_OF(transfers.queue.previous, struct message_transfer, link);
    return last->stage == STAGE_HELPING && last->peer == rank;
}

static void consider_helping(struct message_request *send, struct packet_buffer theirs)
{
    struct message_transfer *transfer = &send->transfer;
    if (!is_free_to_help(transfer->peer)) {
        stop_helping(send);
        return;
    }
    transfer->mapped = find_mapped(transfer->peer, theirs, transfer->end);
    transfer->address = theirs.address;
    enqueue_copy(send, STAGE_HELPING);
}

static void take_help(int rank, const struct packet_control *answer)
{
    struct message_request *receive = transfer_find(rank, answer->handle);
    struct message_transfer *transfer = &receive->transfer;
    if (transfer->delegated == 0)
        packet_reject(rank);
    if (answer->kind == PACKET_DECLINED)
        transfer->end += transfer->delegated;
    transfer->delegated = 0;
    handle_close(transfer->handle);
    if (transfer->stage != STAGE_AWAITING_HELP)
        return;
    if (transfer->offset < transfer->end)
        enqueue_copy(receive, STAGE_PULLING);
    else
        finish_pull(receive);
}

/* Returns whether any could be opened. */
static bool open_landings(struct message_request *receive)
{
    struct message_transfer *transfer = &receive->transfer;
    size_t began = transfer->offset;
    while (transfer->offset < transfer->end) {
        struct packet_control want = {.kind = PACKET_WANT_STREAM,
                                      .offset = transfer->offset,
                                      .bytes = MIN(transfer->end - transfer->offset, STREAM_BYTES)};
        if (!carrier_open_landing(transfer->peer, receive->buffer + want.offset, want.bytes,
                                  &transfer->streams, &want.landing))
            return transfer->offset > began;
        transfer->offset += want.bytes;
        want.is_last = transfer->offset == transfer->end;
        reply(receive, want);
    }
    transfer->stage = STAGE_STREAMING;
    return true;
}

void transfer_accept(struct message_request *receive, int rank, const struct packet_offer *offer)
{
    struct message_transfer *transfer = &receive->transfer;
    *transfer = (struct message_transfer){.peer = rank,
                                          .peer_handle = offer->handle,
                                          .peer_attends = offer->attended,
                                          .end = MIN(offer->bytes, receive->capacity),
                                          .address = offer->buffer.address};
    if (transfer->end == 0) {
        finish_pull(receive);
    } else if (is_neighbour(rank)) {
        transfer->mapped = find_mapped(rank, offer->buffer, transfer->end);
        if (transfer->end <= IMMEDIATE_PULL_BYTES || (is_best_pushed(transfer)))
            pull(receive, NULL);
        else
            enqueue_copy(receive, STAGE_PULLING);
    } else if (transfer->end <= MESSAGE_EAGER_BYTES) {
        ask_for_fragments(receive);
    } else {
        enqueue(receive, STAGE_OPENING_LANDINGS);
        open_landings(receive);
    }
}

static void collect_fragment(int rank, const struct packet_control *fragment, size_t bytes)
{
    struct message_request *receive = find_in_stage(rank, fragment->handle, STAGE_COLLECTING);
    struct message_transfer *transfer = &receive->transfer;
    if (bytes > transfer->end - transfer->offset)
        packet_reject(rank);
    memcpy(receive->buffer + transfer->offset, fragment + 1, bytes);
    transfer->offset += bytes;
    if (transfer->offset == transfer->end) {
        handle_close(transfer->handle);
        request_finish(receive);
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
        consider_helping(send, want->buffer);
    } else if (want->kind == PACKET_WANT_FRAGMENTS) {
        handle_close(transfer->handle);
        enqueue(send, STAGE_PUSHING);
    } else {
        carrier_stream(transfer->peer, &want->landing, send->buffer + want->offset, want->bytes,
                       &transfer->streams);
        if (want->is_last) {
            handle_close(transfer->handle);
            enqueue(send, STAGE_STREAMING);
        }
    }
}

static void end_offer(struct message_request *send, bool is_cancelled)
{
    send->status.cancelled = is_cancelled;
    handle_close(send->transfer.handle);
    send->transfer.stage = STAGE_NONE;
    request_finish(send);
}

/* The offer that a packet answers; or NULL if a guest that was leaving has answered too late. */
static struct message_request *find_offer(int rank, uint32_t handle)
{
    struct message_request *send = handle_find(handle);
    if (!send || send->transfer.peer != rank) {
        if (engine_is_guest(rank) && guest_has_left(rank))
            return NULL;
    } else if (send->transfer.stage == STAGE_WITHDRAWN) {
        list_remove(&send->transfer.link);
        send->transfer.stage = STAGE_OFFERED;
    }
    return find_in_stage(rank, handle, STAGE_OFFERED);
}

void transfer_deliver(int rank, const struct packet_control *packet, size_t bytes)
{
    if (packet->kind == PACKET_FRAGMENT) {
        collect_fragment(rank, packet, bytes - sizeof *packet);
        return;
    }
    if (packet->kind == PACKET_HELPED || packet->kind == PACKET_DECLINED) {
        take_help(rank, packet);
        return;
    }
    struct message_request *send = find_offer(rank, packet->handle);
    if (!send)
        return;
    if (packet->kind == PACKET_WANT_FRAGMENTS || packet->kind == PACKET_WANT_STREAM ||
        (packet->kind == PACKET_WANT_HELP && is_neighbour(rank))) {
        answer_want(send, packet);
        return;
    }
    if (packet->kind != PACKET_TAKEN && packet->kind != PACKET_CANCELLED)
        packet_reject(rank);
    end_offer(send, packet->kind == PACKET_CANCELLED);
}

/* Sends up to a piece. When the ring is full its reader calls back. Returns whether any left. */
static bool push(struct message_request *send)
{
    struct message_transfer *transfer = &send->transfer;
    struct packet_control fragment = {.kind = PACKET_FRAGMENT, .handle = transfer->peer_handle};
    size_t limit = is_neighbour(transfer->peer) ? PATH_PIECE_BYTES : MESSAGE_EAGER_BYTES;
    size_t began = transfer->offset;
    while (transfer->offset < transfer->end) {
        if (transfer->offset - began >= PIECE_BYTES) {
            if (!is_attended(send))
                progress_notify_neighbour(engine.rank, true);
            break;
        }
        size_t bytes = MIN(transfer->end - transfer->offset, limit);
        if (!path_try_send(transfer->peer, &fragment, sizeof fragment,
                           send->buffer + transfer->offset, bytes, !transfer->peer_attends))
            break;
        transfer->offset += bytes;
    }
    return transfer->offset > began;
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
    struct message_transfer *transfer = &request->transfer;
    if (transfer->stage == STAGE_OPENING_LANDINGS)
        return open_landings(request);
    if (transfer->stage == STAGE_WITHDRAWN)
        return cancel_if_deserted(request);

    bool pushes = transfer->stage == STAGE_PUSHING;
    bool moved = pushes && push(request);
    if (pushes ? transfer->offset < transfer->end : !completion_is_done(&transfer->streams))
        return moved;
    list_remove(&transfer->link);
    request_finish(request);
    return true;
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
            progress_notify_neighbour(engine.rank, true);
            break; /* There will be another round, and the queue turns as copies rejoin it. */
        }
    }
    if (first_copy) {
        list_remove(&first_copy->transfer.link);
        (first_copy->transfer.stage == STAGE_PULLING ? pull : help)(first_copy, lock);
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
