/* Transfers over the network. The receiver cuts the message into segments, opens a landing for
 * each, and asks the sender to stream to it.
 *
 * Bytes that lie in one run are streamed in place. If they are scattered at either end, segments
 * are short and only some are open at once: one is packed while others travel, and each is unpacked
 * when it has landed. */
#include "base/error.h"
#include "core/carrier.h"
#include "core/message/handles.h"
#include "core/message/transfer_parts.h"

#define RUN_SEGMENT_BYTES GIB

enum {
    MOST_OPEN_SEGMENTS = 16 /* Of one receive. They must cover the link's round trip. */
};

struct segment {
    struct list link; /* In its transfer's, oldest first. */
    struct payload payload;
    char *packed; /* What is streamed in place of a scattered payload. Otherwise NULL. */
    struct ofi_landing landing;
    bool has_begun;
    struct completion streamed;
};

static struct pool segments = {.block_bytes = sizeof(struct segment)};

static struct segment *add_segment(struct message_request *request, size_t offset, size_t bytes)
{
    struct segment *segment = pool_take(&segments);
    *segment = (struct segment){.payload = request_payload(request, offset, bytes)};
    list_append(&request->transfer.segments, &segment->link);
    request->transfer.segment_count++;
    return segment;
}

static void give_buffer_if_scattered(struct segment *segment)
{
    if (segment->payload.packer)
        segment->packed = transfer_take_spare(segment->payload.bytes);
}

static void remove_segment(struct message_request *request, struct segment *segment)
{
    if (segment->packed)
        transfer_give_spare(segment->packed, segment->payload.bytes);
    list_remove(&segment->link);
    request->transfer.segment_count--;
    pool_give(&segments, segment);
}

static bool has_been_streamed(struct segment *segment)
{
    return segment->has_begun && completion_is_done(&segment->streamed);
}

static void finish(struct message_request *request)
{
    list_remove(&request->transfer.link);
    request_finish(request);
}

/* Receiving */

/* Returns false while the carrier has too many landings. */
static bool open_segment(struct message_request *receive)
{
    struct message_transfer *transfer = &receive->transfer;
    bool is_packed = is_scattered(receive) || transfer->peer_is_scattered;
    size_t bytes = MIN(transfer->end - transfer->offset,
                       is_packed ? TRANSFER_PACKED_BYTES : RUN_SEGMENT_BYTES);
    struct segment *segment = add_segment(receive, transfer->offset, bytes);
    give_buffer_if_scattered(segment);
    char *place = segment->packed ? segment->packed : payload_start(segment->payload);
    segment->has_begun =
        carrier_open_landing(transfer->peer, place, bytes, &segment->streamed, &segment->landing);
    if (!segment->has_begun) {
        remove_segment(receive, segment);
        return false;
    }
    transfer->offset += bytes;
    transfer_reply(receive, (struct packet_control){.kind = PACKET_WANT_STREAM,
                                                    .is_last = transfer->offset == transfer->end,
                                                    .offset = segment->payload.offset,
                                                    .bytes = bytes,
                                                    .landing = segment->landing});
    return true;
}

/* Returns whether it opened any. */
static bool open_segments(struct message_request *receive)
{
    struct message_transfer *transfer = &receive->transfer;
    size_t began = transfer->offset;
    while (transfer->offset < transfer->end && transfer->segment_count < MOST_OPEN_SEGMENTS &&
           open_segment(receive))
        continue;
    return transfer->offset > began;
}

void stream_accept(struct message_request *receive)
{
    list_init(&receive->transfer.segments);
    transfer_enqueue(receive, STAGE_LANDING);
    open_segments(receive);
}

/* The sender may be done once its segments have landed, so all of those are unpacked at once. */
bool stream_advance_receive(struct message_request *receive)
{
    struct message_transfer *transfer = &receive->transfer;
    bool moved = false;
    LIST_EACH (struct segment, segment, &transfer->segments, link) {
        if (!has_been_streamed(segment))
            continue;
        if (segment->packed)
            payload_fill(segment->payload, segment->packed);
        remove_segment(receive, segment);
        moved = true;
    }
    moved |= open_segments(receive);
    if (transfer->offset == transfer->end && transfer->segment_count == 0)
        finish(receive);
    return moved;
}

/* Sending */

static void begin_stream(struct message_request *send, struct segment *segment)
{
    give_buffer_if_scattered(segment);
    segment->has_begun = true;
    carrier_stream(send->transfer.peer, &segment->landing,
                   payload_gather(segment->payload, segment->packed), segment->payload.bytes,
                   &segment->streamed);
}

void stream_answer(struct message_request *send, const struct packet_control *want)
{
    struct message_transfer *transfer = &send->transfer;
    if (is_scattered(send) && want->bytes > TRANSFER_PACKED_BYTES)
        packet_reject(transfer->peer);
    if (transfer->stage == STAGE_OFFERED) {
        list_init(&transfer->segments);
        transfer_enqueue(send, STAGE_STREAMING);
    }
    if (want->is_last) {
        handle_close(transfer->handle);
        transfer->stage = STAGE_ENDING_STREAMS;
    }
    struct segment *segment = add_segment(send, want->offset, want->bytes);
    segment->landing = want->landing;
    if (!is_scattered(send))
        begin_stream(send, segment);
}

/* Packs at most one segment, so that acknowledgements are read in between. */
bool stream_advance_send(struct message_request *send)
{
    struct message_transfer *transfer = &send->transfer;
    bool moved = false;
    bool has_packed = false;
    LIST_EACH (struct segment, segment, &transfer->segments, link) {
        if (has_been_streamed(segment)) {
            remove_segment(send, segment);
            moved = true;
        } else if (!segment->has_begun && has_packed) {
            transfer_ask_for_round(send);
            break;
        } else if (!segment->has_begun) {
            begin_stream(send, segment);
            moved = has_packed = true;
        }
    }
    if (transfer->stage == STAGE_ENDING_STREAMS && transfer->segment_count == 0)
        finish(send);
    return moved;
}
