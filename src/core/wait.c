/* The stages of a wait: spin, announce sleep, check once more, sleep. The attending thread sleeps
 * on the sockets and the doorbell; any others sleep on a count of events that it advances. */
#include "core/wait.h"

#include "base/clock.h"
#include "base/lock.h"
#include "core/attention.h"
#include "core/doorbell.h"
#include "core/engine.h"
#include "core/network.h"
#include "core/offload.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>

enum stage {
    STAGE_SPINNING,
    STAGE_ANNOUNCED, /* Wakers can see the intent to sleep; the caller is checking once more. */
    STAGE_DROWSY,    /* Has slept, so the wait is a long one and spins less. */
};

enum {
    /* A wait on neighbours this short touches nothing but its condition and the hooks. */
    BARE_ROUNDS = 128,
    BARE_ROUNDS_THAT_MOVE = 8,
    ROUNDS_PER_CLOCK_READ = 32,
    DROWSY_SPIN_DIVISOR = 5,
    CROWDED_SPIN_DIVISOR = 5,
    /* A plain store by a neighbour wakes nobody, so sleeps are timed: each is this part of the
     * wait so far, which bounds both the added delay and the CPU used. */
    SLEEP_DIVISOR = 8,
};

static const uint64_t longest_sleep_ns = MILLISECOND_NS;
static const uint64_t first_review_ns = 400 * MILLISECOND_NS;
static const uint64_t review_interval_ns = 100 * MILLISECOND_NS;

static struct {
    pthread_mutex_t lock; /* Makes a change of `count` and of the reflex's watch one step. */
    _Atomic int count;
    _Atomic uint32_t events;
} sleepers = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Atomic bool has_other_waiters; /* More than one thread has waited at length. */

static _Atomic(void (*)(void)) reviewer;

static void announce_sleep(struct waiter *waiter)
{
    waiter->stage = STAGE_ANNOUNCED;
    pthread_mutex_lock(&sleepers.lock);
    bool alone = atomic_fetch_add(&sleepers.count, 1) == 0;
    if (progress.has_network)
        offload_watch(alone ? waiter->watched : NULL, alone ? waiter->watched_bytes : SIZE_MAX);
    pthread_mutex_unlock(&sleepers.lock);
    waiter->events_seen = atomic_load(&sleepers.events);
    if (waiter->attends)
        atomic_store(&doorbells.mine->asleep, 1);
    atomic_thread_fence(memory_order_seq_cst);
}

static void retract_sleep(struct waiter *waiter)
{
    waiter->stage = STAGE_DROWSY;
    if (waiter->attends)
        atomic_store(&doorbells.mine->asleep, 0);
    pthread_mutex_lock(&sleepers.lock);
    if (atomic_fetch_sub(&sleepers.count, 1) == 1 && progress.has_network)
        offload_unwatch();
    pthread_mutex_unlock(&sleepers.lock);
}

static void wake_followers(void)
{
    atomic_fetch_add(&sleepers.events, 1);
    futex_wake(&sleepers.events, INT_MAX);
}

/* Returns whether something arrived before the time was up. */
static bool sleep_on_descriptors(uint64_t now_ns, uint64_t duration_ns)
{
    struct pollfd watched[1 + NETWORK_MAX_WAKERS] = {
        {doorbells.descriptors[doorbells.my_index][BELL_WAITER], POLLIN, 0}};
    nfds_t count = 1;
    if (progress.has_network) {
        for (int i = 0; i < network.waker_count; i++)
            watched[count++] = (struct pollfd){network.wakers[i], POLLIN, 0};
        uint64_t deadline_ns = MAX(network_deadline_ns(false), now_ns);
        duration_ns = MIN(duration_ns, deadline_ns - now_ns);
    }
    struct timespec timeout = clock_timespec(duration_ns);
    int ready = ppoll(watched, count, &timeout, NULL);
    if (watched[0].revents) {
        doorbell_silence(BELL_WAITER);
        if (atomic_load(&sleepers.count) > 1)
            wake_followers();
    }
    return ready > 0;
}

void wait_set_review(void (*review)(void))
{
    reviewer = review;
}

COLD static void review_if_due(uint64_t now_ns)
{
    static THREAD_LOCAL uint64_t reviewed_ns;
    void (*review)(void) = reviewer;
    if (!review || this_thread.is_internal || now_ns - reviewed_ns < review_interval_ns)
        return;
    reviewed_ns = now_ns;
    review();
    progress_flush();
}

OUT_OF_LINE void sleep_now(struct waiter *waiter)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns - waiter->began_ns >= first_review_ns)
        review_if_due(now_ns);
    uint64_t duration_ns = MIN((now_ns - waiter->began_ns) / SLEEP_DIVISOR, longest_sleep_ns);
    bool arrived = false;
    if (waiter->attends)
        arrived = sleep_on_descriptors(now_ns, duration_ns);
    else
        futex_wait(&sleepers.events, waiter->events_seen, duration_ns);
    retract_sleep(waiter);
    waiter->now_ns = clock_now_ns();
    if (arrived && progress_round(waiter->now_ns, true))
        waiter->moved_ns = waiter->now_ns;
}

/* Whether spinning may keep another rank or thread from its processor. */
static bool is_crowded(void)
{
    static _Atomic(const void *) first_waiter;
    const void *first = atomic_load_explicit(&first_waiter, memory_order_relaxed);
    if (!first)
        atomic_store_explicit(&first_waiter, &this_thread, memory_order_relaxed);
    else if (first != &this_thread)
        atomic_store_explicit(&has_other_waiters, true, memory_order_relaxed);
    return engine.oversubscribed || atomic_load_explicit(&has_other_waiters, memory_order_relaxed);
}

static void consider_sleep(struct waiter *waiter)
{
    uint64_t spin_ns = engine.settings.spin_ns;
    if (is_crowded())
        spin_ns /= CROWDED_SPIN_DIVISOR;
    if (waiter->stage == STAGE_DROWSY || waiter->now_ns - waiter->began_ns > spin_ns)
        spin_ns /= DROWSY_SPIN_DIVISOR;
    if (waiter->now_ns - waiter->moved_ns < spin_ns)
        return;
    announce_sleep(waiter);
    if (progress_round(waiter->now_ns, true)) {
        retract_sleep(waiter);
        waiter->moved_ns = waiter->now_ns;
    }
}

static bool needs_clock(const struct waiter *waiter)
{
    return progress.has_network || engine.oversubscribed || waiter->stage == STAGE_DROWSY ||
           waiter->rounds % ROUNDS_PER_CLOCK_READ == 0;
}

void wait_pause(struct waiter *waiter)
{
    if (UNLIKELY(profile.is_on) && !waiter->is_profiled) {
        waiter->is_profiled = true;
        profile_enter();
    }
    if (waiter->stage == STAGE_ANNOUNCED) {
        sleep_now(waiter);
        return;
    }
    if (++waiter->rounds < BARE_ROUNDS && !progress.has_network) {
        if (progress_round(0, false))
            waiter->rounds += BARE_ROUNDS / BARE_ROUNDS_THAT_MOVE;
        else if (engine.oversubscribed)
            sched_yield();
        return;
    }
    if (needs_clock(waiter) || waiter->began_ns == 0)
        waiter->now_ns = clock_now_ns();
    if (waiter->began_ns == 0)
        waiter->began_ns = waiter->moved_ns = waiter->now_ns;

    /* The first round may find that the answer has come already. */
    if (!waiter->attends && (waiter->rounds > 1 || attention_is_free_to_take()))
        waiter->attends = attention_take(waiter->now_ns);
    if (progress_round(waiter->now_ns, false)) {
        waiter->moved_ns = waiter->now_ns;
        return;
    }
    if (waiter->rounds > 1)
        consider_sleep(waiter);
    if (waiter->stage == STAGE_ANNOUNCED)
        return;
    if (engine.oversubscribed)
        sched_yield();
    else
        cpu_relax();
}

void wait_end(struct waiter *waiter)
{
    if (waiter->stage == STAGE_ANNOUNCED)
        retract_sleep(waiter);
    if (waiter->attends) {
        attention_leave(waiter->now_ns);
        if (atomic_load(&sleepers.count) > 0)
            wake_followers(); /* One of them attends next. */
    }
    if (UNLIKELY(waiter->is_profiled))
        profile_leave(waiter->watched_bytes > 0);
}

bool wait_tested_in_vain(void)
{
    if (UNLIKELY(profile.is_on))
        profile_enter();
    bool moved = progress_poll();
    if (!moved && engine.oversubscribed)
        sched_yield();
    if (UNLIKELY(profile.is_on))
        profile_leave_in_vain();
    return moved;
}

void wait_wake_neighbour(int rank)
{
    int index = engine.neighbour_index[rank];
    if (index >= 0)
        doorbell_wake_sleeper(index);
}

void wait_wake_threads(void)
{
    /* Pairs with the fence in announce_sleep. A program's only waiter has nobody to wake. */
    if (this_thread.is_internal || atomic_load_explicit(&has_other_waiters, memory_order_relaxed))
        atomic_thread_fence(memory_order_seq_cst);
    if (LIKELY(atomic_load_explicit(&sleepers.count, memory_order_relaxed) == 0))
        return;
    wake_followers();
    doorbell_wake_sleeper(doorbells.my_index);
}
