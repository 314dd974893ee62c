/* Progress: moving whatever can move. A thread that waits does it; while none does, the progress
 * thread does, woken by packets, by neighbours and by a lazy tick. */
#pragma once

#include "base/thread.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct progress {
    _Atomic bool has_network; /* Some peer is not a neighbour. Once set, it stays. */
};

extern INTERNAL struct progress progress;

/* Adds work to every round of progress. Any thread may add a hook, and any may run it, several at
 * once, holding no lock; it must not wait. It returns whether it did anything, and sleeping waiters
 * are then woken to check their conditions. */
void progress_add_hook(bool (*hook)(void));

/* For a rank that is ending, perhaps from inside a hook. */
void progress_drop_hooks(void);

/* Between these two the caller has what a page fault in distributed shared memory needs. The
 * program's code may fault, so the caller must not run it, or wait for a thread that does. */
void progress_begin_paging(void);
void progress_end_paging(void);

/* For a hook that may do either. If it is true the hook must return, and will run again later. */
bool progress_must_defer(void);

/* One round of the network and the hooks; `now_ns` is needed only with a network. Returns whether
 * anything moved. */
bool progress_round(uint64_t now_ns, bool thorough);

/* One round, for calls that test without waiting. Sends whatever is held back for batching.
 * Returns whether anything moved. */
bool progress_poll(void);

/* Sends whatever is held back for batching. */
void progress_flush(void);

/* While more begins than ends have been called, each arriving message wakes the progress thread if
 * no thread is waiting. Otherwise one that is not prompt may lie until the program calls in. */
void progress_background_begin(void);
void progress_background_end(void);

/* Call after giving a neighbour a message. Wakes a thread that sleeps in a wait there; and unless
 * one waits, its progress thread, if `prompt` or if it has background work. */
void progress_notify_neighbour(int rank, bool prompt);
