/* Sets the lanes up for the job, and runs their rounds of progress. */
#include "core/network.h"

#include "base/clock.h"
#include "core/attention.h"
#include "core/ending.h"
#include "core/engine.h"
#include "core/fabric.h"
#include "core/guests.h"
#include "core/liveness.h"
#include "core/offload.h"
#include "core/outbox.h"
#include "core/progress.h"
#include "core/transport.h"

#include <stdlib.h>

/* A system call costs a spinning wait more than the rest of its round. So a socket that has no
 * reason to be busy, and has not just given something, is read only now and then. */
static const uint64_t socket_interval_ns = 10 * MICROSECOND_NS;
static const uint64_t socket_afterglow_ns = 50 * MICROSECOND_NS;

enum {
    MOST_ROUNDS_WITHOUT_BULK = 4
};

/* With more than this unacknowledged, a sender reads its acknowledgements as it goes. */
enum {
    UNFINISHED_BEFORE_READING = 8
};

struct network network;

bool network_open(struct error *error)
{
    return engine.size == 1 ||
           sockets_open(&network.sockets, &job.here, engine.settings.ports, error);
}

static unsigned describe_paths(void *owner, uint32_t peer, uint16_t packet_bytes[WIRE_MAX_PATHS])
{
    if (fabric.is_up && !engine_is_guest((int)peer)) {
        packet_bytes[0] = (uint16_t)fabric.packet_bytes;
        return 1;
    }
    const struct directory *directory = owner;
    unsigned count = directory_route_count(directory, peer);
    for (unsigned i = 0; i < count; i++)
        packet_bytes[i] = (uint16_t)MIN(directory_routes(directory, peer)[i].packet_bytes,
                                        peer_packet_bytes((int)peer));
    return count;
}

static void take_exit(void *owner, uint32_t peer, int status)
{
    (void)owner;
    ending_ask((int)peer, status);
}

static void take_trouble(void *owner, uint32_t peer, enum wire_trouble trouble)
{
    (void)owner;
    liveness_report((int)peer, trouble);
}

static bool start_lanes(struct error *error)
{
    struct wire_config config = {
        .job_key = job.key,
        .rank = (uint32_t)engine.rank,
        .peer_count = (uint32_t)engine.size,
        .max_packet_bytes = MAX(network.directory.largest_packet_bytes, fabric.packet_bytes),
        .capacity_bytes = network.sockets.capacity_bytes,
        .silence_ns = liveness_silence_ns(),
        .stall_ns = engine.settings.peer_timeout_ns,
        .wall_offset_ns = clock_wall_ns() - clock_now_ns(),
        .intakes = offload.reflex.intakes ? offload.reflex.intakes
                                          : allocate((size_t)engine.size, sizeof(struct intake)),
        .regions = network.regions,
        .cells = offload.reflex.rank ? offload.reflex.rank->cells : NULL,
        .is_reliable = fabric.is_up,
        .events = {&network.directory, describe_paths, NULL, take_exit, take_trouble},
    };
    for (config.lane = 0; config.lane < LANES; config.lane++) {
        if (!lane_init(&network.lanes[config.lane], &config, &network.sockets, &network.directory,
                       offload.reflex.rank, error))
            return false;
        network.wakers[network.waker_count++] = network.lanes[config.lane].readable;
    }
    if (fabric.is_up)
        fabric_connect();
    else if (engine.settings.busy_poll)
        polling_allow(&network.lanes[LANE_URGENT].polling, offload.reflex.rank);
    return true;
}

bool network_start(struct error *error)
{
    network.directory.host_of = job.host_of;
    network.directory.ports = (const uint16_t(*)[PORTS_PER_RANK])job.ports;
    if (engine.neighbour_count == engine.size) {
        if (engine.size > 1)
            sockets_close(&network.sockets);
        return true;
    }
    if (!transport_choose(error) || (!fabric.is_up && !offload_start(error)) || !start_lanes(error))
        return false;
    liveness_start();
    progress.has_network = true;
    return true;
}

bool network_start_late(struct error *error)
{
    if (!sockets_open(&network.sockets, &job.here, engine.settings.ports, error))
        return false;
    memcpy(job.ports[engine.rank], network.sockets.ports, sizeof *job.ports);
    network.directory.largest_packet_bytes = WIRE_MAX_PACKET_BYTES;
    if (!directory_build(&network.directory, &job.here, &(route_set){ALL_ROUTES}, 1, 0, false,
                         error) ||
        !start_lanes(error))
        fatal(NULL, "%s", error->text);
    liveness_start();
    return true;
}

void network_expose(enum region_id id, char *base, size_t bytes)
{
    struct wire_region *region = &network.regions[id];
    if (!region->base)
        region->base = base;
    atomic_store_explicit(&region->bytes, bytes, memory_order_release);
    offload_expose(id, bytes);
    if (fabric.is_up)
        fabric_expose(id, base, bytes);
}

static void unlock_with_work(struct lane *lane)
{
    lock_release(&lane->lock);
    if (lane == &network.lanes[LANE_BULK])
        attention_hand_over();
    else
        attention_expect_tick();
}

void network_send_and_unlock(struct lane *lane)
{
    lane_send(lane, clock_now_ns());
    unlock_with_work(lane);
}

bool network_commit(struct lane *lane, struct ledger *may_hold, int rank, uint64_t now_ns)
{
    if (!wire_commit(&lane->wire, may_hold, (uint32_t)rank, now_ns))
        return false;
    if (atomic_load_explicit(&lane->wire.unfinished, memory_order_relaxed) >
        UNFINISHED_BEFORE_READING)
        lane_read_inbox(lane, now_ns);
    lane_send(lane, now_ns);
    return true;
}

bool network_commit_and_unlock(struct lane *lane, struct ledger *may_hold, int rank)
{
    bool is_backed_up = false;
    if (network_commit(lane, may_hold, rank, clock_now_ns())) {
        is_backed_up = wire_is_backed_up(&lane->wire, (uint32_t)rank);
        if (may_hold)
            may_hold->last_operation_ns = clock_now_ns();
    }
    unlock_with_work(lane);
    return is_backed_up;
}

void network_flush(void)
{
    if (UNLIKELY(outboxes_are_due()))
        outboxes_empty();
    if (!atomic_load_explicit(&network.lanes[LANE_URGENT].wire.is_holding, memory_order_relaxed))
        return;
    struct lane *lane = network_lock(LANE_URGENT);
    wire_flush(&lane->wire);
    network_send_and_unlock(lane);
}

void network_solicit(struct ledger *ledger)
{
    struct lane *lane = network_lock(LANE_URGENT);
    wire_solicit(&lane->wire, ledger);
    if (wire_may_send(&lane->wire))
        network_send_and_unlock(lane);
    else
        lock_release(&lane->lock);
}

/* The packet may still be on its way through the stack, so the news starts an afterglow. */
static void heed_reflex(enum lane_id id, uint64_t now_ns)
{
    static _Atomic uint32_t seen[LANES];
    uint32_t passed_up = SHARED_LOAD(&offload.reflex.rank->passed_up[id]);
    if (LIKELY(passed_up == atomic_load_explicit(&seen[id], memory_order_relaxed)))
        return;
    atomic_store_explicit(&seen[id], passed_up, memory_order_relaxed);
    atomic_store_explicit(&network.lanes[id].received_ns, now_ns, memory_order_relaxed);
}

static bool sockets_are_due(enum lane_id id, uint64_t now_ns)
{
    static _Atomic uint64_t looked_ns[LANES];
    struct lane *lane = &network.lanes[id];
    if (offload.reflex.rank)
        heed_reflex(id, now_ns);
    bool is_expected = id == LANE_BULK
                           ? network_is_streaming()
                           : !offload.reflex.rank && engine.neighbour_count < engine.size;
    is_expected |= polling_is_due(&lane->polling, lane->reflex);
    if (is_expected || now_ns < atomic_load_explicit(&lane->received_ns, memory_order_relaxed) +
                                    socket_afterglow_ns)
        return true;
    if (now_ns < atomic_load_explicit(&looked_ns[id], memory_order_relaxed) + socket_interval_ns)
        return false;
    atomic_store_explicit(&looked_ns[id], now_ns, memory_order_relaxed);
    return true;
}

/* What arrives on the urgent lane may end the caller's wait, so bulk is then left to the next
 * round, unless this one is thorough. */
bool network_progress(uint64_t now_ns, bool thorough)
{
    static _Atomic unsigned rounds_without_bulk;
    atomic_store_explicit(&network.last_round_ns, now_ns, memory_order_relaxed);
    bool moved = false;
    for (int id = 0; id < LANES; id++) {
        struct lane *lane = &network.lanes[id];
        unsigned skipped = atomic_load_explicit(&rounds_without_bulk, memory_order_relaxed);
        if (moved && !thorough && skipped < MOST_ROUNDS_WITHOUT_BULK) {
            atomic_store_explicit(&rounds_without_bulk, skipped + 1, memory_order_relaxed);
            break;
        }
        if (id == LANE_BULK && skipped > 0)
            atomic_store_explicit(&rounds_without_bulk, 0, memory_order_relaxed);
        bool reads = thorough || sockets_are_due(id, now_ns);
        moved |= UNLIKELY(fabric.is_up) ? fabric_run(id, now_ns, reads, thorough)
                                        : lane_run(lane, now_ns, reads, thorough);
    }
    if (UNLIKELY(thorough && outboxes_are_due()))
        outboxes_empty();
    if (moved && !network_is_drained())
        attention_expect_tick();
    return moved;
}

static uint64_t lane_deadline_ns(struct lane *lane)
{
    return atomic_load(&lane->has_more) ? 0 : atomic_load(&lane->wire.deadline_ns);
}

uint64_t network_deadline_ns(bool certain)
{
    if (outboxes_are_due())
        return 0;
    uint64_t deadline_ns = MIN(lane_deadline_ns(&network.lanes[LANE_URGENT]),
                               lane_deadline_ns(&network.lanes[LANE_BULK]));
    for (int id = 0; id < LANES && certain && deadline_ns == NEVER_NS; id++) {
        struct lane *lane = network_lock(id);
        deadline_ns = lane_deadline_ns(lane);
        lock_release(&lane->lock);
    }
    uint64_t poll_ns = fabric.is_up ? fabric_deadline_ns() : NEVER_NS;
    return MIN(deadline_ns, poll_ns);
}
