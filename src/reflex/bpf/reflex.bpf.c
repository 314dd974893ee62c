/* The reflex: on an interface's ingress, it does the expected thing with the job's packets. It
 * applies the next frame of a flow, answers it, and queues answers and messages for the rank.
 * Whatever it does not expect goes on to the socket, where the host's receiver deals with it. */
#include "reflex/bpf/datagram.h"
#include "reflex/bpf/inbox.h"
#include "reflex/bpf/operations.h"
#include "reflex/bpf/ownership.h"
#include "reflex/bpf/relay.h"

#include <linux/pkt_cls.h>

enum {
    PREFIX_BYTES = WIRE_HEADER_BYTES + WIRE_WORD_BYTES,
    MOST_SEGMENTS = 1024,
    MOST_OPERATIONS = WIRE_MAX_PACKET_BYTES / WIRE_WORD_BYTES,
};

char reflex_license[] SEC("license") = "Dual MIT/GPL";

SHARED_INLINE bool is_last_packet(const struct scratch *scratch)
{
    return scratch->offset + scratch->packet.header.length == scratch->end;
}

/* An answer that comes twice does no harm, so a sleeping rank simply gets it by the socket. */
SHARED_INLINE bool queue_answer(struct visit *visit)
{
    if (visit->scratch->port.flow != URGENT_FLOW || rank_sleeps(visit->rank))
        return false;
    uint64_t *record = inbox_fill(visit);
    if (!record)
        return false;
    inbox_publish(record, RECORD_ANSWER, visit->scratch->packet.header.length,
                  (uint32_t)bpf_ktime_get_ns());
    return !rank_sleeps(visit->rank);
}

/* A later answer in one datagram replaces an earlier one, as it says at least as much. */
SHARED_INLINE void prepare_answer(struct visit *visit, uint32_t acknowledged, uint32_t reply_bytes)
{
    struct scratch *scratch = visit->scratch;
    scratch->answer.header = header_answer(
        &scratch->packet.header, reply_bytes ? PACKET_REPLY : PACKET_ACK, reply_bytes,
        config.job_key, visit->scratch->port.rank, acknowledged, visit->rank->credit_kib, 0);
    scratch->answer_bytes = WIRE_HEADER_BYTES + reply_bytes;
}

/* If anything is missing it may be waiting in the socket, so only the host can tell. */
SHARED_INLINE bool answer_poll(struct visit *visit, uint64_t *flow)
{
    uint32_t sequence = visit->scratch->packet.header.sequence;
    if (SHARED_LOAD(flow) != sequence || visit->scratch->answer_bytes ||
        !is_last_packet(visit->scratch))
        return false;
    prepare_answer(visit, sequence, 0);
    return true;
}

/* Serves the next packet if it differs from the last only by being the next frame and putting the
 * next bytes. That is most of bulk, and needs no further checks. */
LOOP_BODY(continue_stream, index)
{
    struct scratch *scratch = visit->scratch;
    const uint64_t *last = (const uint64_t *)&scratch->packet;
    uint32_t offset = scratch->offset + scratch->segment_bytes;
    uint32_t length = scratch->segment_bytes - PREFIX_BYTES;
    struct {
        struct wire_header header;
        uint64_t word;
    } next;
    if (offset + scratch->segment_bytes > scratch->end ||
        bpf_skb_load_bytes(visit->skb, offset, &next, sizeof next) != 0)
        return false;
    next.header.sequence--;
    const uint64_t *words = (const uint64_t *)&next;
    struct operation put;
    operation_split(next.word, &put);
    put.memory_bytes = length;
    if (words[0] != last[0] || words[1] != last[1] || words[2] != last[2] ||
        words[3] != last[3] + length || put.detail != length || !is_served(visit, &put))
        return false;

    copy_in(visit, put.address, offset + PREFIX_BYTES, length);
    scratch->offset = offset;
    scratch->packet.header.sequence++;
    *(uint64_t *)scratch->packet.body = next.word;
    scratch->written_end = put.address + length;
    visit->counters->reflex_puts++;
    visit->counters->reflex_frames++;
    return true;
}

/* Returns whether the frame is one long put, which goes straight from the datagram to memory, as
 * do any like it that follow. The scratch then describes the last of them. */
SHARED_INLINE bool serve_long_put(struct visit *visit)
{
    struct scratch *scratch = visit->scratch;
    uint32_t available = scratch->packet.header.length - PREFIX_BYTES;
    struct operation put;
    operation_split(*(uint64_t *)scratch->packet.body, &put);
    put.memory_bytes = put.detail;
    if (put.kind != OPERATION_PUT || put.detail <= WIRE_WORD_BYTES || put.detail > available ||
        wire_padded(put.detail) < available || !is_served(visit, &put))
        return false;
    note_written(scratch, &put);
    copy_in(visit, put.address, scratch->offset + PREFIX_BYTES, put.detail);
    visit->counters->reflex_puts++;
    REPEAT(continue_stream, visit, MOST_SEGMENTS);
    return true;
}

SHARED_INLINE bool serve_operations(struct visit *visit, struct intake *intake)
{
    struct scratch *scratch = visit->scratch;
    if (!load_bytes(visit->skb, scratch->offset, &scratch->packet, scratch->packet.header.length))
        return false;
    scratch->is_served = false;
    rewind_frame(scratch);
    REPEAT(survey_operation, visit, MOST_OPERATIONS);
    if (!scratch->is_served || scratch->reply_bytes > WIRE_MAX_PACKET_BYTES - WIRE_HEADER_BYTES ||
        (scratch->reply_bytes && !is_last_packet(scratch)) ||
        ((scratch->reply_bytes || scratch->has_messages) &&
         visit->scratch->port.flow != URGENT_FLOW))
        return false;

    uint64_t *record = NULL;
    if (scratch->has_messages && !(record = inbox_fill(visit)))
        return false;
    rewind_frame(scratch);
    REPEAT(apply_operation, visit, MOST_OPERATIONS);
    if (record) {
        intake->frames_queued++;
        visit->counters->reflex_messages++;
        if (!scratch->relays)
            inbox_publish(record, RECORD_RECEIVED, scratch->packet.header.length, 0);
    }
    return true;
}

SHARED_INLINE bool frame_wakes_rank(const struct visit *visit)
{
    const struct scratch *scratch = visit->scratch;
    const struct reflex_rank *rank = visit->rank;
    if (scratch->has_messages)
        return scratch->has_relay || rank_sleeps(rank);
    return SHARED_LOAD(&rank->waiter_sleeps) && scratch->written_start < rank->watched_end &&
           scratch->written_end > rank->watched_start;
}

SHARED_INLINE bool serve_frame(struct visit *visit, struct intake *intake, uint64_t *flow)
{
    struct scratch *scratch = visit->scratch;
    const struct wire_header *header = &scratch->packet.header;
    if (header->length < PREFIX_BYTES || !intake_claim(flow, header->sequence))
        return false;
    scratch->has_messages = scratch->has_relay = scratch->reply_bytes = 0;
    scratch->written_start = UINT64_MAX;
    scratch->written_end = 0;
    if (!serve_long_put(visit) && !serve_operations(visit, intake)) {
        intake_release(flow, header->sequence);
        return false;
    }
    if (visit->scratch->port.flow == URGENT_FLOW)
        intake_note_ack(intake, header->acknowledged);
    intake_release(flow, header->sequence + 1);
    visit->counters->reflex_frames++;

    if (frame_wakes_rank(visit))
        scratch->wakes = true;
    if (header->control & CONTROL_ASKS || scratch->reply_bytes)
        prepare_answer(visit, header->sequence + 1, scratch->reply_bytes);
    return true;
}

/* Returns false to leave this packet, and all after it, to the host. */
SHARED_INLINE bool handle_packet(struct visit *visit, uint32_t length)
{
    struct scratch *scratch = visit->scratch;
    const struct wire_header *header = &scratch->packet.header;
    if (length < WIRE_HEADER_BYTES ||
        !load_bytes(visit->skb, scratch->offset, &scratch->packet,
                    length < PREFIX_BYTES ? length : PREFIX_BYTES) ||
        header_check(header, length, wire_key(config.job_key, visit->scratch->port.rank),
                     config.peer_count) != HEADER_GOOD)
        return false;
    uint64_t flow = header_flow(header);
    KEEP_BOUNDS(flow);
    if (flow >= FLOWS || flow != visit->scratch->port.flow)
        return false;
    if (header_type(header) == PACKET_ACK || header_type(header) == PACKET_REPLY)
        return queue_answer(visit);

    struct intake *intake = intake_from(visit, header->source);
    if (!intake)
        return false;
    uint64_t *state = &intake->flows[flow];
    return header_type(header) == PACKET_POLL ? answer_poll(visit, state)
                                              : serve_frame(visit, intake, state);
}

/* Over the packets of a datagram that segmentation or merging made large. */
LOOP_BODY(handle_segment, index)
{
    struct scratch *scratch = visit->scratch;
    uint32_t length = scratch->end - scratch->offset;
    if (!handle_packet(visit, length < scratch->segment_bytes ? length : scratch->segment_bytes))
        return false;
    scratch->offset += scratch->segment_bytes;
    scratch->goes_up = scratch->offset < scratch->end;
    return scratch->goes_up != 0;
}

/* For a datagram that was served whole. Only a change is written, to keep the line in the rank's
 * cache. */
SHARED_INLINE void note_sighting(struct visit *visit, const struct headers *headers)
{
    uint32_t source = visit->scratch->packet.header.source;
    struct sighting *known = &visit->rank->sightings[source % SIGHTINGS];
    struct sighting seen = {sighting_word(source, headers->ethernet.h_source),
                            sighting_word(source, headers->ethernet.h_dest)};
    if (known->theirs == seen.theirs && known->ours == seen.ours)
        return;
    const struct reflex_peer *peer = peer_address(source);
    if (peer && peer->interface == visit->skb->ifindex)
        *known = seen;
}

/* Returns whether the datagram is for a socket of this job. */
SHARED_INLINE bool begin_visit(struct visit *visit)
{
    uint32_t first = 0;
    struct __sk_buff *skb = visit->skb;
    struct scratch *scratch = visit->scratch = bpf_map_lookup_elem(&scratches, &first);
    if (!scratch || !headers_load(skb, &scratch->arrived))
        return false;
    const struct headers *headers = &scratch->arrived;
    if (!find_port(headers_udp(headers).dest, &scratch->port) || !sinew_is_own(skb, scratch))
        return false;
    uint32_t index = scratch->port.index;
    if (!(visit->rank = bpf_map_lookup_elem(&ranks, &index)) ||
        !(visit->counters = bpf_map_lookup_elem(&counters, &index)))
        return false;

    scratch->offset = headers_bytes(headers);
    scratch->end = skb->gso_size ? skb->len
                                 : scratch->offset - sizeof(struct udphdr) +
                                       bpf_ntohs(headers_udp(headers).len);
    scratch->segment_bytes = skb->gso_size ? skb->gso_size : scratch->end - scratch->offset;
    scratch->goes_up = true;
    scratch->wakes = scratch->answer_bytes = scratch->relays = 0;
    return scratch->end > scratch->offset && scratch->end <= skb->len;
}

/* A socket learns which of the card's queues to poll only from a packet that reaches it. */
SHARED_INLINE bool must_show_queue(struct visit *visit)
{
    if (!visit->skb->napi_id || visit->scratch->port.flow != URGENT_FLOW ||
        !SHARED_LOAD(&visit->rank->seeks_queue))
        return false;
    SHARED_STORE(&visit->rank->seeks_queue, 0);
    return true;
}

/* TC_ACT_UNSPEC hands the datagram to the next program, and after the last to the stack. */
SEC("tc")
int sinew_reflex(struct __sk_buff *skb)
{
    if (skb->mark == config.clone_mark) {
        skb->mark = 0;
        return (int)bpf_redirect_neigh(skb->ifindex, NULL, 0, 0);
    }
    struct visit visit = {.skb = skb};
    if (!begin_visit(&visit) || must_show_queue(&visit))
        return TC_ACT_UNSPEC;
    struct scratch *scratch = visit.scratch;
    if (!checksum_is_good(&visit, 0)) {
        visit.counters->reflex_bad_checksums++;
        return TC_ACT_UNSPEC;
    }

    /* To the host, packets that were applied here are duplicates, which it answers. */
    REPEAT(handle_segment, &visit, MOST_SEGMENTS);
    if (!scratch->goes_up)
        note_sighting(&visit, &scratch->arrived);
    if (config.runs_relays && scratch->relays && !scratch->goes_up && !relay(&visit, 0))
        return TC_ACT_SHOT;
    if (scratch->goes_up || scratch->wakes) {
        if (scratch->wakes)
            mark_applied(skb, &scratch->arrived);
        visit.counters->reflex_passed_up++;
        if (scratch->port.flow == URGENT_FLOW)
            visit.rank->passed_up[0]++;
        else
            visit.rank->passed_up[1]++;
        return TC_ACT_UNSPEC;
    }
    if (scratch->answer_bytes == 0)
        return TC_ACT_SHOT; /* tcx has no other way to say that it was consumed. */
    scratch->headers = scratch->arrived;
    headers_reverse(&scratch->headers);
    if (!sinew_rewrite(skb, offsetof(struct scratch, answer), scratch->answer_bytes))
        return TC_ACT_SHOT;
    visit.counters->reflex_answers++;
    return (int)bpf_redirect(skb->ifindex, 0);
}
