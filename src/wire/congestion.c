/* Congestion control by delay. Each round trip the window moves towards the size that would leave
 * a short target queue. The target is longer for a smaller window, so senders that see the same
 * queue settle on the same window.
 *
 * A sender that only backs off from delay would be starved by TCP, which fills queues. So senders
 * whose windows are pressed small all pause at the same moments of the wall clock. A queue that
 * remains is someone else's: the target rises to match it, and loss is answered as TCP answers it.
 * They go on pausing, or they would keep each other's targets up after the cause had gone.
 *
 * A queue is measured from the least round trip ever seen, and a sender that starts behind others
 * has never seen the path empty. So all busy senders also dip together, for a few round trips. */
#include "wire/congestion.h"

#include "base/clock.h"
#include "base/compiler.h"

enum {
    UNIT_BYTES = 1500,
    FLOOR_BYTES = UNIT_BYTES / 4, /* Below one frame, pacing spaces single frames out. */
    INITIAL_BYTES = 16 * UNIT_BYTES,
    PRESSED_BYTES = 12 * UNIT_BYTES,
    AMPLE_BYTES = 256 << 10,
    CEILING_BYTES = 16 << 20,
    MAX_QUANTUM_BYTES = 500 << 10,
    BURSTS_PER_WINDOW = 3,
    STARVED_ROUNDS_TO_COMPETE = 3,
    ROUNDS_TO_DRAIN = 1,
    PAUSE_ROUNDS = 3,
    QUIET_PART_OF_PAUSE = 4,
    DIP_ROUNDS = 3,
    EARLY_DIPS = 2,
    FREQUENT_DIPS_PER_PAUSE = 8,
    TRIPS_BETWEEN_FREQUENT_DIPS = 32,
    TRIPS_BETWEEN_DIPS = 128,
    MOST_TRIPS_IN_BUSY_ROUND = 8,
    RATE_MEMORY = 8, /* How many samples a peak takes to fade. */
};

static const uint64_t initial_rtt_ns = 500 * MICROSECOND_NS;
static const uint64_t pacing_slack_ns = 100 * MICROSECOND_NS; /* Timers are no finer. */
static const uint64_t longest_host_delay_ns = 2 * MILLISECOND_NS;
static const uint64_t shortest_sample_ns = MILLISECOND_NS;
static const uint64_t longest_burst_ns = 160 * MICROSECOND_NS;
static const uint64_t longest_thrifty_burst_ns = 240 * MICROSECOND_NS;
static const uint64_t long_path_ns = 2 * MILLISECOND_NS;
static const uint64_t starved_ns_to_compete = 45 * MILLISECOND_NS; /* Spans a frequent dip. */
static const uint64_t pause_period_ns = 300 * MILLISECOND_NS;
static const uint64_t pause_ns = 15 * MILLISECOND_NS;

static const double least_target_ns = 110e3;
static const double small_window_target_ns = 600e3; /* Added, divided by the window in units. */
static const double most_small_window_target_ns = 330e3;
static const double most_long_path_target_ns = 2e6;
static const double gain = 0.5;
static const double most_growth = 0.25;
static const double competing_multiple = 2.25; /* Of the foreign queue, measured at its lows. */
static const double competing_backoff = 0.7;
static const double heavy_loss = 0.25;

void congestion_init(struct congestion *congestion)
{
    *congestion = (struct congestion){.window_bytes = INITIAL_BYTES,
                                      .rtt_ns = initial_rtt_ns,
                                      .round_least_rtt_ns = NEVER_NS,
                                      .is_starting = true};
}

uint32_t congestion_quantum(const struct congestion *congestion, bool is_thrifty)
{
    uint32_t window = congestion->window_bytes;
    bool takes_halves = window >= (is_thrifty ? PRESSED_BYTES : AMPLE_BYTES);
    return MIN(window / (takes_halves ? 2 : BURSTS_PER_WINDOW), MAX_QUANTUM_BYTES);
}

uint32_t congestion_longest_burst(const struct congestion *congestion, bool is_thrifty)
{
    uint64_t burst_ns = is_thrifty ? longest_thrifty_burst_ns : longest_burst_ns;
    uint64_t bytes = congestion->bytes_per_second * burst_ns / SECOND_NS;
    return bytes == 0 ? MAX_QUANTUM_BYTES
                      : (uint32_t)CLAMP(bytes, 4 * UNIT_BYTES, MAX_QUANTUM_BYTES);
}

uint32_t congestion_room(struct congestion *congestion, uint32_t wanted)
{
    uint32_t window = congestion->window_bytes;
    uint32_t room = window - MIN(congestion->in_flight_bytes, window);
    if (room >= wanted && room > 0)
        return room;
    congestion->round_was_limited = true;
    return congestion->in_flight_bytes == 0 ? MAX(room, 1) : 0;
}

uint64_t congestion_resume_ns(const struct congestion *congestion)
{
    return congestion->resume_ns - MIN(congestion->resume_ns, pacing_slack_ns);
}

void congestion_on_sent(struct congestion *congestion, uint32_t bytes, uint64_t now_ns)
{
    /* Somewhat faster than a window per round trip, so that the window is what binds. */
    uint64_t window = congestion->window_bytes;
    uint64_t paced_window = congestion->is_starting ? 2 * window : window + window / 4;
    congestion->resume_ns =
        MAX(congestion->resume_ns, now_ns) + bytes * congestion->rtt_ns / paced_window;
    if (congestion->in_flight_bytes == 0)
        congestion->busy_since_ns = now_ns;
    congestion->in_flight_bytes += bytes;
    if (congestion->in_flight_bytes >= window / 4)
        congestion->round_was_limited = true;
}

void congestion_on_delivered(struct congestion *congestion, uint32_t bytes)
{
    congestion->in_flight_bytes -= bytes;
    congestion->round_delivered_bytes += bytes;
}

void congestion_on_lost(struct congestion *congestion, uint32_t bytes)
{
    congestion->in_flight_bytes -= bytes;
    congestion->round_lost_bytes += bytes;
}

/* A long path's delay is noisier. */
static double long_path_allowance_ns(const struct congestion *congestion)
{
    return MIN((double)congestion->base_rtt_ns / 2, most_long_path_target_ns);
}

/* The queue to aim for among senders like this one. */
static double polite_target_ns(const struct congestion *congestion)
{
    double units = (double)congestion->window_bytes / UNIT_BYTES;
    return least_target_ns + MIN(small_window_target_ns / units, most_small_window_target_ns) +
           long_path_allowance_ns(congestion);
}

static double target_ns_of(const struct congestion *congestion)
{
    if (!congestion->foreign_queue_ns)
        return polite_target_ns(congestion);
    /* Part of the foreign queue may never have been seen to drain. */
    return polite_target_ns(congestion) + long_path_allowance_ns(congestion) +
           competing_multiple * (double)congestion->foreign_queue_ns;
}

/* Where a processor sets the pace no queue forms, and delay alone would let the window, and with
 * it the bursts, grow without end. */
static double largest_useful_window(const struct congestion *congestion)
{
    if (congestion->bytes_per_second == 0)
        return CEILING_BYTES;
    double span_ns =
        (double)(congestion->base_rtt_ns + congestion->host_delay_ns) + target_ns_of(congestion);
    double bytes = 2 * (double)congestion->bytes_per_second * span_ns / SECOND_NS;
    return CLAMP(bytes, INITIAL_BYTES, CEILING_BYTES);
}

/* A program that sends little shows only that the rate is no lower. */
static void sample_rate(struct congestion *congestion)
{
    congestion->sample_bytes += congestion->round_delivered_bytes;
    congestion->sample_ns += congestion->round_busy_ns;
    if (congestion->sample_ns < shortest_sample_ns)
        return;
    uint64_t rate = congestion->sample_bytes * SECOND_NS / congestion->sample_ns;
    uint64_t peak = congestion->bytes_per_second;
    congestion->bytes_per_second =
        MAX(rate, congestion->round_was_limited ? peak - peak / RATE_MEMORY : peak);
    congestion->sample_ns = congestion->sample_bytes = 0;
}

static double next_window(struct congestion *congestion, double queue_ns)
{
    double window = congestion->window_bytes;
    double target_ns = target_ns_of(congestion);
    double lost = congestion->round_lost_bytes;
    double loss = lost / MAX(lost + congestion->round_delivered_bytes, 1);

    if (queue_ns > target_ns / 2 + (double)congestion->foreign_queue_ns / 2 || loss > heavy_loss)
        congestion->is_starting = false;
    if (congestion->foreign_queue_ns && lost > 0) {
        congestion->is_starting = false;
        congestion->grows_like_tcp = true;
        return window * competing_backoff;
    }
    if (congestion->is_starting)
        return 2 * window;

    /* Loss without delay may be noise or a shallow buffer. Shedding just the part that was lost
     * suits both. */
    double change = gain * (target_ns - queue_ns) / (double)congestion->round_least_rtt_ns;
    double most_change =
        congestion->grows_like_tcp ? MIN(UNIT_BYTES / window, most_growth) : most_growth;
    return window * (1 + MIN(change, most_change)) * (1 - MIN(loss, 0.5));
}

static void begin_to_compete(struct congestion *congestion, uint64_t queue_ns)
{
    congestion->foreign_queue_ns = queue_ns;
    congestion->window_bytes = INITIAL_BYTES;
    congestion->is_starting = true;
    congestion->starved_rounds = 0;
}

/* With the window at its floor and the queue still long, there is no need to wait for a pause; only
 * for the dips that would cure a late sender of this kind. */
static void watch_for_starvation(struct congestion *congestion, uint64_t queue_ns, uint64_t wall_ns)
{
    bool starved =
        congestion->window_bytes == FLOOR_BYTES && (double)queue_ns > target_ns_of(congestion);
    congestion->starved_rounds = starved ? congestion->starved_rounds + 1 : 0;
    if (congestion->starved_rounds == 1)
        congestion->starved_since_ns = wall_ns;
    if (congestion->starved_rounds >= STARVED_ROUNDS_TO_COMPETE &&
        wall_ns >= congestion->starved_since_ns + starved_ns_to_compete)
        begin_to_compete(congestion, queue_ns);
}

/* The queue is still someone else's unless it stood empty for a good part of the pause. */
static void end_pause(struct congestion *congestion)
{
    struct pause *pause = &congestion->pause;
    bool was_competing = congestion->foreign_queue_ns > 0;
    congestion->window_bytes = pause->window_bytes;
    if (pause->quiet_ns * QUIET_PART_OF_PAUSE >= pause->quiet_ns + pause->queued_ns) {
        congestion->foreign_queue_ns = 0;
        congestion->grows_like_tcp = false;
        if (was_competing)
            congestion->window_bytes = MIN(pause->window_bytes, INITIAL_BYTES);
    } else if (was_competing) {
        /* TCP takes longer than a pause to use the room, so a fall is believed only in part. */
        uint64_t queue_ns = pause->queue_sum_ns / pause->queued_rounds;
        congestion->foreign_queue_ns =
            MAX(queue_ns, (3 * congestion->foreign_queue_ns + queue_ns) / 4);
    } else {
        begin_to_compete(congestion, pause->queue_sum_ns / pause->queued_rounds);
    }
    *pause = (struct pause){0};
}

/* Returns whether this round belongs to a pause. */
static bool pause_to_measure(struct congestion *congestion, uint64_t queue_ns, uint64_t wall_ns)
{
    struct pause *pause = &congestion->pause;
    bool in_pause_time = wall_ns % pause_period_ns < pause_ns;
    if (pause->window_bytes == 0) {
        bool is_pressed =
            congestion->window_bytes < PRESSED_BYTES && (double)queue_ns > least_target_ns;
        if (!in_pause_time || (!congestion->foreign_queue_ns && !is_pressed))
            return false;
        pause->window_bytes = congestion->window_bytes;
        congestion->window_bytes = CLAMP(pause->window_bytes / 8, FLOOR_BYTES, UNIT_BYTES);
        return true;
    }
    if (++pause->rounds <= ROUNDS_TO_DRAIN)
        return true;
    if ((double)queue_ns < 2 * least_target_ns + long_path_allowance_ns(congestion) / 2) {
        pause->quiet_ns += congestion->round_least_rtt_ns;
    } else {
        pause->queued_ns += congestion->round_least_rtt_ns;
        pause->queue_sum_ns += queue_ns;
        pause->queued_rounds++;
    }
    if (pause->rounds >= PAUSE_ROUNDS && !in_pause_time)
        end_pause(congestion);
    return true;
}

/* Dips are frequent for a sender that is new or has company, if its path makes them cheap. A period
 * is only ever doubled, so senders with different ones still meet. */
static uint64_t dip_period_ns(const struct congestion *congestion)
{
    bool is_frequent =
        (congestion->dip.count < EARLY_DIPS || congestion->window_bytes < PRESSED_BYTES) &&
        congestion->base_rtt_ns < long_path_ns;
    uint64_t period_ns = is_frequent ? pause_period_ns / FREQUENT_DIPS_PER_PAUSE : pause_period_ns;
    uint64_t trips = is_frequent ? TRIPS_BETWEEN_FREQUENT_DIPS : TRIPS_BETWEEN_DIPS;
    while (period_ns < trips * congestion->rtt_ns)
        period_ns *= 2;
    return period_ns;
}

/* Returns whether this round belongs to a dip. Dips are timed to meet the middle of each pause. */
static bool dip_to_find_base(struct congestion *congestion, uint64_t wall_ns)
{
    struct dip *dip = &congestion->dip;
    uint64_t time_ns = wall_ns + pause_period_ns - pause_ns / 2;
    uint64_t round_ns = time_ns - dip->last_round_ns;
    /* A dip that fell into idle time is not made up for. */
    bool was_busy =
        congestion->round_was_limited && round_ns < MOST_TRIPS_IN_BUSY_ROUND * congestion->rtt_ns;
    dip->last_round_ns = time_ns;
    if (dip->rounds_left > 0) {
        if (--dip->rounds_left == 0)
            congestion->window_bytes = dip->window_bytes;
        return true;
    }
    if (!was_busy || congestion->foreign_queue_ns || congestion->pause.window_bytes ||
        congestion->window_bytes <= UNIT_BYTES || time_ns % dip_period_ns(congestion) >= round_ns)
        return false;
    dip->count = MIN(dip->count + 1, EARLY_DIPS);
    dip->rounds_left = DIP_ROUNDS;
    dip->window_bytes = congestion->window_bytes;
    congestion->window_bytes = UNIT_BYTES;
    return true;
}

static void end_round(struct congestion *congestion, uint64_t wall_ns)
{
    uint64_t queue_ns = congestion->round_least_rtt_ns - congestion->base_rtt_ns;
    bool is_usual =
        !dip_to_find_base(congestion, wall_ns) && !pause_to_measure(congestion, queue_ns, wall_ns);
    if (is_usual)
        sample_rate(congestion);
    if (is_usual && congestion->round_was_limited) {
        double window = next_window(congestion, (double)queue_ns);
        congestion->window_bytes =
            (uint32_t)CLAMP(window, FLOOR_BYTES, largest_useful_window(congestion));
        watch_for_starvation(congestion, queue_ns, wall_ns);
    }
    congestion->round_least_rtt_ns = NEVER_NS;
    congestion->round_busy_ns = 0;
    congestion->round_delivered_bytes = 0;
    congestion->round_lost_bytes = 0;
    congestion->round_was_limited = false;
}

/* A long sample is as often a rank that was descheduled as it is a queue. */
static uint64_t smooth(uint64_t average_ns, uint64_t sample_ns)
{
    if (sample_ns < average_ns)
        return average_ns - (average_ns - sample_ns) / 2;
    return average_ns + MIN(sample_ns - average_ns, 2 * average_ns + MICROSECOND_NS) / 4;
}

void congestion_on_round_trip(struct congestion *congestion, struct round_trip trip,
                              uint64_t now_ns, uint64_t wall_ns)
{
    uint64_t rtt_ns = MAX(trip.whole_ns, 1);
    uint64_t in_hosts_ns = trip.in_hosts_ns < rtt_ns ? trip.in_hosts_ns : 0; /* A clock was set. */
    uint64_t network_ns = rtt_ns - in_hosts_ns;
    if (congestion->base_rtt_ns == 0) {
        congestion->base_rtt_ns = network_ns;
        congestion->rtt_ns = rtt_ns;
    }
    congestion->rtt_ns = smooth(congestion->rtt_ns, rtt_ns);

    congestion->base_rtt_ns = MIN(congestion->base_rtt_ns, network_ns);
    congestion->round_least_rtt_ns = MIN(congestion->round_least_rtt_ns, network_ns);
    congestion->host_delay_ns =
        smooth(congestion->host_delay_ns, MIN(in_hosts_ns, longest_host_delay_ns));

    congestion->round_busy_ns += now_ns - MIN(congestion->busy_since_ns, now_ns);
    congestion->busy_since_ns = now_ns;

    /* A round ends with the answer to a poll that was sent after it began. */
    if (now_ns - rtt_ns >= congestion->round_began_ns) {
        end_round(congestion, wall_ns);
        congestion->round_began_ns = now_ns;
    }
}
