/* The bytes of a message, which lie in one run or are scattered. Only their owner knows where
 * scattered bytes are, so it gives a packer. */
#pragma once

#include "base/copy.h"

/* Both copy any range of the message. Any thread may call them, under the engine's locks: they
 * must not wait, call the engine, or touch paged memory. */
struct packer {
    void (*pack)(const struct packer *self, size_t offset, size_t bytes, void *packed);
    void (*unpack)(const struct packer *self, size_t offset, size_t bytes, const void *packed);
};

/* A range of a message's bytes. */
struct payload {
    char *memory;                /* Where the message begins, if it has no packer. */
    const struct packer *packer; /* Or NULL. */
    size_t offset;
    size_t bytes;
};

ALWAYS_INLINE struct payload payload_in_run(const void *memory, size_t bytes)
{
    return (struct payload){.memory = (char *)memory, .bytes = bytes};
}

ALWAYS_INLINE struct payload payload_part(struct payload whole, size_t offset, size_t bytes)
{
    return (struct payload){whole.memory, whole.packer, whole.offset + offset, bytes};
}

/* Of one that has no packer. An empty one's memory may be NULL. */
ALWAYS_INLINE char *payload_start(struct payload payload)
{
    return (char *)((uintptr_t)payload.memory + payload.offset);
}

/* Returns its bytes as one run: where they lie, or else packed into `spare`. */
ALWAYS_INLINE const char *payload_gather(struct payload payload, char *spare)
{
    if (!payload.packer)
        return payload_start(payload);
    payload.packer->pack(payload.packer, payload.offset, payload.bytes, spare);
    return spare;
}

ALWAYS_INLINE void payload_fill(struct payload payload, const void *packed)
{
    if (UNLIKELY(payload.packer))
        payload.packer->unpack(payload.packer, payload.offset, payload.bytes, packed);
    else
        copy_short(payload_start(payload), packed, payload.bytes);
}
