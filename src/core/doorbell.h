/* How a rank gets the attention of a neighbour's threads, or of its own: flags in shared memory
 * that say whether ringing is needed, and event descriptors to ring. */
#pragma once

#include "base/compiler.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum bell {
    BELL_WAITER, /* Wakes the thread that sleeps at the head of the waiters. */
    BELL_THREAD, /* Wakes the progress thread. */
    BELLS,
};

enum {
    ATTENTION_GIVEN = 1,   /* A thread of the program is making progress. */
    ATTENTION_KNOCKED = 2, /* A neighbour relied on that, so the thread must look once more. */
};

enum exit_stage {
    EXIT_NONE,
    EXIT_ASKED,
    EXIT_OBEYED
};

struct doorbell {
    /* Seldom written, so that neighbours read them from their own caches. */
    alignas(2 * CACHE_LINE_BYTES) _Atomic uint32_t asleep; /* Whoever rings clears it. */
    _Atomic uint32_t background;                           /* See progress_background_begin. */
    _Atomic uint32_t exit_stage;                           /* An enum exit_stage. */
    _Atomic int exit_status;

    /* Written by each longer wait. */
    alignas(2 * CACHE_LINE_BYTES) _Atomic uint32_t attention;
};

struct doorbells {
    struct doorbell *mine;
    struct doorbell *all;      /* By neighbour index. */
    int (*descriptors)[BELLS]; /* By neighbour index. */
    int my_index;
};

extern INTERNAL struct doorbells doorbells;

/* Collective among neighbours. */
void doorbells_open(const char *call);

void doorbell_ring(int neighbour_index, enum bell bell);

/* Rings BELL_WAITER if that rank sleeps, and returns whether it did. The caller's change to
 * memory, then a full fence, come first; they pair with announce_sleep in wait.c. */
bool doorbell_wake_sleeper(int neighbour_index);

/* Whether a message that is not prompt may need progress_notify_neighbour. */
ALWAYS_INLINE bool doorbell_may_need_ringing(const struct doorbell *doorbell)
{
    return atomic_load(&doorbell->asleep) |
           atomic_load_explicit(&doorbell->background, memory_order_relaxed) |
           atomic_load_explicit(&doorbells.mine->background, memory_order_relaxed);
}

/* Resets one of this rank's own bells. */
void doorbell_silence(enum bell bell);
