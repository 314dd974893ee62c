/* Rounds of progress, and the requests that bring them about. */
#include "core/progress.h"

#include "base/clock.h"
#include "base/lock.h"
#include "core/attention.h"
#include "core/doorbell.h"
#include "core/ending.h"
#include "core/engine.h"
#include "core/network.h"
#include "core/wait.h"

enum {
    MAX_HOOKS = 8
};

static const uint64_t knocking_ns = 1500;

struct progress progress;

static bool (*hooks[MAX_HOOKS])(void);
static _Atomic int hook_count;
static struct lock adding_lock; /* Rounds read the hooks without it. */

static THREAD_LOCAL bool is_paging;
static THREAD_LOCAL bool has_deferred;

void progress_add_hook(bool (*hook)(void))
{
    lock_acquire(&adding_lock);
    int count = atomic_load(&hook_count);
    if (count == MAX_HOOKS)
        fatal(NULL, "internal error: too many progress hooks");
    hooks[count] = hook;
    atomic_store(&hook_count, count + 1); /* Pairs with the acquire load in progress_round. */
    lock_release(&adding_lock);
}

void progress_drop_hooks(void)
{
    atomic_store(&hook_count, 0);
}

bool progress_round(uint64_t now_ns, bool thorough)
{
    bool moved = progress.has_network && network_progress(now_ns, thorough);
    if (moved)
        ending_obey_if_asked();

    bool hook_moved = false;
    int count = atomic_load_explicit(&hook_count, memory_order_acquire);
    for (int i = 0; i < count; i++)
        hook_moved |= hooks[i]();
    if (hook_moved)
        progress_flush();

    if (moved || hook_moved)
        wait_wake_threads();
    return moved || hook_moved;
}

void progress_flush(void)
{
    if (progress.has_network)
        network_flush();
}

bool progress_poll(void)
{
    if (!progress.has_network)
        return progress_round(0, false);
    network_flush();
    uint64_t now_ns = clock_now_ns();
    bool attends = attention_take(now_ns);
    bool moved = progress_round(now_ns, false);
    if (attends)
        attention_leave(now_ns);
    return moved;
}

void progress_begin_paging(void)
{
    is_paging = true;
}

/* This thread may have taken the message that would have woken another to run the hook. */
void progress_end_paging(void)
{
    if (has_deferred)
        progress_notify_neighbour(engine.rank, true);
    is_paging = has_deferred = false;
}

bool progress_must_defer(void)
{
    has_deferred = is_paging;
    return is_paging;
}

void progress_background_begin(void)
{
    atomic_fetch_add(&doorbells.mine->background, 1);
    if (progress.has_network)
        attention_hand_over();
}

void progress_background_end(void)
{
    atomic_fetch_sub(&doorbells.mine->background, 1);
}

/* A neighbour that has just begun to wait does not show it yet, and waking its thread would cost
 * both sides more than this. */
static bool attends_shortly(const struct doorbell *doorbell)
{
    if (doorbell == doorbells.mine || engine.oversubscribed)
        return false;
    for (uint64_t end_ns = clock_now_ns() + knocking_ns; clock_now_ns() < end_ns; cpu_relax())
        if (atomic_load_explicit(&doorbell->attention, memory_order_relaxed) != ATTENTION_KNOCKED)
            return true;
    return false;
}

void progress_notify_neighbour(int rank, bool prompt)
{
    int index = engine.neighbour_index[rank];
    struct doorbell *doorbell = &doorbells.all[index];
    /* The fence waits for the message to leave this core. Without it a sleeper may just be missed,
     * but its sleep is timed; a progress thread's is not. Background work is alike on both sides.
     */
    if (prompt || atomic_load_explicit(&doorbells.mine->background, memory_order_relaxed))
        atomic_thread_fence(memory_order_seq_cst);
    doorbell_wake_sleeper(index); /* It may be leaving its wait already. */
    if (!prompt && !atomic_load_explicit(&doorbell->background, memory_order_relaxed))
        return;
    /* Pairs with the exchange in attention_leave. */
    if (!(atomic_fetch_or(&doorbell->attention, ATTENTION_KNOCKED) & ATTENTION_GIVEN) &&
        !(prompt && attends_shortly(doorbell)))
        doorbell_ring(index, BELL_THREAD);
}
