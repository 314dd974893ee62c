/* Waiting for a condition: spin while making progress, then sleep until something arrives. */
#pragma once

#include "core/hang.h"
#include "core/hang/traffic.h"
#include "core/profile.h"
#include "core/progress.h"

#include <stddef.h>
#include <stdint.h>

/* The state of one wait. Only wait.c and WAIT_FOR read it. */
struct waiter {
    const void *watched;
    size_t watched_bytes;
    uint32_t rounds;
    uint32_t stage;
    uint32_t events_seen;
    bool attends;
    bool is_profiled;
    uint64_t began_ns;
    uint64_t moved_ns;
    uint64_t now_ns;
};

/* Lets a little time pass. The caller checks its condition after each call. */
void wait_pause(struct waiter *waiter);
void wait_end(struct waiter *waiter);

/* Returns once `condition` holds. It may depend on completions, on messages, and on the symmetric
 * range of `bytes` at `memory` (NULL and 0 for none). It is not evaluated again once true. The
 * explanation is for a hang's report: see HANG_ANSWER. */
#define WAIT_FOR(condition, memory, bytes, explanation)                                            \
    do {                                                                                           \
        if (progress.has_network)                                                                  \
            progress_flush();                                                                      \
        if (!(condition)) {                                                                        \
            struct waiter waiter_ = {.watched = (const void *)(memory), .watched_bytes = (bytes)}; \
            for (wait_pause(&waiter_); !(condition); wait_pause(&waiter_))                         \
                HANG_ANSWER(waiter_.began_ns, explanation);                                        \
            wait_end(&waiter_);                                                                    \
        }                                                                                          \
        if ((uint64_t)(bytes) > 0 && UNLIKELY(profile.is_on))                                      \
            profile_notice_memory((const void *)(memory), bytes);                                  \
    } while (0)

/* The same, for a wait that the network's unanswered traffic explains. */
#define WAIT_UNTIL(condition, memory, bytes) WAIT_FOR(condition, memory, bytes, hang_say_network())

/* Names a function that a thread of the program calls now and then, once its wait has been long.
 * It is called between two looks at the condition, and must not wait. */
void wait_set_review(void (*review)(void));

/* For a call that tested a condition in vain, and that its caller may be repeating in a loop:
 * makes progress, and gives up the CPU if ranks outnumber CPUs. Returns whether anything moved. */
bool wait_tested_in_vain(void);

/* The same, with an explanation of what the program's loop waits for. */
#define WAIT_TESTED_FOR(explanation) (HANG_ANSWER(HANG_POLLING, explanation), wait_tested_in_vain())

/* Call after an atomic operation on a word that a neighbour may be asleep waiting for. Without it
 * that sleep ends by its timer, up to a millisecond later. */
void wait_wake_neighbour(int rank);

/* Call after making true, outside a progress hook, what another thread here may be waiting for. */
void wait_wake_threads(void);
