/* Recognizable bytes. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* A pattern repeats after a prime number of bytes, so a piece in the wrong place shows. */
#define PATTERN_PERIOD 4093

static inline unsigned char pattern_byte(size_t index, size_t seed)
{
    return (unsigned char)((index * 2654435761U >> 11) + seed * 37 + 1);
}

static inline void fill(void *buffer, size_t bytes, size_t seed)
{
    unsigned char *at = (unsigned char *)buffer;
    for (size_t i = 0; i < bytes && i < PATTERN_PERIOD; i++)
        at[i] = pattern_byte(i, seed);
    for (size_t done = PATTERN_PERIOD; done < bytes; done *= 2)
        memcpy(at + done, at, done < bytes - done ? done : bytes - done);
}

static inline bool is_filled(const void *buffer, size_t bytes, size_t seed)
{
    const unsigned char *at = (const unsigned char *)buffer;
    for (size_t i = 0; i < bytes && i < PATTERN_PERIOD; i++)
        if (at[i] != pattern_byte(i, seed))
            return false;
    return bytes <= PATTERN_PERIOD || memcmp(at, at + PATTERN_PERIOD, bytes - PATTERN_PERIOD) == 0;
}

static inline bool is_zero(const void *buffer, size_t bytes)
{
    const unsigned char *at = (const unsigned char *)buffer;
    return bytes == 0 || (at[0] == 0 && memcmp(at, at + 1, bytes - 1) == 0);
}
