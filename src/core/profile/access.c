/* Moves one-sided operations through the shadow networks, and finds the partner behind a wait on
 * memory.
 *
 * Reading the clock costs more than a small put. So in a quick run of small operations most are
 * only counted, and move the clocks together when the thread next reads one. */
#include "core/profile/access.h"

#include "base/clock.h"
#include "core/message.h"
#include "core/paged.h"
#include "core/profile/traffic.h"
#include "core/rma.h"

enum {
    MOST_UNTIMED_BYTES = 256,
    SHORTEST_RUN = 8,
    LONGEST_STRIDE = 255,
    STRIDE_DECAY = 4,
    LONGEST_QUICK_GAP_NS = 1000,

    REMEMBERED_WRITES = 64,
    MOST_ROUNDS_FOR_STAMPS = 8,
};

static const uint64_t run_stamp_period_ns = MILLISECOND_NS;

/* Stands for all of MPI's windows, whose waits do not name an address. */
static const uint64_t window_address = UINT64_MAX / 2;

static struct {
    struct written {
        uint64_t address;
        uint64_t bytes; /* 0 once it has been noticed. */
    } places[REMEMBERED_WRITES];
    struct moment arrivals[REMEMBERED_WRITES];
} writes;

/* The last read of a word from a window, until it is complete. So long its buffer must exist. */
static struct {
    const void *window;
    const struct timeline *reader;
    struct profile_access access;
} expected;

THREAD_LOCAL struct profile_run *profile_open_run;

/* Runs */

static bool may_be_awaited(const struct profile_access *access)
{
    return access->changed_bytes > 0 && access->rank != engine.rank;
}

static bool is_like_run(const struct timeline *timeline, const struct traffic_peer *peer,
                        const struct profile_access *access)
{
    return timeline->accesses.epoch == profile_epoch && access->bytes <= MOST_UNTIMED_BYTES &&
           (peer->stamped_epoch == profile_epoch || !may_be_awaited(access)) &&
           (!access->blocks || engine.neighbour_index[access->rank] >= 0);
}

void accesses_close_run(struct timeline *timeline)
{
    if (!profile_open_run)
        return;
    profile_open_run = NULL;
    struct access_history *history = &timeline->accesses;
    struct profile_run *run = &history->run;
    for (uint64_t rest = run->admitted; rest; rest &= rest - 1) {
        struct run_peer *joined = &run->peers[__builtin_ctzll(rest)];
        if (joined->count == 0)
            continue;
        struct traffic_peer *peer = traffic_peer(joined->rank);
        traffic_count(run->call, run->bytes, joined->count);
        tally_add(&peer->tally, run->bytes, joined->count);
        history->untimed[peer->is_local].written_bytes +=
            joined->count * (run->bytes + TRAFFIC_HEADER_BYTES);
        history->skipped += joined->count;
        joined->count = 0;
    }
}

/* Until the stride ends, writes like this one need not come here. */
static void open_run(struct access_history *history, const struct profile_access *access)
{
    struct profile_run *run = &history->run;
    if (run->call != access->call || run->bytes != access->bytes)
        run->admitted = 0;
    unsigned slot = (unsigned)access->rank % PROFILE_RUN_PEERS;
    run->call = access->call;
    run->bytes = access->bytes;
    run->admitted |= UINT64_C(1) << slot;
    run->peers[slot].rank = access->rank;
    run->left = history->stride - history->skipped;
    profile_open_run = run;
}

static void skip(struct timeline *timeline, const struct traffic_peer *peer,
                 const struct profile_access *access)
{
    struct untimed *untimed = &timeline->accesses.untimed[peer->is_local];
    *(access->fetches ? &untimed->read_bytes : &untimed->written_bytes) +=
        access->bytes + TRAFFIC_HEADER_BYTES;
    untimed->round_trips += access->blocks;
    timeline->accesses.skipped++;
    timeline->has_untimed = true;
    if (!access->fetches && !access->blocks && timeline->depth == 0 && !timeline->is_passive)
        open_run(&timeline->accesses, access);
}

/* The stride doubles while operations follow each other quickly. It falls faster than that when
 * they do not, but outlasts the pause in which a batch is sent. */
static void plan_skips(struct timeline *timeline, bool is_same_epoch)
{
    struct access_history *history = &timeline->accesses;
    bool is_quick = timeline->computing_ns - history->timed_ns <
                    (uint64_t)(history->skipped + 1) * LONGEST_QUICK_GAP_NS;
    if (is_same_epoch && is_quick) {
        history->run_length = MIN(history->run_length + 1, SHORTEST_RUN);
        if (history->run_length == SHORTEST_RUN)
            history->stride = MIN(2 * history->stride + 1, LONGEST_STRIDE);
    } else {
        history->stride = is_same_epoch ? history->stride / STRIDE_DECAY : 0;
        history->run_length = history->stride > 0 ? SHORTEST_RUN : 0;
        history->run.admitted = 0;
    }
    history->skipped = 0;
    history->timed_ns = timeline->computing_ns;
    history->epoch = profile_epoch;
}

static void settle_stream(struct moment *done, struct moment *queue,
                          const struct shadow_route *route, size_t bytes)
{
    if (bytes == 0)
        return;
    struct moment time;
    timeline_read(&time);
    traffic_pass(&time, queue, route, bytes);
    moment_add(&time, &route->latency, 2);
    moment_raise(done, &time);
}

void accesses_settle(struct timeline *timeline)
{
    accesses_close_run(timeline);
    for (int is_local = 0; is_local < 2; is_local++) {
        struct untimed *untimed = &timeline->accesses.untimed[is_local];
        struct shadow_route *route = traffic_route(is_local);
        settle_stream(&timeline->writes_done, &route->bulk_out, route, untimed->written_bytes);
        if (untimed->round_trips == 0) {
            settle_stream(&timeline->reads_done, &route->small_in, route, untimed->read_bytes);
        } else {
            moment_add(&timeline->delay, &route->latency, 2 * (double)untimed->round_trips);
            moment_add(&timeline->delay, &route->byte, (double)untimed->read_bytes);
        }
        *untimed = (struct untimed){0};
    }
    timeline->has_untimed = false;
}

/* Operations */

static bool follows_at_once(const struct polled_word *polled)
{
    return polled->call_number + 1 == traffic_call_number();
}

/* A stamp sends a batch that was being held, so a quick run has very few. The atomics of a loop
 * that polls have none, for its clocks are going to be set back. */
static bool deserves_stamp(struct timeline *timeline, const struct traffic_peer *peer,
                           const struct profile_access *access)
{
    struct access_history *history = &timeline->accesses;
    if (!may_be_awaited(access) ||
        (access->call == PROFILE_ATOMIC && history->polled.repeats > 0 &&
         follows_at_once(&history->polled)) ||
        (history->stride > 0 && is_like_run(timeline, peer, access) &&
         timeline->since_ns - history->stamped_ns < run_stamp_period_ns) ||
        !traffic_deserves_stamp(peer, access->bytes, timeline->since_ns))
        return false;
    history->stamped_ns = timeline->since_ns;
    return true;
}

static void model(struct timeline *timeline, const struct traffic_peer *peer,
                  const struct profile_access *access)
{
    struct shadow_route *route = peer->route;
    struct moment time;
    timeline_read(&time);
    if (!access->fetches)
        traffic_pass(&time, &route->bulk_out, route, access->bytes);
    moment_add(&time, &route->latency, 1);
    if (deserves_stamp(timeline, peer, access))
        traffic_stamp_write(access, &time);

    moment_add(&time, &route->latency, 1);
    if (access->fetches) {
        bool is_stream = access->bytes > RMA_LONGEST_SMALL_BYTES;
        traffic_pass(&time, is_stream ? &route->bulk_in : &route->small_in, route, access->bytes);
    }
    if (access->blocks)
        timeline_reach(&time);
    else
        moment_raise(access->fetches ? &timeline->reads_done : &timeline->writes_done, &time);
}

static bool begin(const struct profile_access *access)
{
    struct timeline *timeline = timeline_of_caller();
    accesses_close_run(timeline);
    traffic_count(access->call, access->bytes, 1);
    if (!traffic_is_modelled(access->rank))
        return false;
    struct traffic_peer *peer = traffic_peer(access->rank);
    tally_add(&peer->tally, access->bytes, 1);
    if (timeline->accesses.skipped < timeline->accesses.stride &&
        is_like_run(timeline, peer, access)) {
        skip(timeline, peer, access);
        return false;
    }
    bool is_same_epoch = timeline->accesses.epoch == profile_epoch;
    timeline_enter();
    model(timeline, peer, access);
    plan_skips(timeline, is_same_epoch);
    return true;
}

bool profile_begin_access(const struct profile_access *access)
{
    lock_acquire(message_lock());
    bool is_timed = begin(access);
    lock_release(message_lock());
    return is_timed;
}

static void begin_polling(struct timeline *timeline, struct polled_word *polled)
{
    const struct shadow_route *route = traffic_peer(polled->rank)->route;
    timeline_enter();
    polled->since_ns = timeline->since_ns;
    polled->computing_ns = timeline->computing_ns;
    polled->delay = timeline->delay;
    polled->reads_done = timeline->reads_done;
    polled->writes_done = timeline->writes_done;
    polled->small_in = route->small_in;
    polled->bulk_out = route->bulk_out;
    timeline_leave();
}

/* On a faster network the loop would only have turned more often, so it takes as long on each.
 * On a slower one it would have turned less often, so its turns leave the link's queues too. */
static void end_polling(struct timeline *timeline, const struct polled_word *polled)
{
    struct shadow_route *route = traffic_peer(polled->rank)->route;
    timeline_enter();
    timeline->reads_done = polled->reads_done;
    timeline->writes_done = polled->writes_done;
    route->small_in = polled->small_in;
    route->bulk_out = polled->bulk_out;
    if (timeline->computing_ns - polled->computing_ns < polled->repeats * LONGEST_POLLING_GAP_NS)
        timeline->computing_ns = polled->computing_ns;
    double waited_ns = (double)(timeline->since_ns - polled->since_ns) -
                       (double)(timeline->computing_ns - polled->computing_ns);
    EACH_SHADOW (k)
        timeline->delay.ns[k] = polled->delay.ns[k] + waited_ns;
    timeline_leave();
}

/* A thread that reads one word again and again, until it changes, is waiting for a partner. */
static void notice_polling(const struct profile_access *access)
{
    if (!traffic_is_modelled(access->rank))
        return;
    struct timeline *timeline = timeline_of_caller();
    struct polled_word *polled = &timeline->accesses.polled;
    uint64_t value = 0;
    memcpy(&value, access->result, access->bytes);
    bool is_again = polled->address == access->address && polled->rank == access->rank &&
                    follows_at_once(polled);
    if (is_again && value == polled->value) {
        if (polled->repeats++ == 0)
            begin_polling(timeline, polled);
    } else {
        if (is_again && polled->repeats > 0)
            end_polling(timeline, polled);
        polled->repeats = 0;
    }
    polled->rank = access->rank;
    polled->address = access->address;
    polled->value = value;
    polled->call_number = traffic_call_number();
}

void profile_end_access(const struct profile_access *access, bool is_timed)
{
    bool has_read_word = access->blocks && access->result && access->bytes <= sizeof(uint64_t);
    if (!is_timed && !has_read_word)
        return;
    lock_acquire(message_lock());
    if (is_timed && access->blocks)
        timeline_leave();
    else if (is_timed)
        traffic_leave(traffic_peer(access->rank)->route, access->bytes);
    if (has_read_word)
        notice_polling(access);
    lock_release(message_lock());
}

void profile_expect_word(const void *window, const struct profile_access *access)
{
    if (access->bytes > sizeof(uint64_t) || is_paged(access->result))
        return;
    lock_acquire(message_lock());
    expected.window = window;
    expected.reader = timeline_of_caller();
    expected.access = *access;
    expected.access.address += (uintptr_t)window; /* Tells windows apart. */
    lock_release(message_lock());
}

void profile_complete_window(const void *window, int rank)
{
    if (!progress.has_network) /* Or rma_has_reached has said so. */
        profile_complete(false);
    lock_acquire(message_lock());
    if (expected.window == window && (rank < 0 || rank == expected.access.rank)) {
        expected.window = NULL;
        if (expected.reader == timeline_of_caller())
            notice_polling(&expected.access);
    }
    lock_release(message_lock());
}

void profile_excuse_access(void)
{
    lock_acquire(message_lock());
    timeline_of_caller()->accesses.polled.call_number++;
    lock_release(message_lock());
}

void profile_fence(void)
{
    lock_acquire(message_lock());
    accesses_close_run(timeline_of_caller());
    profile_epoch++;
    lock_release(message_lock());
}

void profile_complete(bool includes_writes)
{
    lock_acquire(message_lock());
    struct timeline *timeline = timeline_enter();
    timeline_reach(&timeline->reads_done);
    if (includes_writes)
        timeline_reach(&timeline->writes_done);
    timeline_leave();
    lock_release(message_lock());
}

/* Waits on memory */

void accesses_remember_write(uint64_t address, uint64_t bytes, const struct moment *arrival)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    if (address_region(address) > REGION_HEAP)
        address = window_address;
    size_t slot = (address * golden_ratio >> 32) % REMEMBERED_WRITES;
    if (writes.places[slot].bytes > 0 && writes.places[slot].address == address) {
        moment_raise(&writes.arrivals[slot], arrival);
    } else {
        writes.places[slot] = (struct written){address, bytes};
        writes.arrivals[slot] = *arrival;
    }
}

static bool reach_writes(uint64_t address, size_t bytes)
{
    bool has_found = false;
    for (size_t slot = 0; slot < REMEMBERED_WRITES; slot++) {
        struct written *place = &writes.places[slot];
        if (place->bytes > 0 && place->address < address + bytes &&
            address < place->address + place->bytes) {
            timeline_reach(&writes.arrivals[slot]);
            place->bytes = 0;
            has_found = true;
        }
    }
    return has_found;
}

void profile_notice_memory(const void *memory, size_t bytes)
{
    struct remote here;
    uint64_t address =
        symmetric_find(memory, bytes, engine.rank, &here) ? here.address : window_address;

    /* The write's stamp has come before it, but may not have been read. */
    profile_enter();
    for (int round = 0; round < MOST_ROUNDS_FOR_STAMPS && progress_poll(); round++)
        continue;

    lock_acquire(message_lock());
    struct timeline *timeline = timeline_of_caller();
    profile_epoch++;
    /* Nothing tells why a write without a stamp was late, so no network gets the credit. */
    if (!reach_writes(address, bytes))
        EACH_SHADOW (k)
            timeline->delay.ns[k] += (double)timeline->watched_ns;
    timeline->watched_ns = 0;
    timeline_leave();
    lock_release(message_lock());
}
