/* Plans the reflex for this job and host, and keeps its view of this rank up to date. */
#include "core/offload.h"

#include "base/keeper.h"
#include "core/engine.h"
#include "core/network.h"
#include "core/symmetric.h"
#include "reflex/access.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Chunks are committed whole, so they may take at most this part of a rank's share of memory. */
enum {
    MEMORY_DIVISOR = 4
};

_Static_assert((int)REFLEX_MAX_DESCRIPTORS <= (int)PARCEL_MAX_DESCRIPTORS, "one parcel holds them");
_Static_assert((int)REFLEX_MAX_INTERFACES > (int)NETWORK_MAX_ADDRESSES, "loopback is one more");

struct offload offload;

static _Atomic size_t chunks_added[SYMMETRIC_REGIONS];

bool offload_is_expected(void)
{
    if (engine.size > 0)
        return offload.reflex.rank != NULL;
    struct settings settings;
    struct error reported_later;
    struct launcher_hints hints = launcher_hints();
    return hints.may_be_several && settings_load(&settings, &reported_later) &&
           settings.reflex != REFLEX_OFF && settings.transport != TRANSPORT_OFI &&
           (settings.transport == TRANSPORT_UDP || hints.size == 0 ||
            hints.ranks_on_host != hints.size);
}

static void plan_interfaces(struct reflex_shape *shape)
{
    for (unsigned i = 0; i < network.directory.local_count; i++) {
        const struct network_address *local = &network.directory.locals[i];
        unsigned known = 0;
        while (known < shape->interface_count && shape->interfaces[known] != local->interface_index)
            known++;
        if (local->is_ethernet && known == shape->interface_count)
            shape->interfaces[shape->interface_count++] = local->interface_index;
    }
}

/* The reflex sends only by each peer's first route, and only if its interface is certain. Where the
 * kernel would pick another source for a routed peer, the way may lead through a VPN. */
static struct reflex_peer *plan_peers(void)
{
    struct reflex_peer *peers = allocate((size_t)engine.size, sizeof *peers);
    for (uint32_t rank = 0; rank < (uint32_t)engine.size; rank++) {
        if (directory_route_count(&network.directory, rank) == 0)
            continue;
        const struct route *route = directory_routes(&network.directory, rank);
        if (route->is_pinned && !route->is_direct)
            continue;
        peers[rank] = (struct reflex_peer){
            .interface = network.directory.locals[route->local].interface_index,
            .port = htons(job.ports[rank][URGENT_FLOW]),
            .is_ipv6 = !IN6_IS_ADDR_V4MAPPED(&route->remote)};
        memcpy(peers[rank].address, &route->remote, sizeof route->remote);
    }
    return peers;
}

/* The first rank's round of its host's ranks, for their sockets. */
struct roll_call {
    int called;
    struct parcel latest;
};

static struct parcel own_sockets(void)
{
    struct parcel parcel = {.words = {(uint64_t)engine.rank}, .descriptor_count = FLOWS};
    memcpy(parcel.descriptors, network.sockets.descriptors, FLOWS * sizeof(int));
    return parcel;
}

static bool call_member(void *owner, struct reflex_member *member, struct error *error)
{
    struct roll_call *roll = owner;
    int index = roll->called++;
    parcel_close(&roll->latest);
    if (index > 0 && !host_group_fetch(&job.group, index, &roll->latest, error))
        return false;
    struct parcel shown = index > 0 ? roll->latest : own_sockets();
    member->rank = (uint32_t)shown.words[0];
    memcpy(member->sockets, shown.descriptors, sizeof member->sockets);
    return true;
}

static bool load_for_host(struct reflex_shape shape, struct roll_call *roll, struct error *error)
{
    plan_interfaces(&shape);
    if (shape.interface_count == 0)
        return error_set(error, "interfaces other than Ethernet are not supported");
    struct reflex_peer *peers = plan_peers();
    struct reflex_plan plan = {shape, peers, call_member, roll};
    bool loaded = reflex_load(&offload.reflex, &plan, engine.settings.reflex_helper, error);
    parcel_close(&roll->latest);
    free(peers);
    return loaded;
}

/* The host's first rank decides for all: one program serves them, or none does. */
static bool decide(const struct reflex_shape *shape, struct error *error)
{
    struct roll_call roll = {0};
    struct error cause;
    if (engine.settings.reflex != REFLEX_OFF && !load_for_host(*shape, &roll, &cause)) {
        if (engine.settings.reflex == REFLEX_ON)
            return error_set(error, "SINEW_REFLEX=on, but %s", cause.text);
        offload.why_not = cause;
    }
    for (int index = MAX(roll.called, 1); index < job.group.count; index++)
        if (!host_group_fetch(&job.group, index, NULL, error))
            return false;
    return true;
}

static bool load_and_share(struct reflex_shape *shape, struct error *error)
{
    struct reflex *reflex = &offload.reflex;
    struct parcel parcel = own_sockets();
    if (job.group.index == 0 ? !decide(shape, error)
                             : !host_group_offer(&job.group, &parcel, error))
        return false;
    parcel =
        (struct parcel){{shape->chunks_per_rank}, .descriptor_count = reflex->descriptor_count};
    memcpy(parcel.descriptors, reflex->descriptors, sizeof reflex->descriptors);
    if (!host_group_broadcast(&job.group, 0, &parcel, error))
        return false;
    shape->chunks_per_rank = (uint32_t)parcel.words[0];
    reflex->descriptor_count = MIN(parcel.descriptor_count, (int)REFLEX_MAX_DESCRIPTORS);
    memcpy(reflex->descriptors, parcel.descriptors, sizeof reflex->descriptors);
    return true;
}

bool offload_helper_differs(struct error *how)
{
    return engine.size > 1 && engine.settings.reflex == REFLEX_AUTO &&
           reflex_helper_differs(engine.settings.reflex_helper, how);
}

static void mention_other_helpers(void)
{
    struct error how;
    if (job.first_with_other_helper == engine.rank && offload_helper_differs(&how))
        notice("%s. On such hosts the progress thread serves this job.", how.text);
}

/* Relays run between hosts' first ranks. Of two, neither has anybody to pass a value on to. */
static bool has_use_for_relays(void)
{
    int leaders = 0;
    for (int rank = 0; rank < engine.size; rank++)
        leaders += engine.leader_of[rank] == rank;
    return leaders > 2;
}

bool offload_start(struct error *error)
{
    uint64_t heap_bytes =
        MIN(engine.settings.reflex_memory_bytes, job.memory_per_rank / MEMORY_DIVISOR);
    uint64_t chunks = REFLEX_GLOBALS_CHUNKS + 2 * (heap_bytes / REFLEX_CHUNK_BYTES);
    struct reflex_shape shape = {
        .job_key = job.key,
        .peer_count = (uint32_t)engine.size,
        .rank_count = (uint32_t)job.group.count,
        .chunks_per_rank = (uint32_t)MIN(chunks, (uint64_t)REFLEX_MAX_CHUNKS_PER_RANK),
        .runs_relays = has_use_for_relays(),
    };
    mention_other_helpers();
    if (!load_and_share(&shape, error))
        return false;
    if (offload.reflex.descriptor_count == 0)
        return engine.settings.reflex != REFLEX_ON ||
               error_set(error, "SINEW_REFLEX=on here, but not on this host's first rank");
    if (!reflex_join(&offload.reflex, &shape, (unsigned)job.group.index, error))
        return false;
    SHARED_STORE(&offload.reflex.rank->credit_kib,
                 (uint32_t)MIN(network.sockets.capacity_bytes / KIB, UINT16_MAX));
    return true;
}

void offload_create_chunks(struct parcel *chunks, size_t count)
{
    struct settings settings = engine.settings;
    struct error reported_later;
    if (engine.size > 0 || settings_load(&settings, &reported_later))
        chunks->descriptor_count = reflex_create_chunks(
            chunks->descriptors, (int)MIN(count, PARCEL_MAX_DESCRIPTORS), settings.reflex_helper);
}

size_t offload_heap_chunk_budget(void)
{
    return offload.reflex.rank ? (offload.reflex.chunks_per_rank - REFLEX_GLOBALS_CHUNKS) / 2 : 0;
}

size_t offload_chunks_left(void)
{
    size_t budget = offload_heap_chunk_budget();
    return budget - MIN(budget, chunks_added[REGION_HEAP] + chunks_added[REGION_WINDOWS]);
}

/* If a batch fails the region's later chunks stay out too, and the host serves them. */
void offload_add_chunks(enum region_id region, size_t first, const struct parcel *chunks)
{
    if (offload.reflex.rank && chunks->descriptor_count > 0 && first == chunks_added[region] &&
        reflex_add_chunks(&offload.reflex, region, (uint32_t)first, chunks->descriptors,
                          (uint32_t)chunks->descriptor_count))
        chunks_added[region] += (size_t)chunks->descriptor_count;
}

void offload_expose(enum region_id region, size_t bytes)
{
    if (offload.reflex.rank)
        SHARED_STORE(&offload.reflex.rank->served_bytes[region],
                     MIN(bytes, chunks_added[region] * REFLEX_CHUNK_BYTES));
}

void offload_watch(const void *memory, size_t bytes)
{
    struct reflex_rank *rank = offload.reflex.rank;
    if (!rank)
        return;
    struct remote self;
    bool is_range = memory && symmetric_find(memory, bytes, engine.rank, &self);
    SHARED_STORE(&rank->watched_start, is_range ? self.address : 0);
    SHARED_STORE(&rank->watched_end, is_range ? self.address + bytes : bytes > 0 ? UINT64_MAX : 0);
    SHARED_EXCHANGE(&rank->waiter_sleeps, 1);
}

void offload_unwatch(void)
{
    if (offload.reflex.rank)
        SHARED_STORE(&offload.reflex.rank->waiter_sleeps, 0);
}

void offload_set_polling(bool program_polls)
{
    if (offload.reflex.rank)
        SHARED_STORE(&offload.reflex.rank->polls_sockets, program_polls);
}

bool offload_watch_for_thread(bool watching)
{
    struct reflex_rank *rank = offload.reflex.rank;
    if (!rank)
        return false;
    if (SHARED_LOAD(&rank->thread_sleeps) != watching)
        SHARED_EXCHANGE(&rank->thread_sleeps, watching);
    return watching && inbox_has_record(rank);
}

/* Another thread may still send, so the packet socket and its keeper close with the process. */
void offload_finish(void)
{
    const struct bypass *bypass = &network.lanes[LANE_URGENT].bypass;
    reflex_leave(&offload.reflex, engine.settings.reflex_helper);
    if (bypass_has_socket(bypass))
        keeper_hold(&bypass->descriptor, 1);
}

void offload_disown(void)
{
    while (offload.reflex.descriptor_count > 0)
        close(offload.reflex.descriptors[--offload.reflex.descriptor_count]);
}
