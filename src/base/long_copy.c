/* The two ways to copy, and the choice between them. */
#include "base/long_copy.h"

#include "base/clock.h"

#include <stdatomic.h>
#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#define UNTIMED_BYTES (256 * KIB)

/* Streaming reaches a reader at about 10 GB/s, after the latency of memory. */
static const struct trial_terms plain_terms = {
    .fixed_ns = 480, .ns_per_kib = 80, .patience = 1, .avoided_bytes = 32 * MIB};

#ifdef __x86_64__
static void stream(char *to, const char *from, size_t bytes)
{
    size_t first = MIN(-(uintptr_t)to % CACHE_LINE_BYTES, bytes);
    size_t end = bytes - (bytes - first) % CACHE_LINE_BYTES;
    for (size_t line = first; line < end; line += CACHE_LINE_BYTES)
#pragma GCC unroll 4
        for (size_t part = 0; part < CACHE_LINE_BYTES; part += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + line + part),
                             _mm_loadu_si128((const __m128i *)(from + line + part)));
    memcpy(to + end, from + end, bytes - end);
    memcpy(to, from, first);
}

/* A release store does not wait for streaming ones. */
static void end_streaming(void)
{
    _mm_sfence();
}
#else
/* Arm's cores turn to streaming by themselves when whole lines are written. */
static void stream(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static void end_streaming(void)
{
}
#endif

void long_copy_parts(struct long_copier *copier, const struct long_copy_part *parts, size_t count,
                     size_t bytes)
{
    if (trial_avoids(&copier->trial, bytes)) {
        for (size_t i = 0; i < count; i++)
            stream(parts[i].to, parts[i].from, parts[i].bytes);
        end_streaming();
        return;
    }
    uint64_t began_ns = clock_now_ns();
    for (size_t i = 0; i < count; i++)
        memcpy(parts[i].to, parts[i].from, parts[i].bytes);
    atomic_thread_fence(memory_order_seq_cst); /* Waits for the stores to get their lines. */
    if (trial_learn(&copier->trial, &plain_terms, bytes, clock_now_ns() - began_ns))
        copier->untimed_bytes = UNTIMED_BYTES;
}
