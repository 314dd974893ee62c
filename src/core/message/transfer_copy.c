/* Transfers between neighbours take the cheapest route that is open. A neighbour that is waiting
 * pushes fragments through the ring, so that two cores copy at once. Otherwise, and in an exchange,
 * the receiver pulls by cross-memory attach, which needs nothing of the sender. A symmetric buffer
 * is always pulled, by loads, and a sender with nothing else to do copies half of a large one.
 *
 * Only its owner can reach scattered data. So a sender always pushes that, packing each fragment,
 * and a receiver unpacks each piece that it is given or pulls. */
#include "base/clock.h"
#include "base/trial.h"
#include "base/valgrind.h"
#include "core/doorbell.h"
#include "core/message/handles.h"
#include "core/message/path.h"
#include "core/message/transfer_parts.h"
#include "core/symmetric.h"

#include <string.h>

/* A pull this short takes less time than waking the progress thread for it. */
#define IMMEDIATE_PULL_BYTES (64 * KIB)

/* A shorter message is better off wholly in its receiver's cache. */
#define LEAST_SHARED_BYTES (384 * KIB)

/* The progress thread may take a receive that nobody waits for, and hold up this rank's own sends.
 * In an exchange, pulling less than this then loses more than it saves. */
#define LEAST_UNATTENDED_PULL_BYTES (512 * KIB)

/* Pulling is this slow from a distant cache, whose owner has just written the message. */
static const struct trial_terms pull_terms = {
    .fixed_ns = 3 * MICROSECOND_NS, .ns_per_kib = 300, .patience = 4, .avoided_bytes = 512 * MIB};

static bool takes_help;
static struct trial pulling;

void copies_start(void)
{
    takes_help = !engine.oversubscribed && !is_under_valgrind();
}

static void enqueue_copy(struct message_request *request, enum transfer_stage stage)
{
    transfer_enqueue(request, stage);
    transfer_ask_for_round(request);
}

struct packet_buffer copy_describe_buffer(const struct message_request *request)
{
    struct remote remote;
    bool is_symmetric = symmetric_find(request->buffer, request->capacity, engine.rank, &remote);
    return (struct packet_buffer){(uintptr_t)request->buffer,
                                  is_symmetric ? remote.address : PACKET_NOT_SYMMETRIC};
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

/* Copies a piece to or from a neighbour's buffer. It needs no lock. */
static bool copy_across(const struct message_transfer *transfer,
                        const struct cross_memory_card *card, struct payload mine, char *spare,
                        bool writes)
{
    uint64_t address = transfer->address + mine.offset;
    if (card && writes)
        return cross_memory_write(card, address, payload_start(mine), mine.bytes);
    if (card && !cross_memory_read(card, spare ? spare : payload_start(mine), address, mine.bytes))
        return false;
    if (writes)
        memcpy(transfer->mapped + mine.offset, payload_start(mine), mine.bytes);
    else if (spare || !card)
        payload_fill(mine, spare ? spare : transfer->mapped + mine.offset);
    return true;
}

/* Copies the next piece, with `lock`, unless it is NULL, released meanwhile. Returns false if
 * cross-memory attach is forbidden, as it is for some mappings. */
static bool copy_piece(struct message_request *request, bool writes, struct lock *lock)
{
    struct message_transfer *transfer = &request->transfer;
    const struct cross_memory_card *card =
        transfer->mapped ? NULL : path_cross_memory(transfer->peer);
    if (!transfer->mapped && !card)
        return false;
    bool needs_spare = card && is_scattered(request);
    size_t bytes = MIN(transfer->end - transfer->offset,
                       needs_spare ? TRANSFER_PACKED_BYTES : TRANSFER_TURN_BYTES);
    struct payload mine = request_payload(request, transfer->offset, bytes);
    char *spare = needs_spare ? transfer_take_spare(bytes) : NULL;

    if (lock)
        lock_release(lock);
    uint64_t began_ns = clock_now_ns();
    bool copied = copy_across(transfer, card, mine, spare, writes);
    uint64_t elapsed_ns = clock_now_ns() - began_ns;
    if (lock)
        lock_acquire(lock);
    if (card && !spare && mine.offset == 0)
        trial_learn(&pulling, &pull_terms, bytes, elapsed_ns);
    if (spare)
        transfer_give_spare(spare, bytes);
    transfer->offset += copied ? bytes : 0;
    return copied;
}

/* A sender that is waiting has a CPU to spare. */
static bool could_use_help(const struct message_transfer *transfer)
{
    if (transfer->has_asked || !takes_help)
        return false;
    if (transfer->peer_attends)
        return true;
    struct doorbell *sender = &doorbells.all[engine.neighbour_index[transfer->peer]];
    return atomic_load_explicit(&sender->attention, memory_order_relaxed) & ATTENTION_GIVEN;
}

static bool is_best_pushed(const struct message_request *receive)
{
    const struct message_transfer *transfer = &receive->transfer;
    if (transfer->peer_is_scattered)
        return true;
    if (transfer->mapped || !could_use_help(transfer))
        return false;
    /* In an exchange both cores are busy, and one copy on each is better than two. */
    bool suits_pulling = transfers_go_both_ways() &&
                         (is_attended(receive) || transfer->end >= LEAST_UNATTENDED_PULL_BYTES);
    return !suits_pulling || trial_avoids(&pulling, transfer->end - transfer->offset);
}

static void ask_for_help(struct message_request *receive)
{
    struct message_transfer *transfer = &receive->transfer;
    transfer->delegated = (transfer->end - transfer->offset) / 2;
    transfer->has_asked = true;
    transfer->end -= transfer->delegated;
    transfer_open_handle(receive, STAGE_PULLING);
    transfer_reply(receive, (struct packet_control){.kind = PACKET_WANT_HELP,
                                                    .reply_handle = transfer->handle,
                                                    .offset = transfer->end,
                                                    .bytes = transfer->delegated,
                                                    .buffer = copy_describe_buffer(receive)});
}

/* Takes one piece. What cannot be pulled, the sender pushes. */
static void pull(struct message_request *receive, struct lock *lock)
{
    struct message_transfer *transfer = &receive->transfer;
    if (is_best_pushed(receive)) {
        transfer_ask_for_fragments(receive);
        return;
    }
    if (transfer->mapped && transfer->end - transfer->offset >= LEAST_SHARED_BYTES &&
        !is_scattered(receive) && could_use_help(transfer))
        ask_for_help(receive);
    bool copied = copy_piece(receive, false, lock);
    if (copied && transfer->offset < transfer->end)
        enqueue_copy(receive, STAGE_PULLING);
    else if (transfer->delegated > 0)
        transfer->stage = STAGE_AWAITING_HELP;
    else if (copied)
        transfer_finish_taking(receive);
    else
        transfer_ask_for_fragments(receive);
}

static void stop_helping(struct message_request *send)
{
    struct message_transfer *transfer = &send->transfer;
    transfer->stage = STAGE_OFFERED;
    transfer_reply(send, (struct packet_control){.kind = transfer->offset == transfer->end
                                                             ? PACKET_HELPED
                                                             : PACKET_DECLINED});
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
    const struct message_transfer *last = transfer_last_in_queue();
    return !last || (last->stage == STAGE_HELPING && last->peer == rank);
}

void copy_consider_helping(struct message_request *send, struct packet_buffer theirs)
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

void copy_take_help(int rank, const struct packet_control *answer)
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
        transfer_finish_taking(receive);
}

void copy_accept(struct message_request *receive, const struct packet_offer *offer)
{
    struct message_transfer *transfer = &receive->transfer;
    transfer->address = offer->buffer.address;
    if (!offer->is_scattered)
        transfer->mapped = find_mapped(transfer->peer, offer->buffer, transfer->end);
    if (is_best_pushed(receive))
        transfer_ask_for_fragments(receive);
    else if (transfer->end <= IMMEDIATE_PULL_BYTES)
        pull(receive, NULL);
    else
        enqueue_copy(receive, STAGE_PULLING);
}

void copy_take_turn(struct message_request *request, struct lock *lock)
{
    (request->transfer.stage == STAGE_PULLING ? pull : help)(request, lock);
}
