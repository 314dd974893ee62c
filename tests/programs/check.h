/* What the test programs share: this PE's place in a ring, a check, and recognizable bytes. */
#pragma once

#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIB ((size_t)1 << 20)

static int me, pes, left, right;

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __func__, #condition))

__attribute__((noreturn)) static inline void fail(const char *file, int line, const char *function,
                                                  const char *text)
{
    fprintf(stderr, "%s:%d: in %s, on PE %d of %d: %s is false\n", file, line, function, me, pes,
            text);
    exit(EXIT_FAILURE);
}

static inline void start(void)
{
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();
    left = (me + pes - 1) % pes;
    right = (me + 1) % pes;
}

static inline int finish(void)
{
    shmem_finalize();
    return EXIT_SUCCESS;
}

static inline void *symmetric_zeros(size_t count, size_t size)
{
    void *block = shmem_calloc(count, size);
    CHECK(block);
    return block;
}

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
