/* The sender's timers. None resends a frame: when one runs out it sends a poll, and the answer says
 * what is lost. A needless poll costs one tiny packet, so the timers can be short. */
#include "wire/channel.h"

enum {
    TIMEOUTS_BEFORE_REROUTING = 4,
    MOST_DOUBLINGS = 16,
    HOST_BYTES_PER_NS = 4,
};

static const uint64_t least_timeout_ns[LANES] = {20 * MICROSECOND_NS, 100 * MICROSECOND_NS};
static const uint64_t least_reliable_timeout_ns = 500 * MICROSECOND_NS;
static const uint64_t longest_backoff_ns = 100 * MILLISECOND_NS;
static const uint64_t reroute_after_ns = 30 * MILLISECOND_NS;

/* Keeps the time spent looking through timers a small part of all time. */
static const uint64_t scan_pause_per_channel_ns = 200;

static uint64_t rtt_of(const struct channel *channel, const struct flow *flow)
{
    return channel->paths[flow->path].congestion.rtt_ns;
}

void flow_restart_timer(struct wire *wire, struct channel *channel, struct flow *flow,
                        uint64_t now_ns)
{
    uint64_t least_ns =
        wire->config.is_reliable ? least_reliable_timeout_ns : least_timeout_ns[wire->config.lane];
    uint64_t timeout_ns = MAX(2 * rtt_of(channel, flow), least_ns);
    if (wire->config.lane == LANE_URGENT) /* Its round trips are timed on short frames. */
        timeout_ns += channel->paths[flow->path].congestion.in_flight_bytes / HOST_BYTES_PER_NS;
    uint64_t backed_off_ns = timeout_ns << MIN(flow->timeouts, MOST_DOUBLINGS);
    /* With another path to turn to, backing off must not put that off. */
    uint64_t longest_ns = channel->path_count > 1 ? reroute_after_ns / 4 : longest_backoff_ns;
    flow->deadline_ns =
        now_ns + MIN(backed_off_ns, MAX(longest_ns, MIN(timeout_ns, longest_backoff_ns)));
    channel_set_timer(wire, channel, flow->deadline_ns);
}

static void time_out(struct wire *wire, struct channel *channel, struct flow *flow, uint64_t now_ns)
{
    flow->timeouts++;
    flow->wants_poll = true;
    channel_make_ready(wire, channel);
    if (flow->timeouts >= TIMEOUTS_BEFORE_REROUTING) {
        if (now_ns - flow->heard_ns >= wire->config.silence_ns)
            wire->config.events.trouble(wire->config.events.owner, channel->peer, WIRE_SILENT);
        uint64_t silence_ns = now_ns - MAX(flow->heard_ns, flow->rerouted_ns);
        if (channel->path_count > 1 && silence_ns >= reroute_after_ns + 4 * rtt_of(channel, flow)) {
            paths_on_silence(wire, channel, flow->path, now_ns);
            flow->rerouted_ns = now_ns;
            flow->timeouts = 0;
        }
    }
    flow_restart_timer(wire, channel, flow, now_ns);
}

/* Returns the channel's next deadline. */
static uint64_t run_channel_timers(struct wire *wire, struct channel *channel, uint64_t now_ns)
{
    if (wire->config.lane == LANE_URGENT)
        acknowledge_carried(wire, channel, now_ns);
    if (channel_is_held(channel) && channel->hold_until_ns <= now_ns)
        channel_end_hold_late(wire, channel);
    if (channel->resume_ns <= now_ns) {
        channel->resume_ns = NEVER_NS;
        channel_make_ready(wire, channel);
    }
    uint64_t deadline_ns = channel_is_held(channel) ? channel->hold_until_ns : NEVER_NS;
    for (struct flow *flow = channel->flows; flow < channel->flows + wire->flow_count; flow++) {
        if (flow->deadline_ns <= now_ns)
            time_out(wire, channel, flow, now_ns);
        deadline_ns = MIN(deadline_ns, flow->deadline_ns);
    }
    if (channel->probe_ns <= now_ns)
        paths_run_timer(wire, channel, now_ns);
    return MIN(deadline_ns, MIN(channel->resume_ns, channel->probe_ns));
}

void wire_run_timers(struct wire *wire, uint64_t now_ns)
{
    if (now_ns < atomic_load_explicit(&wire->deadline_ns, memory_order_relaxed))
        return;
    uint64_t earliest_ns = NEVER_NS;
    uint64_t resume_ns = NEVER_NS;
    uint64_t pause_ns = 0;
    LIST_EACH (struct channel, channel, &wire->timed, timed_link) {
        const struct wire_guest *guest = wire_guest_of(wire, channel->peer);
        if (guest && guest->has_left) {
            channel_abandon(wire, channel);
            continue;
        }
        uint64_t deadline_ns = run_channel_timers(wire, channel, now_ns);
        if (deadline_ns == NEVER_NS)
            list_remove(&channel->timed_link);
        earliest_ns = MIN(earliest_ns, deadline_ns);
        resume_ns = MIN(resume_ns, channel->resume_ns);
        pause_ns += scan_pause_per_channel_ns;
    }
    atomic_store_explicit(&wire->resume_ns, resume_ns, memory_order_relaxed);
    atomic_store_explicit(&wire->deadline_ns, MAX(earliest_ns, now_ns + pause_ns),
                          memory_order_relaxed);
}
