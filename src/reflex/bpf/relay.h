/* The reflex's part in relays: it runs a cell's program and passes broadcasts on. Each frame that
 * it sends takes the next number of the urgent flow, and is recorded in the inbox for the host to
 * resend if it is lost. Whatever cannot be done here, the host does when it reads the inbox.
 *
 * Only the datagram in hand can be sent, and only once with the neighbour looked up. So it is
 * rewritten for each frame, and a marked clone is fed back to this ingress to be sent from there.
 */
#pragma once

#include "reflex/bpf/datagram.h"
#include "reflex/bpf/inbox.h"

enum {
    RELAY_ARGUMENTS_OFFSET = WIRE_WORD_BYTES,
    RELAY_VALUE_OFFSET = RELAY_ARGUMENTS_OFFSET + sizeof(struct relay_header),
    MOST_CHILDREN = 32,
};

SHARED_INLINE struct relay_cell *cell_in_hand(const struct visit *visit)
{
    uint64_t index = visit->scratch->cell;
    KEEP_BOUNDS(index);
    return &visit->rank->cells[index & (RELAY_CELLS - 1)];
}

/* For a count from a cell, which the rank may have set to anything. */
SHARED_INLINE uint32_t at_most(uint32_t count, uint32_t most)
{
    return count < most ? count : most;
}

SHARED_INLINE struct relay_header *relay_header_in(uint8_t *body)
{
    return (struct relay_header *)(body + RELAY_ARGUMENTS_OFFSET);
}

/* Sends the relay operation in the scratch's `forward` to a rank. Returns whether the frame is now
 * the protocol's to deliver. */
VERIFIED_ONCE(forward, peer)
{
    struct scratch *scratch = visit->scratch;
    const struct reflex_peer *address = peer_address(peer);
    struct intake *intake = intake_from(visit, peer);
    if (!address || !intake || address->interface != visit->skb->ifindex ||
        address->is_ipv6 != scratch->arrived.is_ipv6)
        return false;

    struct relay_header *relay = relay_header_in(scratch->forward.body);
    uint32_t argument_bytes = relay_argument_bytes(relay->value_bytes, relay->hop_count);
    uint32_t length = WIRE_HEADER_BYTES + WIRE_WORD_BYTES + wire_padded(argument_bytes);
    uint64_t position;
    uint64_t *record = inbox_reserve(visit->rank, length, &position);
    if (!record)
        return false;
    *(uint64_t *)scratch->forward.body = operation_word(OPERATION_RELAY, argument_bytes, 0);
    scratch->forward.header = (struct wire_header){
        .key = wire_key(config.job_key, peer),
        .sequence = intake_take_sequence(intake),
        .acknowledged = intake_next(&intake->flows[URGENT_FLOW]),
        .source = scratch->port.rank,
        .length = (uint16_t)length,
        .control = wire_control(PACKET_FRAME, URGENT_FLOW),
    };
    copy_words(copy_word_of_relay, record + 1, &scratch->forward, length);
    inbox_publish(record, RECORD_SENT, length, peer);

    scratch->headers = scratch->arrived;
    headers_readdress(&scratch->headers, address);
    scratch->is_rewritten = true;
    visit->skb->mark = config.clone_mark;
    if (sinew_rewrite(visit->skb, offsetof(struct scratch, forward), length) &&
        bpf_clone_redirect(visit->skb, visit->skb->ifindex, BPF_F_INGRESS) == 0)
        visit->counters->reflex_forwarded++;
    return true;
}

/* Over the ranks that this one passes a broadcast to. */
LOOP_BODY(pass_on, index)
{
    struct scratch *scratch = visit->scratch;
    const struct relay_header *relay = relay_header_in(scratch->packet.body);
    uint64_t hops_offset = RELAY_VALUE_OFFSET + wire_padded(relay->value_bytes);
    uint64_t hop_offset = hops_offset + scratch->hops_taken * sizeof(struct relay_hop);
    KEEP_BOUNDS(hops_offset);
    KEEP_BOUNDS(hop_offset);
    if (scratch->hops_taken >= relay->hop_count ||
        hop_offset > RELAY_MAX_ARGUMENT_BYTES + WIRE_WORD_BYTES ||
        hops_offset > RELAY_MAX_ARGUMENT_BYTES + WIRE_WORD_BYTES)
        return false;
    const struct relay_hop *hop = (const struct relay_hop *)(scratch->packet.body + hop_offset);
    if (!relay_hop_is_good(*hop, scratch->hops_taken, relay->hop_count, config.peer_count))
        return false;

    copy_words(copy_word_of_relay, scratch->forward.body, scratch->packet.body, hops_offset);
    copy_words(copy_word_of_relay, scratch->forward.body + hops_offset, hop + 1,
               hop->hops_beyond * sizeof *hop);
    relay_header_in(scratch->forward.body)->hop_count = hop->hops_beyond;
    if (!forward(visit, hop->rank))
        return false;
    scratch->hops_taken += 1 + hop->hops_beyond;
    return true;
}

/* Global, to be verified once. */
__attribute__((noinline)) uint64_t sinew_arithmetic(uint32_t packed, uint64_t a, uint64_t b)
{
    return arithmetic_apply((struct arithmetic){packed, packed >> 8, packed >> 16}, a, b);
}

SHARED_INLINE uint64_t apply_out_of_line(struct arithmetic arithmetic, uint64_t a, uint64_t b)
{
    return sinew_arithmetic(
        arithmetic.operation | arithmetic.number_class << 8 | arithmetic.bits << 16, a, b);
}

LOOP_BODY(combine_element, element)
{
    struct relay_cell *cell = cell_in_hand(visit);
    const struct relay_step *step = relay_ready_step(cell);
    if (step)
        relay_combine_element(cell, step, element, apply_out_of_line);
    return true;
}

LOOP_BODY(run_step, index)
{
    struct relay_cell *cell = cell_in_hand(visit);
    struct scratch *scratch = visit->scratch;
    const struct relay_step *step = relay_ready_step(cell);
    if (!step)
        return false;
    if (step->kind == RELAY_SEND) {
        /* The value's size is that of the packet that arrived, which was checked. */
        *relay_header_in(scratch->forward.body) = *relay_header_in(scratch->packet.body);
        relay_copy_value((uint64_t *)(scratch->forward.body + RELAY_VALUE_OFFSET),
                         relay_value(cell, step->left));
        if (step->rank >= config.peer_count || !forward(visit, step->rank))
            return false;
    } else if (step->kind == RELAY_COMBINE) {
        REPEAT(combine_element, visit,
               at_most(relay_element_count(&cell->program), RELAY_VALUE_BYTES));
        visit->counters->reflex_combined++;
    }
    cell->next_step++;
    return true;
}

LOOP_BODY(deposit_if_source, input)
{
    struct scratch *scratch = visit->scratch;
    struct relay_cell *cell = cell_in_hand(visit);
    input &= RELAY_INPUTS - 1;
    if (cell->program.sources[input] != scratch->packet.header.source)
        return true;
    relay_deposit(cell, input, (const uint64_t *)(scratch->packet.body + RELAY_VALUE_OFFSET));
    return false;
}

SHARED_INLINE bool cell_awaits(const struct relay_cell *cell, const struct relay_header *relay)
{
    return cell->is_armed && relay_names_equal(cell->name, relay->name) &&
           cell->program.value_bytes == relay->value_bytes;
}

/* Over the cells: claims the one that awaits the packet, or leaves `cell` past the last. */
LOOP_BODY(find_cell, index)
{
    struct scratch *scratch = visit->scratch;
    const struct relay_header *relay = relay_header_in(scratch->packet.body);
    struct relay_cell *cell = cell_in_hand(visit);
    if (cell_awaits(cell, relay) && relay_cell_claim(cell))
        return false;
    scratch->cell++;
    return true;
}

SHARED_INLINE void run_cell(struct visit *visit)
{
    struct scratch *scratch = visit->scratch;
    scratch->cell = 0;
    REPEAT(find_cell, visit, RELAY_CELLS);
    if (scratch->cell == RELAY_CELLS)
        return;
    struct relay_cell *cell = cell_in_hand(visit);
    if (cell_awaits(cell, relay_header_in(scratch->packet.body))) {
        REPEAT(deposit_if_source, visit, at_most(cell->program.input_count, RELAY_INPUTS));
        REPEAT(run_step, visit, RELAY_STEPS);
        scratch->relay_waits = !relay_is_finished(cell) && !relay_ready_step(cell);
    }
    relay_cell_release(cell);
}

/* For a datagram of one frame with one relay operation, whose record is still to be published.
 * Returns false if that left the datagram unfit to go on. */
VERIFIED_ONCE(relay, unused)
{
    struct scratch *scratch = visit->scratch;
    bool is_broadcast = relay_header_in(scratch->packet.body)->hop_count > 0;
    uint32_t mark = visit->skb->mark;
    scratch->hops_taken = scratch->is_rewritten = scratch->relay_waits = 0;
    if (is_broadcast)
        REPEAT(pass_on, visit, MOST_CHILDREN);
    else
        run_cell(visit);
    uint32_t length = scratch->packet.header.length;
    inbox_publish(inbox_record(visit->rank, scratch->record_position), RECORD_RECEIVED, length,
                  scratch->hops_taken);

    /* A rank that waits wakes by its timer in time to adopt frames. One that computes does not. */
    scratch->wakes = is_broadcast || SHARED_LOAD(&visit->rank->thread_sleeps) ||
                     (SHARED_LOAD(&visit->rank->waiter_sleeps) && !scratch->relay_waits);
    if (!scratch->is_rewritten)
        return true;
    visit->skb->mark = mark;
    scratch->headers = scratch->arrived;
    return !scratch->wakes || sinew_rewrite(visit->skb, offsetof(struct scratch, packet), length);
}
