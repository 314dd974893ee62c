/* Brings the fabric up on all ranks or on none, and joins it to the lanes. */
#include "core/fabric.h"

#include "base/clock.h"
#include "core/attention.h"
#include "core/liveness.h"
#include "core/progress.h"
#include "core/symmetric.h"
#include "ofi/extents.h"

static const uint64_t brisk_poll_ns = 50 * MICROSECOND_NS;
static const uint64_t backlog_poll_ns = 200 * MICROSECOND_NS;
static const uint64_t idle_poll_ns = MILLISECOND_NS;
static const uint64_t afterglow_ns = 5 * MILLISECOND_NS;
static const uint64_t nap_ns = 500 * MICROSECOND_NS;
static const uint64_t closing_patience_ns = 200 * MILLISECOND_NS;

/* The first greeting makes the connections, so the second leaves with no more help from its sender,
 * who may then block in the launcher. */
enum {
    GREETINGS = 2
};

struct greeting {
    uint64_t job_key;
    uint64_t number;
};

struct fabric fabric;

/* The lane's lock guards each. */
static struct side {
    struct ofi_endpoint *endpoint;
    struct ofi_transfers *transfers;
    int greetings_heard[GREETINGS];
    uint64_t now_ns; /* Of the round under way. */
} sides[LANES];

static bool is_polled_by_clock;
static _Atomic uint64_t served_ns; /* When the progress thread last found work. */

/* Starting */

/* What a rank tells the others at each step: that it has failed, or else its facts. */
struct report {
    bool has_failed;
    union {
        struct error cause;
        struct {
            struct ofi_traits traits;
            struct {
                char name[OFI_NAME_BYTES];
                struct ofi_place list;
            } lanes[LANES];
        } facts;
    };
};

struct agreement {
    const struct report *mine;
    struct ofi_traits common;
    bool has_failed; /* Some rank has, as every rank sees. */
    struct error *error;
    struct report *next; /* Takes a failure that only this rank has seen. */
};

static void take_packet(void *owner, const void *bytes, size_t length)
{
    struct side *side = owner;
    struct greeting greeting;
    if (LIKELY(fabric.is_up)) {
        wire_receive(&network.lanes[side - sides].wire, 0, bytes, length, side->now_ns);
    } else if (length == sizeof greeting) {
        memcpy(&greeting, bytes, sizeof greeting);
        if (greeting.job_key == job.key && greeting.number < GREETINGS)
            side->greetings_heard[greeting.number]++;
    }
}

static void take_failure(uint32_t peer)
{
    liveness_report((int)peer, WIRE_STALLED);
}

/* A device's atomics are not atomic with a processor's, so neighbours would have to go through the
 * device too. They are better served by processors everywhere. A profile records only those. */
static bool wants_atomics(void)
{
    return (engine.settings.transport == TRANSPORT_OFI || job.host_count == engine.size) &&
           !*engine.settings.profile;
}

static bool open_side(enum lane_id id, const struct ofi_wish *wish, struct report *mine,
                      struct error *error)
{
    struct side *side = &sides[id];
    side->endpoint =
        ofi_open(wish, (struct ofi_events){side, take_packet, ofi_transfers_finished}, error);
    if (!side->endpoint)
        return false;
    const struct ofi_facts *facts = ofi_facts(side->endpoint);
    mine->facts.traits = facts->traits;
    memcpy(mine->facts.lanes[id].name, facts->name, sizeof facts->name);
    if (!(id == LANE_BULK ? facts->traits.has_rma : facts->traits.has_atomics))
        return true;
    side->transfers =
        ofi_transfers_create(side->endpoint, &network.lanes[id].wire, wish->peer_count,
                             take_failure, &mine->facts.lanes[id].list);
    return side->transfers || error_set(error, "%s", facts->last_failure.text);
}

static void close_sides(void)
{
    for (struct side *side = sides; side < sides + LANES; side++) {
        if (side->endpoint)
            ofi_close(side->endpoint);
        if (side->transfers)
            ofi_transfers_destroy(side->transfers);
        *side = (struct side){0};
    }
}

static void add_peer(struct agreement *agreement, int rank, const struct report *report)
{
    const struct ofi_traits *theirs = &report->facts.traits;
    struct ofi_traits *common = &agreement->common;
    struct report *next = agreement->next;
    if (strncmp(theirs->provider, common->provider, sizeof common->provider) != 0 ||
        theirs->address_format != common->address_format)
        next->has_failed = !error_set(
            &next->cause, "its provider is %s, but rank %d has %.31s or another kind of address",
            common->provider, rank, theirs->provider);
    common->packet_bytes = MIN(common->packet_bytes, theirs->packet_bytes);
    common->has_rma &= theirs->has_rma;
    common->has_atomics &= theirs->has_atomics;
    for (int id = 0; id < LANES && !next->has_failed; id++) {
        next->has_failed = !ofi_add_peer(sides[id].endpoint, (uint32_t)rank,
                                         report->facts.lanes[id].name, &next->cause);
        if (sides[id].transfers)
            ofi_transfers_add_peer(sides[id].transfers, (uint32_t)rank,
                                   report->facts.lanes[id].list);
    }
}

static void read_report(void *argument, int rank, const void *bytes, size_t length)
{
    struct agreement *agreement = argument;
    struct report report = {0};
    memcpy(&report, bytes, MIN(length, sizeof report));
    if (agreement->has_failed)
        return;
    agreement->has_failed = report.has_failed;
    if (report.has_failed)
        error_set(agreement->error, "at rank %d on %.63s, %.400s", rank,
                  job.hosts[job.host_of[rank]].name, report.cause.text);
    else if (agreement->next && !agreement->next->has_failed && !agreement->mine->has_failed)
        add_peer(agreement, rank, &report);
}

/* Collective. Returns whether no rank has failed. */
static bool agree(struct agreement *agreement)
{
    const struct report *mine = agreement->mine;
    size_t length = offsetof(struct report, cause);
    if (mine->has_failed)
        length += strlen(mine->cause.text);
    else if (agreement->next)
        length += sizeof mine->facts;
    if (!launcher_exchange(&job.launcher, mine, length, read_report, agreement, agreement->error))
        fatal(NULL, "%s", agreement->error->text);
    return !agreement->has_failed;
}

static bool has_greeted(unsigned number)
{
    bool has = true;
    for (struct side *side = sides; side < sides + LANES; side++) {
        while (ofi_poll(side->endpoint))
            continue;
        has &= side->greetings_heard[number] == 2 && !ofi_has_backlog(side->endpoint);
    }
    return has;
}

/* An active port is no proof of a path, so each rank greets the one before it and the one after. */
static bool try_endpoints(struct error *error)
{
    int partners[] = {(engine.rank + engine.size - 1) % engine.size,
                      (engine.rank + 1) % engine.size};
    struct timespec nap = clock_timespec(nap_ns);
    uint64_t naps_left = engine.settings.peer_timeout_ns / nap_ns; /* A stall uses none up. */
    for (unsigned number = 0; number < GREETINGS; number++) {
        struct greeting greeting = {job.key, number};
        for (int id = 0; id < LANES; id++)
            for (size_t i = 0; i < COUNT_OF(partners); i++)
                ofi_send(sides[id].endpoint, (uint32_t)partners[i],
                         &(struct iovec){&greeting, sizeof greeting}, 1);
        while (!has_greeted(number)) {
            if (naps_left-- > 0) {
                nanosleep(&nap, NULL);
                continue;
            }
            struct error provider;
            fabric_explain(&provider);
            return error_set(error, "rank %d or %d did not answer over %.300s", partners[0],
                             partners[1], provider.text);
        }
    }
    return true;
}

bool fabric_start(enum ofi_choice choice, const struct network_address *address,
                  struct error *error)
{
    struct ofi_wish wish = {.choice = choice,
                            .wants_atomics = wants_atomics(),
                            .peer_count = (uint32_t)engine.size,
                            .job_key = job.key,
                            .ports = engine.settings.ports,
                            .address = address->address};
    struct report opening = {0};
    struct report trial = {0};
    struct error cause;
    for (int id = 0; id < LANES && !opening.has_failed; id++)
        opening.has_failed = !open_side(id, &wish, &opening, &cause);
    struct agreement facts = {&opening, opening.facts.traits, .error = error, .next = &trial};
    if (opening.has_failed)
        opening.cause = cause;

    bool are_open = agree(&facts);
    if (are_open && !trial.has_failed)
        trial.has_failed = !try_endpoints(&trial.cause);
    if (!are_open || !agree(&(struct agreement){&trial, .error = error})) {
        close_sides();
        return false;
    }
    fabric =
        (struct fabric){.is_up = true,
                        .pins_memory = ofi_facts(sides[LANE_BULK].endpoint)->pins_memory,
                        .packet_bytes = facts.common.packet_bytes,
                        .streams = facts.common.has_rma ? sides[LANE_BULK].transfers : NULL,
                        .atomics = facts.common.has_atomics ? sides[LANE_URGENT].transfers : NULL};
    return true;
}

/* Running */

/* No piece of a burst belongs to two packets. */
static bool send_burst(struct lane *lane)
{
    struct ofi_endpoint *endpoint = sides[lane - network.lanes].endpoint;
    const struct wire_burst *burst = &lane->burst;
    size_t bytes = 0;
    for (unsigned first = 0, end = 1; end <= burst->piece_count; end++) {
        bytes += burst->pieces[end - 1].iov_len;
        if (bytes < burst->segment_bytes && end < burst->piece_count)
            continue;
        if (!ofi_send(endpoint, burst->peer, &burst->pieces[first], end - first))
            return false;
        first = end;
        bytes = 0;
    }
    return true;
}

/* Packets wait behind the provider's streams, for as long as those take. So silence there shows
 * nothing while it is busy, and it is the heartbeats on the urgent lane that find a dead peer. */
static void take_bulk_trouble(void *owner, uint32_t peer, enum wire_trouble trouble)
{
    (void)owner;
    if (trouble != WIRE_SILENT || !fabric_streams_to((int)peer) ||
        ofi_is_refusing(sides[LANE_BULK].endpoint, peer))
        liveness_report((int)peer, trouble);
}

void fabric_connect(void)
{
    network.lanes[LANE_BULK].wire.config.events.trouble = take_bulk_trouble;
    for (int id = 0; id < LANES; id++) {
        network.lanes[id].send_to_rank = send_burst;
        int descriptor = ofi_facts(sides[id].endpoint)->descriptor;
        if (descriptor >= 0)
            network.wakers[network.waker_count++] = descriptor;
        is_polled_by_clock |= descriptor < 0;
    }
    if (fabric.atomics)
        symmetric_hide_views(); /* Leads this rank's atomics on its own memory here too. */
}

/* Another thread may be inside the provider, and this one may be in a signal's handler. */
void fabric_close(void)
{
    uint64_t give_up_ns = clock_now_ns() + closing_patience_ns;
    for (int id = 0; id < LANES; id++)
        while (!lock_try(&network.lanes[id].lock))
            if (clock_now_ns() > give_up_ns)
                return;
    for (int id = 0; id < LANES; id++)
        ofi_close(sides[id].endpoint);
}

static void expose_to(enum lane_id id, const struct ofi_exposure *exposure)
{
    static atomic_flag has_noticed = ATOMIC_FLAG_INIT;
    struct error cause;
    struct lane *lane = network_lock(id);
    if (!ofi_expose(sides[id].transfers, exposure, &cause) && job.group.index == 0 &&
        !atomic_flag_test_and_set(&has_noticed))
        notice("messages will stand in for RDMA on some memory, since %s", cause.text);
    lock_release(&lane->lock);
}

/* The heap is usable in whole chunks, and fewer registrations are cheaper. Pinning commits every
 * page, and a program may ask for more than the host has and touch little of it. */
void fabric_expose(enum region_id id, char *base, size_t bytes)
{
    if (id == REGION_HEAP)
        bytes = ROUND_UP(bytes, REFLEX_CHUNK_BYTES);
    struct ofi_exposure exposure = {id, base, bytes,
                                    fabric.pins_memory ? job.memory_per_rank / 4 * 3 : SIZE_MAX};
    if (fabric.streams)
        expose_to(LANE_BULK, &exposure);
    if (fabric.atomics && id != REGION_WINDOWS)
        expose_to(LANE_URGENT, &exposure);
}

static bool poll_side(enum lane_id id, uint64_t now_ns, bool thorough)
{
    struct lane *lane = &network.lanes[id];
    struct side *side = &sides[id];
    if (thorough)
        lock_acquire(&lane->lock);
    else if (!lock_try(&lane->lock))
        return false;
    side->now_ns = now_ns;
    bool moved = ofi_poll(side->endpoint);
    moved |= side->transfers && ofi_transfers_advance(side->transfers);
    if (wire_may_send(&lane->wire))
        lane_send(lane, now_ns);
    if (moved)
        atomic_store_explicit(&lane->received_ns, now_ns, memory_order_relaxed);
    else if (thorough)
        moved = !ofi_arm(side->endpoint);
    lock_release(&lane->lock);
    if (UNLIKELY(ofi_has_backlog(side->endpoint)))
        attention_expect_tick();
    return moved;
}

bool fabric_run(enum lane_id id, uint64_t now_ns, bool polls, bool thorough)
{
    bool moved = polls && poll_side(id, now_ns, thorough);
    if (moved && is_polled_by_clock && this_thread.is_internal)
        atomic_store_explicit(&served_ns, now_ns, memory_order_relaxed);
    bool reads_sockets = thorough || (polls && engine_has_guests());
    return lane_run(&network.lanes[id], now_ns, reads_sockets, thorough) || moved;
}

bool fabric_arm(void)
{
    bool is_armed = true;
    for (int id = 0; id < LANES && is_armed; id++) {
        if (!lock_try(&network.lanes[id].lock))
            return false;
        is_armed = ofi_arm(sides[id].endpoint);
        lock_release(&network.lanes[id].lock);
    }
    return is_armed;
}

uint64_t fabric_deadline_ns(void)
{
    uint64_t now_ns = clock_now_ns();
    if (is_polled_by_clock &&
        (network_is_streaming() ||
         now_ns < atomic_load_explicit(&served_ns, memory_order_relaxed) + afterglow_ns))
        return now_ns + brisk_poll_ns;
    if (ofi_has_backlog(sides[LANE_URGENT].endpoint) || ofi_has_backlog(sides[LANE_BULK].endpoint))
        return now_ns + backlog_poll_ns;
    /* A provider that resends has timers of its own, which run only when it is polled. */
    return is_polled_by_clock || !network_is_drained() ? now_ns + idle_poll_ns : NEVER_NS;
}

void fabric_explain(struct error *error)
{
    const struct ofi_facts *facts = NULL;
    struct error failure = {""};
    for (int id = 0; id < LANES; id++) {
        struct lane *lane = network_lock(id);
        facts = ofi_facts(sides[id].endpoint);
        if (*facts->last_failure.text)
            error_set(&failure, " (its last error: %.200s)", facts->last_failure.text);
        lock_release(&lane->lock);
    }
    error_set(error, "libfabric's %s on %s%.250s", facts->traits.provider, facts->device,
              failure.text);
}

void fabric_describe(FILE *out)
{
    const struct ofi_facts *facts = ofi_facts(sides[LANE_BULK].endpoint);
    fprintf(out, "ofi=%d provider=%s device=%s rma=%s atomics=%s",
            engine.size - engine.neighbour_count, facts->traits.provider, facts->device,
            fabric.streams ? "native" : "messages", fabric.atomics ? "native" : "messages");
}
