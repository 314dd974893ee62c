/* The two ways to copy, and the choice between them. */
#include "shm/long_copy.h"

#include "base/clock.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#define UNTIMED_BYTES (256 * KIB)

/* Streaming reaches a reader at about 10 GB/s, after the latency of memory. */
static const struct trial_terms plain_terms = {
    .fixed_ns = 300, .ns_per_kib = 80, .patience = 1, .avoided_bytes = 32 * MIB};

#ifdef __x86_64__
static void stream(char *to, const char *from, size_t bytes)
{
    size_t first = -(uintptr_t)to % CACHE_LINE_BYTES;
    size_t end = bytes - (bytes - first) % CACHE_LINE_BYTES;
    for (size_t line = first; line < end; line += CACHE_LINE_BYTES)
#pragma GCC unroll 4
        for (size_t part = 0; part < CACHE_LINE_BYTES; part += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + line + part),
                             _mm_loadu_si128((const __m128i *)(from + line + part)));
    memcpy(to + end, from + end, bytes - end);
    memcpy(to, from, first);
    _mm_sfence(); /* A release store does not wait for streaming ones. */
}
#else
/* Arm's cores turn to streaming by themselves when whole lines are written. */
static void stream(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}
#endif

void long_copy(struct long_copier *copier, char *to, const char *from, size_t bytes)
{
    if (trial_avoids(&copier->trial, bytes)) {
        stream(to, from, bytes);
        return;
    }
    uint64_t began_ns = clock_now_ns();
    memcpy(to, from, bytes);
    if (trial_learn(&copier->trial, &plain_terms, bytes, clock_now_ns() - began_ns))
        copier->untimed_bytes = UNTIMED_BYTES;
}
