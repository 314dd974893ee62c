/* Moves each message through the shadow networks, and counts it.
 *
 * On each network a rank's link sends one byte at a time, and takes in one at a time; small
 * messages pass large ones, as they do on the real lanes. The times of arrival travel in a stamp,
 * just ahead of the operation and in the same frame. */
#include "core/profile/traffic.h"

#include "base/clock.h"
#include "core/carrier.h"
#include "core/message/path.h"
#include "core/message/transfer.h"
#include "core/profile/access.h"
#include "core/progress.h"

enum {
    /* A run of small operations has stamps only now and then. A message without one arrives
     * straight after the one before. */
    STAMPS_PER_EPOCH = 4,
    LEAST_ALWAYS_STAMPED_BYTES = 2048,
};

static const uint64_t stamp_period_ns = 20 * MICROSECOND_NS;

enum stamp_purpose {
    STAMP_MESSAGE,  /* When the next message arrives. */
    STAMP_TRANSFER, /* When the send with the handle `subject` is done. */
    STAMP_WRITE,    /* When `bytes` at the address `subject` change. */
};

/* Each time is a step from the pair's last stamp, which keeps floats exact enough in any run. */
struct __attribute__((packed, aligned(4))) packet_stamp {
    int32_t kind;
    uint32_t purpose;
    uint64_t subject;
    uint64_t bytes;
    float steps_ns[PROFILE_SHADOWS];
};

static struct {
    struct shadow_route routes[2]; /* By whether it is the local one. */
    struct traffic_peer **peers;
    struct call_tallies calls;
    uint64_t call_number;

    uint64_t epoch; /* In which `stamps` have been sent, the last at `stamped_ns`. */
    unsigned stamps;
    uint64_t stamped_ns;
} traffic;

void traffic_prepare(void)
{
    traffic.peers = allocate((size_t)engine.size, sizeof(struct traffic_peer *));
}

void traffic_start(const struct profile_links *links)
{
    struct shadow_route *remote = traffic_route(false);
    struct shadow_route *local = traffic_route(true);
    EACH_SHADOW (k) {
        remote->latency.ns[k] = links->remote.latency_ns * profile_factors[k / PROFILE_FACTORS];
        remote->byte.ns[k] = links->remote.byte_ns * profile_factors[k % PROFILE_FACTORS];
        local->latency.ns[k] = links->local.latency_ns;
        local->byte.ns[k] = links->local.byte_ns;
    }
}

struct shadow_route *traffic_route(bool is_local)
{
    return &traffic.routes[is_local];
}

COLD static void create_peer(int rank)
{
    struct traffic_peer *peer = traffic.peers[rank] = allocate(1, sizeof *peer);
    peer->is_local = progress.has_network ? engine.neighbour_index[rank] >= 0 : rank == engine.rank;
    peer->route = traffic_route(peer->is_local);
}

struct traffic_peer *traffic_peer(int rank)
{
    if (UNLIKELY(!traffic.peers[rank]))
        create_peer(rank);
    return traffic.peers[rank];
}

/* Counting */

void traffic_count(enum profile_call call, size_t bytes, uint64_t count)
{
    int size_class = bytes ? 64 - __builtin_clzll(bytes) : 0;
    tally_add(&traffic.calls.by_size[call][MIN(size_class, PROFILE_SIZE_CLASSES - 1)], bytes,
              count);
    traffic.call_number += count;
}

uint64_t traffic_call_number(void)
{
    return traffic.call_number;
}

static bool belongs_to_collective(unsigned flags)
{
    return flags & MESSAGE_EXPECTED;
}

void profile_count_collective(size_t bytes)
{
    lock_acquire(message_lock());
    traffic_count(PROFILE_COLLECTIVE, bytes, 1);
    lock_release(message_lock());
}

const struct call_tallies *traffic_calls(void)
{
    return &traffic.calls;
}

struct tally traffic_with(int rank)
{
    return traffic.peers[rank] ? traffic.peers[rank]->tally : (struct tally){0};
}

/* The links */

void traffic_pass(struct moment *time, struct moment *queue, const struct shadow_route *route,
                  size_t bytes)
{
    moment_raise(time, queue);
    moment_add(time, &route->byte, (double)(bytes + TRAFFIC_HEADER_BYTES));
    *queue = *time;
}

void traffic_leave(const struct shadow_route *route, size_t bytes)
{
    double spent_ns = (double)timeline_leave();
    struct moment cost = route->latency;
    moment_add(&cost, &route->byte, (double)bytes);
    EACH_SHADOW (k)
        cost.ns[k] = MIN(cost.ns[k], spent_ns);
    moment_add(&timeline_of_caller()->delay, &cost, 1);
}

/* Stamps */

bool traffic_deserves_stamp(const struct traffic_peer *peer, size_t bytes, uint64_t now_ns)
{
    if (traffic.epoch != profile_epoch) {
        traffic.epoch = profile_epoch;
        traffic.stamps = 0;
    }
    if (traffic.stamps >= STAMPS_PER_EPOCH && peer->stamped_epoch == profile_epoch &&
        bytes < LEAST_ALWAYS_STAMPED_BYTES && now_ns < traffic.stamped_ns + stamp_period_ns)
        return false;
    traffic.stamps++;
    traffic.stamped_ns = now_ns;
    return true;
}

/* Both ends take the same steps, so rounding does not add up. */
static void take_steps(struct moment *restrict moment, const struct packet_stamp *restrict stamp)
{
    EACH_SHADOW (k)
        moment->ns[k] += stamp->steps_ns[k];
}

/* A stamp that does not fit a neighbour's ring is dropped, for it must never hold up a program. */
static void send_stamp(int rank, enum stamp_purpose purpose, uint64_t subject, size_t bytes,
                       const struct moment *time, struct ledger *ledger)
{
    struct traffic_peer *peer = traffic_peer(rank);
    struct packet_stamp stamp = {PACKET_STAMP, purpose, subject, bytes, {0}};
    EACH_SHADOW (k)
        stamp.steps_ns[k] = (float)(time->ns[k] - peer->told.ns[k]);
    if (engine.neighbour_index[rank] < 0)
        carrier_send_ahead(rank, ledger, &stamp, sizeof stamp);
    else if (!path_try_send(rank, &stamp, sizeof stamp, payload_in_run(NULL, 0), false))
        return;
    take_steps(&peer->told, &stamp);
    peer->stamped_epoch = profile_epoch;
}

void traffic_stamp_write(const struct profile_access *access, const struct moment *arrival)
{
    send_stamp(access->rank, STAMP_WRITE, access->address, access->changed_bytes, arrival,
               access->ledger);
}

void profile_deliver_stamp(int rank, const void *packet, size_t bytes)
{
    const struct packet_stamp *stamp = packet;
    if (bytes != sizeof *stamp || !traffic.peers || !traffic_is_modelled(rank))
        packet_reject(rank);
    struct traffic_peer *peer = traffic_peer(rank);
    take_steps(&peer->heard, stamp);
    if (stamp->purpose == STAMP_MESSAGE) {
        peer->arrival = peer->heard;
        peer->has_fresh_arrival = true;
    } else if (stamp->purpose == STAMP_WRITE) {
        accesses_remember_write(stamp->subject, stamp->bytes, &peer->heard);
    } else {
        struct message_request *send = transfer_find(rank, (uint32_t)stamp->subject);
        if (send->moment)
            moment_raise(send->moment, &peer->heard);
    }
}

/* Messages */

void profile_begin_send(int rank, size_t bytes, struct message_request *offered)
{
    struct timeline *timeline = timeline_enter();
    if (!traffic_is_modelled(rank))
        return;
    struct traffic_peer *peer = traffic_peer(rank);
    struct shadow_route *route = peer->route;
    struct moment time;
    timeline_read(&time);
    if (offered) {
        /* The offer is held until its bytes have the link, so the receiver sees that queue too. */
        moment_raise(&time, &route->bulk_out);
        struct moment sent = time;
        traffic_pass(&sent, &route->bulk_out, route, bytes);
        offered->moment = profile_keep(&sent);
    } else {
        traffic_pass(&time, &route->small_out, route, bytes);
    }
    tally_add(&peer->tally, bytes, 1);
    if (offered || traffic_deserves_stamp(peer, bytes, timeline->since_ns)) {
        moment_add(&time, &route->latency, 1);
        send_stamp(rank, STAMP_MESSAGE, 0, 0, &time, NULL);
    }
}

void profile_end_send(int rank, size_t eager_bytes, size_t bytes, unsigned flags)
{
    if (!belongs_to_collective(flags))
        traffic_count(PROFILE_SEND, bytes, 1);
    traffic_leave(traffic_is_modelled(rank) ? traffic_peer(rank)->route : traffic_route(true),
                  eager_bytes);
}

void profile_begin_receive(struct message_request *receive)
{
    struct moment posted;
    timeline_enter();
    timeline_read(&posted);
    receive->moment = profile_keep(&posted);
}

void profile_end_receive(void)
{
    timeline_leave();
}

const struct moment *profile_arrive(int rank, size_t bytes)
{
    static const struct moment long_ago;
    if (!traffic_is_modelled(rank))
        return &long_ago;
    struct traffic_peer *peer = traffic_peer(rank);
    if (!peer->has_fresh_arrival)
        moment_add(&peer->arrival, &peer->route->byte, (double)(bytes + TRAFFIC_HEADER_BYTES));
    peer->has_fresh_arrival = false;
    return &peer->arrival;
}

void profile_match(struct message_request *receive, const struct moment *arrival, int rank,
                   size_t bytes, const struct packet_offer *offer)
{
    if (!belongs_to_collective(receive->flags))
        traffic_count(PROFILE_RECEIVE, bytes, 1);
    if (!receive->moment || !traffic_is_modelled(rank))
        return;
    moment_raise(receive->moment, arrival);
    if (!offer)
        return;
    /* The receiver asks, the bytes come, and the sender hears that they have. */
    struct shadow_route *route = traffic_peer(rank)->route;
    moment_add(receive->moment, &route->latency, 2);
    traffic_pass(receive->moment, &route->bulk_in, route, MIN(bytes, receive->capacity));
    struct moment acknowledged = *receive->moment;
    moment_add(&acknowledged, &route->latency, 1);
    send_stamp(rank, STAMP_TRANSFER, offer->handle, 0, &acknowledged, NULL);
}
