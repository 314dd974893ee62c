/* Carries the message layer's traffic: messages on the urgent lane, streams on the bulk lane. */
#include "core/carrier.h"

#include "base/clock.h"
#include "core/attention.h"
#include "core/fabric.h"
#include "core/offload.h"
#include "core/progress.h"

_Static_assert(CARRIER_MAX_MESSAGE_BYTES <= WIRE_MAX_MESSAGE_BYTES, "the wire reassembles them");
_Static_assert(CARRIER_MAX_STREAM_BYTES <= WIRE_MAX_LANDING_BYTES, "one landing takes a stream");

static void (*receiver)(int rank, const void *bytes, size_t length);

/* Nothing waits on it; it tells a lone message from a run. The urgent lane's lock guards it. */
static struct ledger messages;

/* The same for long messages, which gain from a hold only if they go to one rank. */
static struct {
    struct ledger ledger;
    int rank;
} long_run;

static void deliver(void *owner, uint32_t peer, const void *bytes, size_t length)
{
    (void)owner;
    receiver((int)peer, bytes, length);
}

void carrier_set_receiver(void (*receive)(int rank, const void *bytes, size_t length))
{
    receiver = receive;
    if (progress.has_network)
        carrier_connect();
}

void carrier_connect(void)
{
    struct lane *lane = network_lock(LANE_URGENT);
    lane->wire.config.events.message = deliver;
    if (offload.reflex.rank)
        SHARED_STORE(&offload.reflex.rank->accepts_messages, 1);
    lock_release(&lane->lock);
}

/* Like network_commit_and_unlock. A program sees messages only in a round of progress. */
ALWAYS_INLINE void commit_and_unlock(struct lane *lane, struct ledger *run, int rank, bool prompt)
{
    uint64_t now_ns = clock_now_ns();
    run->is_unanswered =
        atomic_load_explicit(&network.last_round_ns, memory_order_relaxed) < run->last_operation_ns;
    bool sends = network_commit(lane, prompt ? NULL : run, rank, now_ns);
    if (wire_end_loan(&lane->wire) || sends)
        run->last_operation_ns = clock_now_ns();
    attention_stay(now_ns, run->last_operation_ns);
    lock_release(&lane->lock);
    attention_expect_tick();
}

void carrier_send(int rank, const void *head, size_t head_length, const void *body,
                  size_t body_length, bool prompt)
{
    struct iovec parts[] = {{(void *)head, head_length}, {(void *)body, body_length}};
    struct lane *lane = network_lock(LANE_URGENT);
    wire_message(&lane->wire, NULL, (uint32_t)rank, parts, prompt);
    commit_and_unlock(lane, &messages, rank, prompt);
}

bool carrier_has_room(int rank, size_t bytes)
{
    struct lane *lane = network_lock(LANE_BULK);
    bool is_brief =
        bytes <= (fabric_streams_to(rank) ? FABRIC_BRIEF_BYTES
                                          : wire_burst_bytes(&lane->wire, (uint32_t)rank));
    lock_release(&lane->lock);
    if (!is_brief)
        return false;
    lane = network_lock(LANE_URGENT);
    bool is_clear = wire_is_clear(&lane->wire, (uint32_t)rank);
    lock_release(&lane->lock);
    return is_clear;
}

void carrier_send_in_pieces(int rank, const void *head, size_t head_length, const void *body,
                            size_t body_length, bool prompt)
{
    struct iovec parts[] = {{(void *)head, head_length}, {(void *)body, body_length}};
    struct lane *lane = network_lock(LANE_URGENT);
    wire_lend_message(&lane->wire, NULL, (uint32_t)rank, parts, prompt);
    if (rank != long_run.rank)
        long_run.ledger.run_length = 0;
    long_run.rank = rank;
    commit_and_unlock(lane, &long_run.ledger, rank, prompt);
}

void carrier_send_ahead(int rank, struct ledger *ledger, const void *bytes, size_t length)
{
    struct iovec parts[] = {{(void *)bytes, length}, {NULL, 0}};
    struct lane *lane = network_lock(LANE_URGENT);
    wire_message(&lane->wire, ledger, (uint32_t)rank, parts, false);
    wire_commit(&lane->wire, NULL, (uint32_t)rank, 0);
    atomic_store_explicit(&lane->has_more, true, memory_order_relaxed);
    lock_release(&lane->lock);
    attention_expect_tick();
}

bool carrier_open_landing(int rank, void *buffer, size_t length, struct completion *landed,
                          struct ofi_landing *landing)
{
    struct lane *lane = network_lock(LANE_BULK);
    landing->place = OFI_NOWHERE;
    bool opened =
        fabric_streams_to(rank) && length > CARRIER_MAX_MESSAGE_BYTES
            ? ofi_open_landing(fabric.streams, buffer, length, landed, landing)
            : wire_open_landing(&lane->wire, NULL, 0, buffer, length, landed, &landing->address);
    network_send_and_unlock(lane);
    return opened;
}

void carrier_stream(int rank, const struct ofi_landing *landing, const void *source, size_t length,
                    struct completion *delivered)
{
    struct lane *lane = network_lock(LANE_BULK);
    if (fabric_streams_to(rank) && ofi_is_somewhere(landing->place))
        ofi_stream(fabric.streams, (uint32_t)rank, landing, source, length, delivered);
    else
        wire_stream(&lane->wire, NULL, (uint32_t)rank, landing->address, source, length, false,
                    delivered);
    network_send_and_unlock(lane);
}

void carrier_begin_relay(struct relay *relay, struct relay_name name,
                         const struct relay_program *program, const void *input, void *output)
{
    struct lane *lane = network_lock(LANE_URGENT);
    wire_begin_relay(&lane->wire, relay, name, program, input, output);
    network_send_and_unlock(lane);
}

void carrier_spread(struct relay_name name, const void *value, size_t bytes,
                    const struct relay_hop *hops, size_t hop_count)
{
    struct lane *lane = network_lock(LANE_URGENT);
    wire_spread(&lane->wire, name, value, bytes, hops, hop_count);
    network_send_and_unlock(lane);
}

void carrier_catch_spread(struct relay *relay, struct relay_name name, void *output, size_t bytes)
{
    struct lane *lane = network_lock(LANE_URGENT);
    wire_catch_spread(&lane->wire, relay, name, output, bytes);
    lock_release(&lane->lock);
}
