/* The reflex's puts, gets and atomics on symmetric memory. A frame is surveyed whole before any of
 * it is applied, so it is either served entirely or left entirely to the host. */
#pragma once

#include "reflex/bpf/maps.h"

SHARED_INLINE uint64_t offset_in_chunk(uint64_t address)
{
    return address & (REFLEX_CHUNK_BYTES - 1);
}

SHARED_INLINE uint8_t *chunk_at(struct visit *visit, uint64_t address)
{
    uint32_t first = 0;
    uint32_t number = reflex_first_chunk(visit->scratch->port.index, config.chunks_per_rank,
                                         address_region(address)) +
                      (uint32_t)(address_offset(address) / REFLEX_CHUNK_BYTES);
    number = confined(number, config.chunk_count);
    void *array = bpf_map_lookup_elem(&chunks, &number);
    return array ? bpf_map_lookup_elem(array, &first) : NULL;
}

SHARED_INLINE bool is_served(struct visit *visit, const struct operation *operation)
{
    uint64_t region = address_region(operation->address);
    KEEP_BOUNDS(region);
    return region < SYMMETRIC_REGIONS && address_fits(operation->address, operation->memory_bytes,
                                                      visit->rank->served_bytes[region]);
}

SHARED_INLINE void note_written(struct scratch *scratch, const struct operation *operation)
{
    if (operation->address < scratch->written_start)
        scratch->written_start = operation->address;
    if (operation->address + operation->memory_bytes > scratch->written_end)
        scratch->written_end = operation->address + operation->memory_bytes;
}

/* Keeps this operation's stores after the last one's, on CPUs that would reorder them. */
SHARED_INLINE void order_stores(struct scratch *scratch)
{
#ifdef REFLEX_STORES_ARE_ORDERED
    (void)scratch;
#else
    SHARED_EXCHANGE(&scratch->sum, 0);
#endif
}

/* Copies from the datagram to symmetric memory, across the end of a chunk if need be. */
SHARED_INLINE void copy_in(struct visit *visit, uint64_t address, uint32_t from, uint32_t length)
{
    uint64_t offset = offset_in_chunk(address);
    uint32_t head = REFLEX_CHUNK_BYTES - offset < length ? REFLEX_CHUNK_BYTES - offset : length;
    uint8_t *chunk = chunk_at(visit, address);
    if (chunk)
        load_bytes(visit->skb, from, chunk + offset, head);
    if (head < length && (chunk = chunk_at(visit, address + head)))
        load_bytes(visit->skb, from + head, chunk, length - head);
}

/* The word at the cursor, or NULL past the end of the frame. */
SHARED_INLINE const uint64_t *word_at_cursor(struct scratch *scratch)
{
    uint64_t cursor = scratch->cursor;
    KEEP_BOUNDS(cursor);
    if (cursor > WIRE_MAX_PACKET_BYTES || cursor + WIRE_WORD_BYTES > scratch->packet.header.length)
        return NULL;
    return (const uint64_t *)((uint8_t *)&scratch->packet + cursor);
}

SHARED_INLINE bool decode_at_cursor(struct scratch *scratch, const uint64_t *word,
                                    struct operation *operation)
{
    return operation_decode(
        *word, scratch->packet.header.length - scratch->cursor - WIRE_WORD_BYTES, operation);
}

SHARED_INLINE bool can_serve(struct visit *visit, const struct operation *operation,
                             const uint64_t *word)
{
    switch (operation->kind) {
    case OPERATION_PADDING:
        return true;
    case OPERATION_PUT:
    case OPERATION_ATOMIC:
        note_written(visit->scratch, operation);
        return is_served(visit, operation);
    case OPERATION_GET:
        return is_served(visit, operation) &&
               offset_in_chunk(operation->address) + operation->memory_bytes <= REFLEX_CHUNK_BYTES;
    case OPERATION_MESSAGE:
        visit->scratch->has_messages = true;
        return visit->rank->accepts_messages && !(operation->address & MESSAGE_PROMPT) &&
               !(operation->address & MESSAGE_LONG &&
                 (visit->rank->polls_sockets || rank_sleeps(visit->rank)));
    case OPERATION_RELAY:
        visit->scratch->has_messages = true;
        visit->scratch->has_relay = config.runs_relays;
        visit->scratch->relays =
            config.runs_relays && !visit->skb->gso_size &&
            WIRE_HEADER_BYTES + operation_bytes(operation) == visit->scratch->packet.header.length;
        return operation->argument_bytes >= sizeof(struct relay_header) &&
               relay_is_well_formed((const struct relay_header *)(word + 1),
                                    operation->argument_bytes);
    default:
        return false;
    }
}

/* Sets is_served once it has passed the last operation. */
LOOP_BODY(survey_operation, index)
{
    struct scratch *scratch = visit->scratch;
    struct operation operation;
    const uint64_t *word = word_at_cursor(scratch);
    if (!word || !decode_at_cursor(scratch, word, &operation) ||
        !can_serve(visit, &operation, word))
        return false;
    scratch->reply_bytes += operation.reply_bytes;
    scratch->cursor += operation_bytes(&operation);
    scratch->is_served = scratch->cursor >= scratch->packet.header.length;
    return !scratch->is_served;
}

/* Takes the next `bytes` of the reply. */
SHARED_INLINE uint8_t *take_reply(struct scratch *scratch, uint32_t bytes)
{
    uint64_t offset = scratch->reply_bytes;
    KEEP_BOUNDS(offset);
    scratch->reply_bytes += bytes;
    return offset > WIRE_MAX_PACKET_BYTES ? NULL : scratch->answer.body + offset;
}

/* A rank may be spinning on an aligned word, so that is stored whole. */
SHARED_INLINE void apply_put(struct visit *visit, const struct operation *put, const uint64_t *word)
{
    uint32_t bytes = put->memory_bytes;
    visit->counters->reflex_puts++;
    if ((bytes != sizeof(uint64_t) && bytes != sizeof(uint32_t)) || put->address & (bytes - 1)) {
        copy_in(visit, put->address,
                visit->scratch->offset + visit->scratch->cursor + WIRE_WORD_BYTES, bytes);
        return;
    }
    uint8_t *chunk = chunk_at(visit, put->address);
    if (!chunk)
        return;
    if (bytes == sizeof(uint64_t))
        SHARED_STORE((uint64_t *)(chunk + offset_in_chunk(put->address)), word[1]);
    else
        SHARED_STORE((uint32_t *)(chunk + offset_in_chunk(put->address)), (uint32_t)word[1]);
}

SHARED_INLINE void apply_get(struct visit *visit, const struct operation *get)
{
    visit->counters->reflex_gets++;
    uint8_t *chunk = chunk_at(visit, get->address);
    uint8_t *reply = take_reply(visit->scratch, get->reply_bytes);
    if (chunk && reply)
        copy_words(copy_word_of_packet, reply, chunk + offset_in_chunk(get->address),
                   get->memory_bytes);
}

SHARED_INLINE void apply_atomic(struct visit *visit, const struct operation *operation,
                                const uint64_t *word)
{
    visit->counters->reflex_atomics++;
    uint8_t *chunk = chunk_at(visit, operation->address);
    if (!chunk)
        return;
    /* The survey checked the alignment; the masks prove it to the verifier. */
    uint64_t offset = offset_in_chunk(operation->address);
    KEEP_BOUNDS(offset);
    uint32_t kind = operation_atomic(operation, 0, 0).kind;
    uint64_t earlier =
        operation->memory_bytes == sizeof(uint64_t)
            ? atomic_apply_64((uint64_t *)(chunk + (offset & ~UINT64_C(7))), kind, word[1], word[2])
            : atomic_apply_32((uint32_t *)(chunk + (offset & ~UINT64_C(3))), kind, word[1],
                              word[2]);
    uint8_t *reply = take_reply(visit->scratch, operation->reply_bytes);
    if (!reply || !operation->reply_bytes)
        return;
    struct intake *intake = intake_from(visit, visit->scratch->packet.header.source);
    if (intake)
        *(uint64_t *)reply = intake_save_reply(intake, operation, earlier);
}

/* For a frame that was surveyed. */
LOOP_BODY(apply_operation, index)
{
    struct scratch *scratch = visit->scratch;
    struct operation operation;
    const uint64_t *word = word_at_cursor(scratch);
    if (!word || !decode_at_cursor(scratch, word, &operation))
        return false;
    order_stores(scratch);
    if (operation.kind == OPERATION_PUT)
        apply_put(visit, &operation, word);
    else if (operation.kind == OPERATION_GET)
        apply_get(visit, &operation);
    else if (operation.kind == OPERATION_ATOMIC)
        apply_atomic(visit, &operation, word);
    scratch->cursor += operation_bytes(&operation);
    return scratch->cursor < scratch->packet.header.length;
}

SHARED_INLINE void rewind_frame(struct scratch *scratch)
{
    scratch->cursor = WIRE_HEADER_BYTES;
    scratch->reply_bytes = 0;
}
