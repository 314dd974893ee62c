/* Decides whether a batch leaves or is held for more. It is held once a run of operations is under
 * way; or from the start of a short run, such as a halo's faces, if the program keeps making runs
 * of just that length. */
#include "wire/channel.h"

enum {
    SHORTEST_RUN = 4,
    SHORTEST_EXPECTED_RUN = 2, /* After a long run, another is likely. */
    LONG_RUN = 16,
    LONGEST_RUN = 1024,
    BATCHES_HELD_AT_MOST = 16, /* Enough to leave as one datagram. */
    REPEATS_OF_A_HABIT = 8,
    MOST_HABIT_DOUBT = 16,
};

/* Operations this close are a run for certain. Up to the second gap they are one unless the peer
 * has sent something in between, which may be the answer that the program was spinning for. */
static const uint64_t certain_gap_ns = 250;
static const uint64_t likely_gap_ns = 4 * MICROSECOND_NS;
static const uint64_t longest_hold_ns = 500 * MICROSECOND_NS;

static bool continues_run(const struct wire *wire, const struct channel *channel,
                          const struct ledger *ledger, uint64_t now_ns)
{
    uint64_t gap_ns = now_ns - ledger->last_operation_ns;
    if (gap_ns < certain_gap_ns)
        return true;
    return gap_ns < likely_gap_ns && (ledger->is_unanswered || !list_is_empty(&wire->held) ||
                                      channel_heard_next(wire, channel) == channel->heard_next);
}

static bool hold(struct wire *wire, struct channel *channel, uint64_t now_ns)
{
    if (UNLIKELY(!channel_is_held(channel))) {
        list_append(&wire->held, &channel->held_link);
        atomic_store_explicit(&wire->is_holding, true, memory_order_relaxed);
        channel->hold_until_ns = now_ns + longest_hold_ns;
        channel_set_timer(wire, channel, channel->hold_until_ns);
    }
    if (UNLIKELY(channel->has_long_message) ? !channel_has_burst(channel)
                                            : channel->queued_batches <= BATCHES_HELD_AT_MOST)
        return false;
    wire->run_to_hold = 0;
    channel->hold_until_ns = now_ns + longest_hold_ns;
    channel_make_ready(wire, channel);
    return true;
}

static void begin_run(struct ledger *ledger)
{
    bool repeats = ledger->run_length == ledger->last_run_length;
    ledger->repeats = repeats ? ledger->repeats + (ledger->repeats < UINT32_MAX) : 0;
    ledger->last_run_length = ledger->run_length;
    ledger->run_length = 0;
}

static bool has_habit(const struct wire *wire, const struct ledger *ledger)
{
    return ledger->last_run_length > 1 && ledger->last_run_length < LONG_RUN &&
           ledger->repeats >= (uint32_t)REPEATS_OF_A_HABIT << wire->habit_doubt;
}

static void release_all(struct wire *wire)
{
    LIST_EACH (struct channel, channel, &wire->held, held_link)
        channel_release_hold(wire, channel);
}

/* Counts an operation into its run, and returns whether more are expected. */
static bool expects_more(struct wire *wire, const struct channel *channel, struct ledger *ledger,
                         uint64_t now_ns)
{
    if (!continues_run(wire, channel, ledger, now_ns))
        begin_run(ledger);
    ledger->run_length = MIN(ledger->run_length + 1, LONGEST_RUN);
    ledger->last_operation_ns = now_ns;
    wire->holds_by_habit = has_habit(wire, ledger) && ledger->run_length <= ledger->last_run_length;
    if (wire->holds_by_habit) {
        if (ledger->run_length == ledger->last_run_length)
            release_all(wire);
        return ledger->run_length < ledger->last_run_length;
    }
    uint32_t shortest = ledger->last_run_length >= LONG_RUN ? SHORTEST_EXPECTED_RUN : SHORTEST_RUN;
    return ledger->run_length >= CLAMP(wire->run_to_hold, shortest, LONGEST_RUN);
}

bool wire_commit(struct wire *wire, struct ledger *may_hold, uint32_t peer, uint64_t now_ns)
{
    struct channel *channel = channel_of(wire, peer);
    if (may_hold && wire->config.lane == LANE_URGENT &&
        expects_more(wire, channel, may_hold, now_ns))
        return hold(wire, channel, now_ns);
    channel_release_hold(wire, channel);
    return true;
}

void wire_flush(struct wire *wire)
{
    release_all(wire);
    wire->run_to_hold /= 2;
}

/* A program that leaves its batches to the timer may be spinning on their effects, so it takes a
 * longer run, or a longer habit, to hold the next one. */
void channel_end_hold_late(struct wire *wire, struct channel *channel)
{
    if (wire->holds_by_habit)
        wire->habit_doubt = MIN(wire->habit_doubt + 2, MOST_HABIT_DOUBT);
    wire->holds_by_habit = false;
    wire->run_to_hold = CLAMP(2 * wire->run_to_hold, 2 * SHORTEST_RUN, LONGEST_RUN);
    channel_release_hold(wire, channel);
}
