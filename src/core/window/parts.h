/* What the files of the window mechanism share. */
#pragma once

#include "core/message.h"
#include "core/window.h"

struct window_control {
    /* A fair lock for readers and writers: see sync.c. */
    _Atomic uint64_t tickets;
    _Atomic uint64_t releases;

    _Atomic uint64_t completions;
    _Atomic uint32_t guard;   /* Held while elements that are not aligned words are combined. */
    _Atomic uint64_t posts[]; /* A bit for each member. */
};

static inline size_t window_source_bytes(const struct window_operation *operation, size_t bytes)
{
    return operation->element_bytes && operation->kind == ATOMIC_COMPARE_SWAP ? 2 * bytes : bytes;
}

/* apply.c: carries out an access, but for its `result`, on memory that is mapped at `base`.
 * The target's earlier contents go to `fetched`, packed, unless that is NULL. */
extern INTERNAL _Atomic(window_arithmetic *) window_combine;
void window_apply(const struct window_access *access, char *base, struct window_control *control,
                  char *fetched);
struct atomic window_atomic(const struct window_operation *operation, const char *source);

/* A request is a packet, then the target's runs, then the source. Each of the last two follows in
 * the packet's message if it fits, and otherwise in a message of its own, with the packet's tag.
 * The reply has the next tag. It holds the fetched bytes, or none if the access was out of bounds.
 * With no runs a request is a flush, whose reply is one byte unless an earlier write was. */
struct window_packet {
    uint32_t window_id;
    int32_t origin; /* A member. */
    int32_t tag;
    uint16_t has_source;
    uint16_t fetches;
    uint64_t bytes;
    uint32_t run_count;
    struct window_operation operation;
};

/* No group has these: see coll/group.c. */
#define WINDOW_PACKET_CONTEXT UINT64_C(0x1fffe)
#define WINDOW_BODY_CONTEXT UINT64_C(0x1ffff)

enum window_part {
    PART_RUNS,
    PART_SOURCE,
    PARTS
};

struct window_parts {
    size_t bytes[PARTS];
    size_t inline_offset[PARTS]; /* In the packet's message; 0 if it has its own, or no bytes. */
    size_t message_bytes;
};

static inline struct window_parts window_parts_of(const struct window_packet *packet)
{
    struct window_parts parts = {
        .bytes = {packet->run_count * sizeof(struct run),
                  packet->has_source ? window_source_bytes(&packet->operation, packet->bytes) : 0},
        .message_bytes = sizeof *packet};
    for (int part = 0; part < PARTS; part++) {
        if (parts.bytes[part] == 0 || parts.bytes[part] > MESSAGE_EAGER_BYTES - parts.message_bytes)
            continue;
        parts.inline_offset[part] = parts.message_bytes;
        parts.message_bytes += parts.bytes[part];
    }
    return parts;
}

/* request.c: the origin's side. */
void window_request(struct window *window, const struct window_access *access);
void window_request_flush(struct window *window, int member);
uint64_t window_requests_mark(void);
bool window_requests_have_reached(struct window *window, int member, uint64_t mark);
bool window_requests_progress(void);

/* service.c: the target's side. Returns the window's id. */
uint32_t window_serve(struct window *window);
void window_stop_serving(struct window *window);

/* Whether runs lie in this rank's memory. */
bool window_contains(struct window *window, struct runs runs);

static inline void window_note_stray(struct window *window, int member)
{
    atomic_store(&window->strayed_at, member + 1);
}
