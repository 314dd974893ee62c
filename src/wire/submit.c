/* Turns operations into transfers. */
#include "wire/channel.h"

#include <string.h>

enum {
    BACKLOG_PER_PEER = 48,
    BACKLOG_IN_ALL = 2048,
    EAGER_BURSTS_AFTER_QUIET = 4,
    LEAST_PIECE_BYTES = 64, /* An operation no longer than this is never split. */
};

static struct transfer *enqueue(struct wire *wire, struct channel *channel, struct ledger *ledger,
                                struct completion *completion)
{
    struct transfer *transfer = pool_take(&wire->transfers);
    *transfer = (struct transfer){0};
    ledger_enter(ledger, &transfer->entry, channel->peer, completion);
    list_append(&channel->queue, &transfer->link);
    wire_count_unfinished(wire, +1);
    return transfer;
}

static struct transfer *start_batch(struct wire *wire, struct channel *channel,
                                    struct ledger *ledger, bool ordered)
{
    struct transfer *batch = enqueue(wire, channel, ledger, NULL);
    batch->packet = pool_take(&wire->packets);
    batch->length = WIRE_HEADER_BYTES;
    batch->ordered = ordered;
    channel->queued_batches++;
    return batch;
}

static size_t room_in(const struct channel *channel, const struct transfer *batch)
{
    return channel->packet_bytes - MIN(batch->length, channel->packet_bytes);
}

/* The batch to append `bytes` to. One that is too full for them is padded to a full frame, since
 * only equal frames can leave as one datagram. */
static struct transfer *batch_for(struct wire *wire, struct channel *channel, struct ledger *ledger,
                                  size_t bytes)
{
    if (list_is_empty(&channel->queue))
        return start_batch(wire, channel, ledger, true);
    struct transfer *last = CONTAINER_OF(channel->queue.previous, struct transfer, link);
    if (!last->packet || !last->ordered || last->entry.ledger != ledger)
        return start_batch(wire, channel, ledger, true);
    size_t room = room_in(channel, last);
    if (LIKELY(room >= bytes))
        return last;
    memset(last->packet + last->length, OPERATION_PADDING, room);
    last->length += room;
    return start_batch(wire, channel, ledger, true);
}

/* Appends an operation's word, and returns where its arguments go. */
static char *append(struct transfer *batch, uint64_t word, size_t argument_bytes)
{
    char *at = batch->packet + batch->length;
    size_t padded = wire_padded((uint32_t)argument_bytes);
    memset(at + padded, 0, WIRE_WORD_BYTES); /* The padding, or with no arguments the word. */
    memcpy(at, &word, WIRE_WORD_BYTES);
    batch->length += WIRE_WORD_BYTES + padded;
    return at + WIRE_WORD_BYTES;
}

/* The batch for the next piece of `length` bytes, and how many of them it takes. */
static struct transfer *batch_for_piece(struct wire *wire, struct channel *channel,
                                        struct ledger *ledger, size_t length, size_t *piece)
{
    size_t least = WIRE_WORD_BYTES + wire_padded((uint32_t)MIN(length, LEAST_PIECE_BYTES));
    struct transfer *batch = batch_for(wire, channel, ledger, least);
    *piece = MIN(length, room_in(channel, batch) - WIRE_WORD_BYTES);
    return batch;
}

void wire_put(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t address,
              const void *source, size_t length)
{
    struct channel *channel = channel_of(wire, peer);
    for (size_t done = 0, piece; done < length; done += piece) {
        struct transfer *batch = batch_for_piece(wire, channel, ledger, length - done, &piece);
        char *bytes = append(batch, operation_word(OPERATION_PUT, piece, address + done), piece);
        if (piece == WIRE_WORD_BYTES)
            memcpy(bytes, (const char *)source + done, WIRE_WORD_BYTES);
        else
            memcpy(bytes, (const char *)source + done, piece);
        batch->entry.writes = true;
    }
}

static void gather(char *destination, const struct iovec parts[2], size_t offset, size_t length)
{
    for (int i = 0; i < 2 && length > 0; i++) {
        size_t skipped = MIN(offset, parts[i].iov_len);
        size_t taken = MIN(length, parts[i].iov_len - skipped);
        if (taken > 0)
            memcpy(destination, (const char *)parts[i].iov_base + skipped, taken);
        destination += taken;
        length -= taken;
        offset -= skipped;
    }
}

void wire_message(struct wire *wire, struct ledger *ledger, uint32_t peer,
                  const struct iovec parts[2], bool prompt)
{
    struct channel *channel = channel_of(wire, peer);
    size_t length = parts[0].iov_len + parts[1].iov_len;
    size_t done = 0;
    do {
        size_t piece;
        struct transfer *batch = batch_for_piece(wire, channel, ledger, length - done, &piece);
        uint64_t flags = done + piece < length ? MESSAGE_CONTINUES : prompt ? MESSAGE_PROMPT : 0;
        gather(append(batch, operation_word(OPERATION_MESSAGE, piece, flags), piece), parts, done,
               piece);
        done += piece;
    } while (done < length);
}

void wire_lend_message(struct wire *wire, struct ledger *ledger, uint32_t peer,
                       const struct iovec parts[2], bool prompt)
{
    struct channel *channel = channel_of(wire, peer);
    size_t length = parts[0].iov_len + parts[1].iov_len;
    uint64_t flags = MESSAGE_LONG | (prompt ? MESSAGE_PROMPT : 0);
    size_t full = channel->packet_bytes - WIRE_HEADER_BYTES - WIRE_WORD_BYTES;
    channel->has_long_message = true;

    /* The ends share their frames with their neighbours in the queue, so bursts are not broken. */
    for (size_t done = 0, piece; done < length; done += piece) {
        if (done > 0 && length - done >= full) {
            struct transfer *middle = wire->borrower = enqueue(wire, channel, ledger, NULL);
            middle->source = (const char *)parts[1].iov_base + (done - parts[0].iov_len);
            middle->length = piece = (length - done) / full * full;
            middle->address = flags;
        } else {
            struct transfer *batch = batch_for_piece(wire, channel, ledger, length - done, &piece);
            gather(append(batch, operation_word(OPERATION_MESSAGE, piece, flags), piece), parts,
                   done, piece);
        }
    }
}

bool wire_end_loan(struct wire *wire)
{
    struct transfer *transfer = wire->borrower;
    if (LIKELY(!transfer))
        return false;
    transfer->copy = pool_take(shelf_pool(&wire->copies, transfer->length));
    transfer->source = memcpy(transfer->copy, transfer->source, transfer->length);
    wire->borrower = NULL;
    return true;
}

bool wire_is_clear(const struct wire *wire, uint32_t peer)
{
    const struct channel *channel = wire->channels[peer];
    return !channel || !channel_has_burst(channel);
}

size_t wire_burst_bytes(struct wire *wire, uint32_t peer)
{
    struct channel *channel = wire->channels[peer];
    if (!channel)
        return 0;
    channel->was_used = true;
    const struct congestion *congestion = &channel->paths[0].congestion;
    return congestion->bytes_per_second ? congestion_longest_burst(congestion, false) : 0;
}

/* The batch for an operation of `bytes` whose result takes `reply_bytes` of the batch's one reply.
 */
static struct transfer *batch_for_result(struct wire *wire, struct channel *channel,
                                         struct ledger *ledger, size_t bytes, struct result result)
{
    struct transfer *batch = batch_for(wire, channel, ledger, bytes);
    uint32_t reply_bytes = wire_padded(result.length);
    if (batch->results &&
        (batch->results->count == RESULTS_PER_BATCH ||
         WIRE_HEADER_BYTES + batch->results->reply_bytes + reply_bytes > channel->packet_bytes))
        batch = start_batch(wire, channel, ledger, true);
    if (!batch->results) {
        batch->results = pool_take(&wire->results);
        batch->results->count = batch->results->reply_bytes = batch->results->slots = 0;
    }
    batch->results->entries[batch->results->count++] = result;
    batch->results->reply_bytes += reply_bytes;
    if (result.arrived)
        completion_expect(result.arrived);
    return batch;
}

void wire_get(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t address,
              void *destination, size_t length, struct completion *arrived)
{
    struct channel *channel = channel_of(wire, peer);
    for (size_t done = 0, piece; done < length; done += piece) {
        piece = MIN(length - done, channel->packet_bytes - WIRE_HEADER_BYTES);
        struct result result = {(char *)destination + done, arrived, (uint32_t)piece};
        append(batch_for_result(wire, channel, ledger, WIRE_WORD_BYTES, result),
               operation_word(OPERATION_GET, piece, address + done), 0);
    }
}

static void append_atomic(struct transfer *batch, uint64_t address, const struct atomic *atomic,
                          uint32_t detail)
{
    char *arguments = append(batch, operation_word(OPERATION_ATOMIC, detail, address),
                             atomic_argument_bytes(atomic->kind));
    memcpy(arguments, &atomic->operand, WIRE_WORD_BYTES);
    if (atomic->kind == ATOMIC_COMPARE_SWAP)
        memcpy(arguments + WIRE_WORD_BYTES, &atomic->expected, WIRE_WORD_BYTES);
    batch->entry.writes = true;
}

void wire_update(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t address,
                 const struct atomic *atomic)
{
    size_t bytes = WIRE_WORD_BYTES + atomic_argument_bytes(atomic->kind);
    append_atomic(batch_for(wire, channel_of(wire, peer), ledger, bytes), address, atomic,
                  atomic_detail(atomic, false, 0));
}

bool wire_fetch(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t address,
                const struct atomic *atomic, void *result, struct completion *arrived)
{
    struct channel *channel = channel_of(wire, peer);
    uint32_t slot = (uint32_t)__builtin_ctz(~channel->slots_in_use);
    if (slot == WIRE_REPLY_SLOTS)
        return false;
    size_t bytes = WIRE_WORD_BYTES + atomic_argument_bytes(atomic->kind);
    struct transfer *batch = batch_for_result(wire, channel, ledger, bytes,
                                              (struct result){result, arrived, atomic->width});
    append_atomic(batch, address, atomic, atomic_detail(atomic, true, slot));
    batch->results->slots |= 1U << slot;
    channel->slots_in_use |= 1U << slot;
    return true;
}

/* Gives an operation a frame to itself, which leaves at once. Returns where its arguments go. */
char *submit_alone(struct wire *wire, uint32_t peer, uint64_t word, size_t argument_bytes)
{
    struct channel *channel = channel_of(wire, peer);
    channel_release_hold(wire, channel);
    return append(start_batch(wire, channel, NULL, false), word, argument_bytes);
}

static void append_and_ask(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t word)
{
    struct channel *channel = channel_of(wire, peer);
    append(batch_for(wire, channel, ledger, WIRE_WORD_BYTES), word, 0);
    channel->is_solicited = true;
    channel_release_hold(wire, channel);
}

void wire_exit(struct wire *wire, struct ledger *ledger, uint32_t peer, int status)
{
    append_and_ask(wire, ledger, peer, operation_word(OPERATION_EXIT, 0, (uint32_t)status));
}

void wire_leave(struct wire *wire, struct ledger *ledger, uint32_t peer)
{
    append_and_ask(wire, ledger, peer, operation_word(OPERATION_EXIT, EXIT_ALONE, 0));
}

void wire_ping(struct wire *wire, uint32_t peer)
{
    /* Anything unacknowledged does the same job. */
    struct channel *channel = wire->channels[peer];
    if (!channel || list_is_empty(&channel->flows[0].frames))
        append_and_ask(wire, NULL, peer, operation_word(OPERATION_PADDING, 0, 0));
}

void wire_stream(struct wire *wire, struct ledger *ledger, uint32_t peer, uint64_t address,
                 const void *source, size_t length, bool ordered, struct completion *delivered)
{
    struct channel *channel = channel_of(wire, peer);
    struct transfer *stream = enqueue(wire, channel, ledger, delivered);
    stream->entry.writes = true;
    stream->ordered = ordered;
    stream->source = source;
    stream->address = address;
    stream->length = length;
    channel_make_ready(wire, channel);
}

void wire_request_stream(struct wire *wire, uint32_t peer, uint64_t address, size_t length,
                         uint64_t landing)
{
    struct channel *channel = channel_of(wire, peer);
    uint64_t arguments[] = {length, landing};
    struct transfer *batch = start_batch(wire, channel, NULL, false);
    memcpy(append(batch, operation_word(OPERATION_STREAM, 0, address), sizeof arguments), arguments,
           sizeof arguments);

    /* It depends on nothing, and need not wait for the streams going the other way. */
    list_remove(&batch->link);
    list_append(channel->queue.next, &batch->link);
    channel_make_ready(wire, channel);
}

bool wire_is_full(const struct wire *wire)
{
    return wire->transfers.taken > BACKLOG_IN_ALL;
}

bool wire_is_backed_up(const struct wire *wire, uint32_t peer)
{
    const struct channel *channel = wire->channels[peer];
    return (channel && channel->queued_batches > BACKLOG_PER_PEER) || wire_is_full(wire);
}

static void solicit(struct wire *wire, struct channel *channel)
{
    channel->is_solicited = !list_is_empty(&channel->queue);
    if (channel->is_solicited) {
        channel_release_hold(wire, channel);
    } else if (channel->flows[0].unpolled_frames > 0) {
        channel->flows[0].wants_poll = true;
        channel_make_ready(wire, channel);
    }
}

void wire_solicit(struct wire *wire, struct ledger *ledger)
{
    wire->eager_bursts = EAGER_BURSTS_AFTER_QUIET;
    if (!ledger) {
        LIST_EACH (struct channel, channel, &wire->open, open_link)
            solicit(wire, channel);
        return;
    }
    LIST_EACH (struct ledger_entry, entry, &ledger->entries, link)
        if (wire->channels[entry->peer])
            solicit(wire, wire->channels[entry->peer]);
}
