/* Locks, and the notices between active targets and their origins, as atomic operations on control
 * words. The rank that holds the words takes no part.
 *
 * The lock is Mellor-Crummey and Scott's fair one. `tickets` counts those who have asked, and
 * `releases` those who have finished, with writers in the low half and readers in the high. A
 * writer waits for all who asked before it, and a reader only for the writers. */
#include "core/window/parts.h"

#include "base/clock.h"
#include "core/engine.h"

/* A rank that waits for a lock on another host asks again at once, and after a while less often. */
static const uint64_t eager_polling_ns = 200 * MICROSECOND_NS;
static const uint64_t longest_pause_ns = MILLISECOND_NS;

enum {
    PAUSE_DIVISOR = 8,
    POSTS_PER_WORD = 64,
};

#define CONTROL(field) offsetof(struct window_control, field)

static void operate(struct window *window, int index, size_t offset, enum atomic_kind kind,
                    uint64_t operand, uint64_t *result, enum rma_return when)
{
    struct window_member *member = &window->members[index];
    struct remote control = {member->card.rank, (char *)member->control,
                             member->card.control_address};
    rma_atomic(window->context, remote_offset(control, (ptrdiff_t)offset),
               (struct atomic){kind, sizeof operand, operand, 0}, result, when);
    if (UNLIKELY(profile.is_on) && !member->control && when == RMA_LATER)
        profile_excuse_access();
}

static void notify(struct window *window, int member, size_t offset, enum atomic_kind kind,
                   uint64_t operand)
{
    operate(window, member, offset, kind, operand, NULL, RMA_LATER);
    if (window->members[member].control)
        wait_wake_neighbour(window->members[member].card.rank);
    else
        progress_flush();
}

static uint64_t weight_of(bool exclusive)
{
    return exclusive ? 1 : UINT64_C(1) << 32;
}

static bool is_granted(uint64_t ticket, uint64_t releases, bool exclusive)
{
    return exclusive ? releases == ticket : (uint32_t)releases == (uint32_t)ticket;
}

static void pause_for_lock(uint64_t waited_ns)
{
    struct timespec pause = clock_timespec(MIN(waited_ns / PAUSE_DIVISOR, longest_pause_ns));
    if (UNLIKELY(profile.is_on))
        profile_enter();
    nanosleep(&pause, NULL);
    if (UNLIKELY(profile.is_on))
        profile_leave(false);
}

struct wanted_lock {
    const struct window *window;
    int member;
    bool exclusive;
};

static void explain_lock(const void *subject)
{
    const struct wanted_lock *wanted = subject;
    hang_say("%s lock on ", wanted->exclusive ? "an exclusive" : "a shared");
    hang_say_rank(wanted->window->members[wanted->member].card.rank);
    hang_say(" in ");
    hang_say_window(wanted->window);
}

static void poll_for_lock(struct window *window, int member, bool exclusive, uint64_t ticket)
{
    struct wanted_lock wanted = {window, member, exclusive};
    struct hang_note note;
    hang_leave_note(&note, NULL, explain_lock, &wanted);
    uint64_t releases;
    do {
        uint64_t waited_ns = clock_now_ns() - note.began_ns;
        if (waited_ns > eager_polling_ns)
            pause_for_lock(waited_ns);
        HANG_ANSWER(note.began_ns, explain_lock(&wanted));
        operate(window, member, CONTROL(releases), ATOMIC_LOAD, 0, &releases, RMA_REUSABLE);
    } while (!is_granted(ticket, releases, exclusive));
    hang_withdraw_note(&note);
}

static void lock_remote(struct window *window, int member, bool exclusive)
{
    /* Both questions share a round trip. They are answered in order, but an answer may be lost. */
    uint64_t ticket = 0;
    uint64_t releases = 0;
    operate(window, member, CONTROL(tickets), ATOMIC_ADD, weight_of(exclusive), &ticket, RMA_LATER);
    operate(window, member, CONTROL(releases), ATOMIC_LOAD, 0, &releases, RMA_LATER);
    struct rma_mark asked = {.small = rma_mark(window->context).small};
    WAIT_UNTIL(rma_has_reached(window->context, asked, window->members[member].card.rank), NULL, 0);
    if (!is_granted(ticket, releases, exclusive))
        poll_for_lock(window, member, exclusive, ticket);
}

void window_lock(struct window *window, int member, bool exclusive)
{
    struct window_control *control = window->members[member].control;
    if (!control) {
        lock_remote(window, member, exclusive);
        return;
    }
    uint64_t ticket = atomic_fetch_add(&control->tickets, weight_of(exclusive));
    WAIT_FOR(is_granted(ticket, control->releases, exclusive), &control->releases,
             sizeof control->releases,
             explain_lock(&(struct wanted_lock){window, member, exclusive}));
}

void window_unlock(struct window *window, int member, bool exclusive)
{
    struct window_control *control = window->members[member].control;
    if (!control) {
        notify(window, member, CONTROL(releases), ATOMIC_ADD, weight_of(exclusive));
        return;
    }
    uint64_t releases = atomic_fetch_add(&control->releases, weight_of(exclusive));
    releases += weight_of(exclusive);
    uint64_t tickets = control->tickets;
    if (exclusive ? tickets != releases : (uint32_t)tickets != (uint32_t)releases)
        for (int i = 0; i < engine.neighbour_count; i++)
            wait_wake_neighbour(engine.neighbours[i]);
}

static uint64_t post_bit(int member)
{
    return UINT64_C(1) << (unsigned)member % POSTS_PER_WORD;
}

/* A bit is enough, since a target cannot post again before its origin has completed. */
void window_post(struct window *window, int origin)
{
    size_t offset = CONTROL(posts) + (size_t)window->me / POSTS_PER_WORD * sizeof(uint64_t);
    notify(window, origin, offset, ATOMIC_OR, post_bit(window->me));
}

bool window_has_post(struct window *window, int target)
{
    return window->members[window->me].control->posts[target / POSTS_PER_WORD] & post_bit(target);
}

void window_complete(struct window *window, int target, bool consumes_post)
{
    if (consumes_post)
        window->members[window->me].control->posts[target / POSTS_PER_WORD] &= ~post_bit(target);
    notify(window, target, CONTROL(completions), ATOMIC_ADD, 1);
}

int window_completions(const struct window *window)
{
    return (int)window->members[window->me].control->completions;
}

bool window_collect_completions(struct window *window, int count)
{
    struct window_control *control = window->members[window->me].control;
    if (control->completions < (uint64_t)count)
        return false;
    control->completions -= (uint64_t)count;
    return true;
}
