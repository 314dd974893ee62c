/* The progress thread, and the handing of the sockets between it and a waiting thread.
 *
 * The thread sleeps in epoll. While a thread of the program attends, the sockets are taken out of
 * that set, so a packet wakes nobody. They go back when the wait ends; but a program that has been
 * calling in without a break keeps them, and the next tick takes them back if it has stopped. */
#include "core/attention.h"

#include "base/clock.h"
#include "base/thread.h"
#include "core/doorbell.h"
#include "core/ending.h"
#include "core/engine.h"
#include "core/fabric.h"
#include "core/liveness.h"
#include "core/network.h"
#include "core/offload.h"
#include "core/outbox.h"
#include "core/progress.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

static const uint64_t tick_ns = MILLISECOND_NS;
static const uint64_t shortest_timer_ns = 50 * MICROSECOND_NS;
static const uint64_t short_absence_ns = 100 * MICROSECOND_NS;
static const uint64_t neglect_ns = 10 * MILLISECOND_NS;

enum {
    SHORT_ABSENCES_TO_KEEP_SOCKETS = 8,
    ROUNDS_BEFORE_LOOKING_UP = 64,
};

enum source {
    SOURCE_BELL,
    SOURCE_TIMER,
    SOURCE_LAUNCHER,
    SOURCE_RANK_HERE,
    SOURCE_SOCKET,
    SOURCE_GUARD,
    SOURCES
};

static struct {
    int events; /* The thread's epoll set. */
    int timer;
    _Atomic bool ticking; /* The timer is set for at most a tick from when it was set. */

    pthread_mutex_t sockets_lock;
    _Atomic bool has_sockets; /* They are in the thread's set. Written under sockets_lock. */
    bool are_forgotten;       /* Not even listed there. Under the same lock. */

    /* The attending thread writes these. */
    _Atomic uint64_t left_ns;
    _Atomic unsigned short_absences; /* In a row. */
} state = {.sockets_lock = PTHREAD_MUTEX_INITIALIZER};

static void watch(int operation, int descriptor, uint32_t events, enum source source)
{
    struct epoll_event event = {.events = events, .data.u32 = source};
    if (epoll_ctl(state.events, operation, descriptor, &event) != 0)
        fatal(NULL, "cannot watch descriptor %d: %s", descriptor, strerror(errno));
}

static void watch_sockets(int operation, bool watched)
{
    for (int i = 0; i < network.waker_count; i++)
        watch(operation, network.wakers[i], watched ? EPOLLIN : 0, SOURCE_SOCKET);
    offload_set_polling(!watched);
    state.are_forgotten = operation == EPOLL_CTL_DEL;
    atomic_store(&state.has_sockets, watched);
    if (watched && fabric.is_up && !fabric_arm())
        doorbell_ring(doorbells.my_index, BELL_THREAD);
}

static bool is_attended(void)
{
    return atomic_load(&doorbells.mine->attention) & ATTENTION_GIVEN;
}

/* Gives the sockets to the thread exactly if nobody attends. It looks again after a change, which
 * a thread that began to attend meanwhile has not seen. */
static void settle_sockets(void)
{
    pthread_mutex_lock(&state.sockets_lock);
    for (bool wanted; (wanted = !is_attended()) != atomic_load(&state.has_sockets);)
        watch_sockets(state.are_forgotten ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, wanted);
    pthread_mutex_unlock(&state.sockets_lock);
}

/* A fabric's descriptor is a nest of epoll sets, and each packet pays for every set that lists it,
 * watched or not. Listing it again is dear too, so this is for a program that keeps the sockets. */
static void forget_sockets(void)
{
    pthread_mutex_lock(&state.sockets_lock);
    if (!state.are_forgotten && !atomic_load(&state.has_sockets))
        watch_sockets(EPOLL_CTL_DEL, false);
    pthread_mutex_unlock(&state.sockets_lock);
}

static void set_timer(uint64_t delay_ns)
{
    timerfd_settime(state.timer, 0, &(struct itimerspec){.it_value = clock_timespec(delay_ns)},
                    NULL);
}

void attention_expect_tick(void)
{
    if (UNLIKELY(!atomic_load_explicit(&state.ticking, memory_order_relaxed)) &&
        !atomic_exchange(&state.ticking, true))
        set_timer(tick_ns);
}

/* With background work, what the reflex queues must wake the thread too. */
static bool has_background_work(void)
{
    return atomic_load_explicit(&doorbells.mine->background, memory_order_relaxed) > 0;
}

static bool program_keeps_sockets(void)
{
    return atomic_load_explicit(&state.short_absences, memory_order_relaxed) ==
               SHORT_ABSENCES_TO_KEEP_SOCKETS &&
           !atomic_load(&state.has_sockets);
}

bool attention_is_free_to_take(void)
{
    return !atomic_load_explicit(&state.has_sockets, memory_order_relaxed);
}

/* Between two of its calls, which a tick is as likely to strike as the calls themselves. */
static bool program_is_about(void)
{
    return program_keeps_sockets() &&
           clock_now_ns() <
               atomic_load_explicit(&state.left_ns, memory_order_relaxed) + short_absence_ns;
}

void attention_hand_over(void)
{
    if (!is_attended() && !program_keeps_sockets()) {
        if (!atomic_load(&state.has_sockets))
            settle_sockets();
        if (has_background_work() && offload_watch_for_thread(true))
            doorbell_ring(doorbells.my_index, BELL_THREAD);
    }
    attention_expect_tick();
}

bool attention_take(uint64_t now_ns)
{
    _Atomic uint32_t *attention = &doorbells.mine->attention;
    if (atomic_load_explicit(attention, memory_order_relaxed) & ATTENTION_GIVEN ||
        atomic_fetch_or(attention, ATTENTION_GIVEN) & ATTENTION_GIVEN)
        return false;
    if (progress.has_network) {
        bool was_short =
            now_ns < atomic_load_explicit(&state.left_ns, memory_order_relaxed) + short_absence_ns;
        unsigned count = atomic_load_explicit(&state.short_absences, memory_order_relaxed);
        atomic_store_explicit(&state.short_absences,
                              was_short ? MIN(count + 1, SHORT_ABSENCES_TO_KEEP_SOCKETS) : 0,
                              memory_order_relaxed);
        offload_watch_for_thread(false);
        network_set_thrift(false);
        if (atomic_load(&state.has_sockets))
            settle_sockets();
    }
    return true;
}

void attention_leave(uint64_t now_ns)
{
    atomic_store_explicit(&state.left_ns, now_ns, memory_order_relaxed);
    if (atomic_exchange(&doorbells.mine->attention, 0) & ATTENTION_KNOCKED)
        progress_round(now_ns, false);
    if (!progress.has_network)
        return;
    if (program_keeps_sockets())
        attention_expect_tick();
    else if (has_background_work() || network_is_streaming())
        attention_hand_over();
    else
        settle_sockets();
}

void attention_stay(uint64_t began_ns, uint64_t now_ns)
{
    if (began_ns < atomic_load_explicit(&state.left_ns, memory_order_relaxed) + short_absence_ns &&
        !this_thread.is_internal)
        atomic_store_explicit(&state.left_ns, now_ns, memory_order_relaxed);
}

static void run_rounds(void)
{
    if (progress.has_network) {
        offload_watch_for_thread(has_background_work() && !is_attended());
        network_set_thrift(!is_attended());
    }
    for (int round = 0; round < ROUNDS_BEFORE_LOOKING_UP; round++)
        if (!progress_round(clock_now_ns(), true))
            return;
    doorbell_ring(doorbells.my_index, BELL_THREAD);
}

static void set_timer_for(uint64_t deadline_ns)
{
    uint64_t now_ns = clock_now_ns();
    set_timer(CLAMP(MAX(deadline_ns, now_ns) - now_ns, shortest_timer_ns, tick_ns));
}

/* An attending thread runs the protocol's timers itself, and restarts the tick if it has to when
 * it leaves; but other threads may leave frames held meanwhile, so the tick goes on for them. */
static void schedule_tick(bool is_fed)
{
    atomic_store(&state.ticking, false);
    settle_sockets();
    uint64_t deadline_ns = network_deadline_ns(true);
    if (deadline_ns == NEVER_NS)
        return;
    atomic_store(&state.ticking, true);
    /* While a stream's answers keep coming, a timer for their absence would only be in the way. */
    if (is_attended() || is_fed)
        set_timer(tick_ns);
    else
        set_timer_for(deadline_ns);
}

/* Setting a timer is dear, so packets alone move it only for the sake of pacing. */
static void hasten_tick(void)
{
    uint64_t resume_ns = atomic_load(&network.lanes[LANE_BULK].wire.resume_ns);
    if (resume_ns == NEVER_NS || is_attended())
        return;
    atomic_store(&state.ticking, true);
    set_timer_for(resume_ns);
}

/* Returns a bit for each source that is ready. */
static unsigned sleep_until(uint64_t deadline_ns)
{
    uint64_t now_ns = clock_now_ns();
    int timeout_ms = -1;
    if (deadline_ns != NEVER_NS)
        timeout_ms = deadline_ns > now_ns ? (int)((deadline_ns - now_ns) / MILLISECOND_NS) + 1 : 0;
    struct epoll_event events[SOURCES + NETWORK_MAX_WAKERS];
    unsigned ready = 0;
    for (int i = epoll_wait(state.events, events, COUNT_OF(events), timeout_ms) - 1; i >= 0; i--)
        ready |= 1U << events[i].data.u32;
    return ready;
}

static void serve(unsigned ready)
{
    if (ready & 1U << SOURCE_BELL) {
        doorbell_silence(BELL_THREAD);
        ending_obey_if_asked();
    }
    if (ready & 1U << SOURCE_LAUNCHER)
        ending_lose_launcher();
    if (ready & 1U << SOURCE_RANK_HERE)
        ending_lose_rank_here();
    if (ready & 1U << SOURCE_GUARD)
        guard_answer_callers(&network.guard);
    bool ticked = ready & 1U << SOURCE_TIMER;
    if (ready == 1U << SOURCE_TIMER && program_is_about() && !outboxes_are_due()) {
        if (fabric.is_up)
            forget_sockets();
        set_timer(tick_ns);
        return;
    }
    if (!is_attended() || ready & 1U << SOURCE_BELL || outboxes_are_due())
        run_rounds();
    static bool is_fed;
    if (ticked)
        schedule_tick(is_fed);
    is_fed = !ticked && ready & 1U << SOURCE_SOCKET && network_is_streaming();
    if (progress.has_network && network_is_streaming()) {
        attention_expect_tick();
        hasten_tick();
    }
}

/* The attending thread may be held up in a signal handler, or by a debugger that stops only it.
 * Its peers would take the silence of a running process for a firewall. */
static void stand_in_if_neglected(void)
{
    if (clock_now_ns() >
        atomic_load_explicit(&network.last_round_ns, memory_order_relaxed) + neglect_ns)
        run_rounds();
}

static void serve_forever(void *unused)
{
    (void)unused;
    thread_ask_for_short_slices();
    for (uint64_t guard_ns = 0;;) {
        unsigned ready = sleep_until(progress.has_network ? guard_ns : NEVER_NS);
        serve(ready);
        if (progress.has_network && clock_now_ns() >= guard_ns) {
            stand_in_if_neglected();
            guard_ns = liveness_check(clock_now_ns());
        }
    }
}

static void watch_network(void)
{
    watch_sockets(EPOLL_CTL_ADD, true);
    watch(EPOLL_CTL_ADD, network.guard.listener, EPOLLIN, SOURCE_GUARD);
}

void attention_add_network(void)
{
    /* A thread that sees the network must not move the sockets before they are in the set. */
    pthread_mutex_lock(&state.sockets_lock);
    progress.has_network = true;
    watch_network();
    pthread_mutex_unlock(&state.sockets_lock);
    settle_sockets();
    doorbell_ring(doorbells.my_index, BELL_THREAD);
}

/* The host's first rank watches the others, and they watch it. */
static void watch_ranks_here(void)
{
    for (int i = 0; i < (job.group.index == 0 ? job.group.count : 1); i++)
        if (job.group.links[i] >= 0)
            watch(EPOLL_CTL_ADD, job.group.links[i], EPOLLRDHUP | EPOLLONESHOT, SOURCE_RANK_HERE);
}

void attention_start(const char *call)
{
    doorbells_open(call);
    state.events = epoll_create1(EPOLL_CLOEXEC);
    state.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (state.events < 0 || state.timer < 0)
        fatal(call, "cannot create the progress thread's descriptors: %s", strerror(errno));
    watch(EPOLL_CTL_ADD, doorbells.descriptors[doorbells.my_index][BELL_THREAD], EPOLLIN,
          SOURCE_BELL);
    watch(EPOLL_CTL_ADD, state.timer, EPOLLIN | EPOLLET, SOURCE_TIMER);
    if (job.launcher.fd >= 0)
        watch(EPOLL_CTL_ADD, job.launcher.fd, EPOLLRDHUP | EPOLLONESHOT, SOURCE_LAUNCHER);
    if (job.launcher.is_slurms)
        watch_ranks_here();
    if (progress.has_network)
        watch_network();
    if (fabric.is_up)
        attention_expect_tick(); /* Some providers can only be polled. */
    pthread_detach(thread_start(call, "sinew-progress", serve_forever, NULL));
}
