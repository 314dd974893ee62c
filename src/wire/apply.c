/* Checks a frame's operations, and carries them out on the host. */
#include "wire/channel.h"

#include <string.h>

/* Steps through a frame's operations. */
struct cursor {
    const char *next;
    uint32_t remaining;
    struct operation operation;
    const char *arguments;
};

static struct cursor cursor_open(const struct wire_header *header, const char *body)
{
    return (struct cursor){.next = body, .remaining = header->length - WIRE_HEADER_BYTES};
}

static uint64_t load_word(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Returns false at the end, or with bytes remaining at a malformed operation. */
static inline bool cursor_advance(struct cursor *cursor)
{
    if (cursor->remaining < WIRE_WORD_BYTES ||
        !operation_decode(load_word(cursor->next), cursor->remaining - WIRE_WORD_BYTES,
                          &cursor->operation))
        return false;
    uint32_t step = MIN(operation_bytes(&cursor->operation), cursor->remaining);
    cursor->arguments = cursor->next + WIRE_WORD_BYTES;
    cursor->next += step;
    cursor->remaining -= step;
    return true;
}

static char *find_symmetric(const struct wire *wire, uint64_t address, uint64_t bytes)
{
    if (address_region(address) >= SYMMETRIC_REGIONS)
        return NULL;
    const struct wire_region *region = &wire->config.regions[address_region(address)];
    size_t region_bytes = atomic_load_explicit(&region->bytes, memory_order_acquire);
    if (region_bytes == 0 || !address_fits(address, bytes, region_bytes))
        return NULL;
    return region->base + address_offset(address);
}

static char *find_put_target(const struct wire *wire, const struct operation *put)
{
    return address_region(put->address) == REGION_LANDINGS
               ? landing_find(wire, put->address, put->memory_bytes)
               : find_symmetric(wire, put->address, put->memory_bytes);
}

static bool stream_is_in_bounds(const struct wire *wire, const struct cursor *cursor)
{
    uint64_t length = load_word(cursor->arguments);
    uint64_t landing = load_word(cursor->arguments + WIRE_WORD_BYTES);
    return length > 0 && length <= WIRE_MAX_LANDING_BYTES &&
           landing >> ADDRESS_OFFSET_BITS == REGION_LANDINGS &&
           landing % WIRE_MAX_LANDING_BYTES == 0 &&
           find_symmetric(wire, cursor->operation.address, length);
}

static bool relay_is_in_bounds(const struct cursor *cursor)
{
    struct relay_header header;
    if (cursor->operation.argument_bytes < sizeof header)
        return false;
    memcpy(&header, cursor->arguments, sizeof header);
    return relay_is_well_formed(&header, cursor->operation.argument_bytes);
}

static bool is_in_bounds(const struct wire *wire, const struct cursor *cursor)
{
    const struct operation *operation = &cursor->operation;
    switch (operation->kind) {
    case OPERATION_PUT:
        return find_put_target(wire, operation) != NULL;
    case OPERATION_GET:
    case OPERATION_ATOMIC:
        return find_symmetric(wire, operation->address, operation->memory_bytes) != NULL;
    case OPERATION_STREAM:
        return stream_is_in_bounds(wire, cursor);
    case OPERATION_RELAY:
        return relay_is_in_bounds(cursor);
    default:
        return true;
    }
}

static bool suits_lane(const struct wire *wire, const struct operation *operation)
{
    if (wire->config.lane == LANE_URGENT)
        return operation->kind != OPERATION_STREAM;
    return operation->kind != OPERATION_MESSAGE && operation->kind != OPERATION_GET &&
           operation->kind != OPERATION_EXIT && operation->kind != OPERATION_RELAY &&
           operation->reply_bytes == 0;
}

/* Returns whether the frame is well formed. */
bool frame_survey(const struct wire *wire, const struct wire_header *header, const char *body,
                  struct frame_survey *survey)
{
    *survey = (struct frame_survey){.is_in_bounds = true};
    struct cursor cursor = cursor_open(header, body);
    while (cursor_advance(&cursor)) {
        if (!suits_lane(wire, &cursor.operation))
            return false;
        survey->reply_bytes += cursor.operation.reply_bytes;
        survey->has_messages |= cursor.operation.kind == OPERATION_MESSAGE;
        survey->is_in_bounds &= is_in_bounds(wire, &cursor);
    }
    return cursor.remaining == 0 &&
           WIRE_HEADER_BYTES + survey->reply_bytes <= wire->config.max_packet_bytes;
}

/* A rank may be spinning on an aligned word, so it is stored whole and after all earlier puts. */
static void store(char *target, const char *source, size_t bytes)
{
    bool is_aligned = ((uintptr_t)target & (bytes - 1)) == 0;
    if (bytes == sizeof(uint64_t) && is_aligned) {
        SHARED_STORE((uint64_t *)target, load_word(source));
    } else if (bytes == sizeof(uint32_t) && is_aligned) {
        uint32_t half;
        memcpy(&half, source, sizeof half);
        SHARED_STORE((uint32_t *)target, half);
    } else {
        atomic_thread_fence(memory_order_release);
        memcpy(target, source, bytes);
    }
}

static void apply_put(struct wire *wire, const struct cursor *cursor)
{
    const struct operation *put = &cursor->operation;
    char *target = find_put_target(wire, put);
    if (!target)
        return; /* A landing that an earlier put of a forged frame closed. */
    store(target, cursor->arguments, put->memory_bytes);
    if (address_region(put->address) == REGION_LANDINGS)
        landing_fill(wire, put->address, put->memory_bytes);
}

static void apply_get(const struct wire *wire, const struct operation *get, char *reply)
{
    memcpy(reply, find_symmetric(wire, get->address, get->memory_bytes), get->memory_bytes);
    memset(reply + get->memory_bytes, 0, get->reply_bytes - get->memory_bytes);
}

static void apply_atomic(struct wire *wire, struct intake *intake, const struct cursor *cursor)
{
    const struct operation *operation = &cursor->operation;
    const char *last_argument = cursor->arguments + operation->argument_bytes - WIRE_WORD_BYTES;
    uint64_t earlier = atomic_apply(
        find_symmetric(wire, operation->address, operation->memory_bytes),
        operation_atomic(operation, load_word(cursor->arguments), load_word(last_argument)));
    if (operation->reply_bytes)
        intake_save_reply(intake, operation, earlier);
}

static void apply_message(struct wire *wire, uint32_t peer, const struct cursor *cursor)
{
    const struct wire_events *events = &wire->config.events;
    size_t bytes = cursor->operation.argument_bytes;
    bool continues = cursor->operation.address & MESSAGE_CONTINUES;
    struct channel *channel = wire->channels[peer];
    if (!continues && (!channel || channel->message_bytes == 0)) {
        events->message(events->owner, peer, cursor->arguments, bytes);
        return;
    }
    channel = channel_of(wire, peer);
    if (!channel->message)
        channel->message = allocate(1, WIRE_MAX_MESSAGE_BYTES);
    bytes = MIN(bytes, WIRE_MAX_MESSAGE_BYTES - channel->message_bytes);
    memcpy(channel->message + channel->message_bytes, cursor->arguments, bytes);
    channel->message_bytes += bytes;
    if (!continues) {
        events->message(events->owner, peer, channel->message, channel->message_bytes);
        channel->message_bytes = 0;
    }
}

static void apply_stream(struct wire *wire, uint32_t peer, const struct cursor *cursor)
{
    uint64_t length = load_word(cursor->arguments);
    wire_stream(wire, NULL, peer, load_word(cursor->arguments + WIRE_WORD_BYTES),
                find_symmetric(wire, cursor->operation.address, length), length, false, NULL);
}

static void apply_exit(struct wire *wire, uint32_t peer, const struct operation *operation)
{
    struct wire_guest *guest = wire_guest_of(wire, peer);
    if (operation->detail != EXIT_ALONE)
        wire->config.events.exit(wire->config.events.owner, peer, (int)operation->address);
    if (guest)
        guest->has_left = true;
}

static void apply_effect(struct wire *wire, uint32_t peer, const struct cursor *cursor)
{
    switch (cursor->operation.kind) {
    case OPERATION_PUT:
        apply_put(wire, cursor);
        break;
    case OPERATION_ATOMIC:
        apply_atomic(wire, wire_intake_of(wire, peer), cursor);
        break;
    case OPERATION_MESSAGE:
        apply_message(wire, peer, cursor);
        break;
    case OPERATION_STREAM:
        apply_stream(wire, peer, cursor);
        break;
    case OPERATION_RELAY:
        relay_receive(wire, peer, cursor->arguments);
        break;
    case OPERATION_EXIT:
        apply_exit(wire, peer, &cursor->operation);
        break;
    default:
        break;
    }
}

/* The frame has passed frame_survey, and `reply` has room for what that reported. */
void frame_apply(struct wire *wire, const struct wire_header *header, const char *body,
                 enum apply_mode mode, char *reply)
{
    struct intake *intake = wire_intake_of(wire, header->source);
    struct cursor cursor = cursor_open(header, body);
    while (cursor_advance(&cursor)) {
        const struct operation *operation = &cursor.operation;
        bool is_queued = operation->kind == OPERATION_MESSAGE || operation->kind == OPERATION_RELAY;
        if (mode == APPLY_ALL || (mode == APPLY_MESSAGES && is_queued))
            apply_effect(wire, header->source, &cursor);
        if (!reply || operation->reply_bytes == 0)
            continue;
        if (operation->kind == OPERATION_GET)
            apply_get(wire, operation, reply);
        else
            memcpy(reply, &intake->saved_replies[operation_slot(operation)], WIRE_WORD_BYTES);
        reply += operation->reply_bytes;
    }
}
