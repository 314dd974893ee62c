/* Copies a kilobyte or more into memory that another core is about to read: by plain stores, or
 * where those are slow by streaming ones, which go by way of memory and take no line from the
 * reader. */
#pragma once

#include "base/trial.h"

#define LONG_COPY_LEAST_BYTES KIB

/* One for each reader. Zeroed, it is ready. */
struct long_copier {
    struct trial trial;
    size_t untimed_bytes; /* Plain stores were fast, and are trusted for so many more. */
};

/* Whether so many bytes would be written with plain stores, and not timed. */
ALWAYS_INLINE bool long_copy_trusts_plain(const struct long_copier *copier, size_t bytes)
{
    return LIKELY(bytes < LONG_COPY_LEAST_BYTES) || copier->untimed_bytes >= bytes;
}

/* Whether the caller should write these bytes in any plain way, and not by long_copy. */
ALWAYS_INLINE bool long_copy_is_needless(struct long_copier *copier, size_t bytes)
{
    if (!long_copy_trusts_plain(copier, bytes))
        return false;
    if (UNLIKELY(bytes >= LONG_COPY_LEAST_BYTES))
        copier->untimed_bytes -= bytes;
    return true;
}

struct long_copy_part {
    char *to;
    const char *from;
    size_t bytes;
};

/* Makes `count` copies, of about `bytes` in all. A release store that follows publishes them. */
void long_copy_parts(struct long_copier *copier, const struct long_copy_part *parts, size_t count,
                     size_t bytes);

static inline void long_copy(struct long_copier *copier, char *to, const char *from, size_t bytes)
{
    long_copy_parts(copier, &(struct long_copy_part){to, from, bytes}, 1, bytes);
}
