/* Opens and closes an endpoint, and keeps its registered memory. */
#include "ofi/parts.h"

#include <limits.h>
#include <pthread.h>
#include <rdma/fi_cm.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>

enum {
    SLOTS_PER_SLAB = 2 * MOST_RECEIVES,
    LEAST_PACKET_BYTES = 1232, /* What the protocol sends unasked. */
    KEYS_TO_TRY = 8,
    PORTS_TO_TRY = 32,
};

/* Whole pages of its own, since registering may keep them from a forked child. */
struct slab {
    struct slab *next;
    struct slot slots[SLOTS_PER_SLAB];
};

static bool demands(const struct ofi_endpoint *endpoint, int memory_mode)
{
    return endpoint->provider.info->domain_attr->mr_mode & memory_mode;
}

/* Keys that Sinew chooses start at random, since they alone keep strangers from the memory. */
static uint64_t next_key(const struct ofi_endpoint *endpoint)
{
    static _Atomic uint64_t next;
    uint64_t first = 0;
    if (atomic_load(&next) == 0 && getentropy(&first, sizeof first) == 0)
        atomic_store(&next, first);
    size_t bytes = endpoint->provider.info->domain_attr->mr_key_size;
    uint64_t key = atomic_fetch_add(&next, 1);
    return bytes > 0 && bytes < sizeof key ? key % (UINT64_C(1) << bytes * CHAR_BIT) : key;
}

static uint64_t access_for(unsigned uses)
{
    return (uses & OFI_AS_SOURCE ? FI_SEND | FI_WRITE : 0) |
           (uses & OFI_AS_DESTINATION ? FI_RECV | FI_READ : 0) |
           (uses & OFI_PEERS_READ ? FI_REMOTE_READ : 0) |
           (uses & OFI_PEERS_WRITE ? FI_REMOTE_WRITE : 0);
}

static int open_region(struct ofi_endpoint *endpoint, const void *start, size_t bytes,
                       unsigned uses, struct fid_mr **region)
{
    int result = -FI_ENOKEY;
    for (int attempt = 0; attempt < KEYS_TO_TRY && result == -FI_ENOKEY; attempt++)
        result =
            fi_mr_reg(endpoint->domain, start, bytes, access_for(uses), 0,
                      demands(endpoint, FI_MR_PROV_KEY) ? 0 : next_key(endpoint), 0, region, NULL);
    if (result != 0 || !demands(endpoint, FI_MR_ENDPOINT))
        return result;
    result = fi_mr_bind(*region, &endpoint->endpoint->fid, 0);
    if (result == 0)
        result = fi_mr_enable(*region);
    if (result != 0)
        fi_close(&(*region)->fid);
    return result;
}

struct ofi_memory *ofi_register(struct ofi_endpoint *endpoint, const void *start, size_t bytes,
                                unsigned uses, struct ofi_place *place)
{
    struct fid_mr *region;
    int result = open_region(endpoint, start, bytes, uses, &region);
    if (result != 0) {
        error_set(&endpoint->facts.last_failure, "cannot register %zu bytes: %s; check `ulimit -l`",
                  bytes, libfabric.strerror(-result));
        return NULL;
    }
    struct ofi_memory *memory = allocate(1, sizeof *memory);
    memory->region = region;
    memory->descriptor = fi_mr_desc(region);
    list_append(&endpoint->memories, &memory->link);
    if (place)
        *place = (struct ofi_place){fi_mr_key(region),
                                    demands(endpoint, FI_MR_VIRT_ADDR) ? (uintptr_t)start : 0};
    return memory;
}

void ofi_deregister(struct ofi_memory *memory)
{
    fi_close(&memory->region->fid);
    list_remove(&memory->link);
    free(memory);
}

static bool add_slab(struct ofi_endpoint *endpoint)
{
    struct slab *slab = allocate_sparse(1, sizeof *slab);
    struct ofi_memory *memory = NULL;
    if (endpoint->facts.needs_local_memory) {
        memory =
            ofi_register(endpoint, slab, sizeof *slab, OFI_AS_SOURCE | OFI_AS_DESTINATION, NULL);
        if (!memory) {
            munmap(slab, sizeof *slab);
            return false;
        }
    }
    slab->next = endpoint->slabs;
    endpoint->slabs = slab;
    for (struct slot *slot = slab->slots; slot < slab->slots + SLOTS_PER_SLAB; slot++) {
        slot->own_descriptor = memory ? memory->descriptor : NULL;
        list_append(&endpoint->free_slots, &slot->link);
    }
    return true;
}

struct slot *endpoint_take_slot(struct ofi_endpoint *endpoint)
{
    if (UNLIKELY(list_is_empty(&endpoint->free_slots)) && !add_slab(endpoint))
        return NULL;
    struct slot *slot = CONTAINER_OF(endpoint->free_slots.previous, struct slot, link);
    list_remove(&slot->link);
    return slot;
}

static int open_completions(struct ofi_endpoint *endpoint)
{
    struct fi_cq_attr attributes = {.size = MOST_RECEIVES + MOST_TRANSMISSIONS,
                                    .format = FI_CQ_FORMAT_MSG,
                                    .wait_obj = FI_WAIT_FD};
    if (endpoint->provider.wakes_sleepers &&
        fi_cq_open(endpoint->domain, &attributes, &endpoint->completions, NULL) == 0) {
        if (fi_control(&endpoint->completions->fid, FI_GETWAIT, &endpoint->facts.descriptor) != 0)
            endpoint->facts.descriptor = -1;
        return 0;
    }
    attributes.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(endpoint->domain, &attributes, &endpoint->completions, NULL);
}

static bool open_objects(struct ofi_endpoint *endpoint, struct error *error)
{
    struct fi_info *info = endpoint->provider.info;
    struct fi_av_attr table = {.type = info->domain_attr->av_type, .count = endpoint->peer_count};
    size_t name_bytes = sizeof endpoint->facts.name;
    int result;
    const char *step;
#define FAILS(name, call) (step = (name), (result = (call)) != 0)
    if (FAILS("fabric", libfabric.fabric(info->fabric_attr, &endpoint->fabric, NULL)) ||
        FAILS("domain", fi_domain(endpoint->fabric, info, &endpoint->domain, NULL)) ||
        FAILS("address table", fi_av_open(endpoint->domain, &table, &endpoint->addresses, NULL)) ||
        FAILS("completion queue", open_completions(endpoint)) ||
        FAILS("endpoint", fi_endpoint(endpoint->domain, info, &endpoint->endpoint, NULL)) ||
        FAILS(step, fi_ep_bind(endpoint->endpoint, &endpoint->addresses->fid, 0)) ||
        FAILS(step,
              fi_ep_bind(endpoint->endpoint, &endpoint->completions->fid, FI_TRANSMIT | FI_RECV)) ||
        FAILS(step, fi_enable(endpoint->endpoint)) ||
        FAILS(step, fi_getname(&endpoint->endpoint->fid, endpoint->facts.name, &name_bytes))) {
        endpoint->has_lost_port = result == -FI_EADDRINUSE;
        return error_set(error, "cannot open the %s of libfabric's %s on %s: %s", step,
                         endpoint->facts.traits.provider, endpoint->facts.device,
                         libfabric.strerror(-result));
    }
#undef FAILS
    return true;
}

static void note_facts(struct ofi_endpoint *endpoint)
{
    const struct fi_info *info = endpoint->provider.info;
    struct ofi_facts *facts = &endpoint->facts;
    struct ofi_traits *traits = &facts->traits;
    snprintf(traits->provider, sizeof traits->provider, "%s", info->fabric_attr->prov_name);
    snprintf(facts->device, sizeof facts->device, "%s", info->domain_attr->name);
    traits->address_format = info->addr_format;
    traits->packet_bytes = (uint32_t)MIN(info->ep_attr->max_msg_size, WIRE_MAX_PACKET_BYTES);
    traits->has_rma = info->caps & FI_RMA;
    facts->pins_memory = endpoint->provider.pins_memory;
    facts->needs_local_memory = demands(endpoint, FI_MR_LOCAL);
    endpoint->inject_bytes = info->tx_attr->inject_size;
    endpoint->most_transmissions = MIN(info->tx_attr->size, MOST_TRANSMISSIONS);
}

static bool set_up(struct ofi_endpoint *endpoint, const struct ofi_wish *wish, struct error *error)
{
    if (!provider_choose(wish, &endpoint->provider, error))
        return false;
    note_facts(endpoint);
    struct ofi_traits *traits = &endpoint->facts.traits;
    if (traits->packet_bytes < LEAST_PACKET_BYTES)
        return error_set(error, "libfabric's %s carries messages of only %u bytes",
                         traits->provider, traits->packet_bytes);
    if (!open_objects(endpoint, error))
        return false;
    traits->has_atomics = wish->wants_atomics && traffic_can_do_atomics(endpoint);
    return traffic_post_receives(endpoint) ||
           error_set(error, "%s", endpoint->facts.last_failure.text);
}

static struct ofi_endpoint *try_open(const struct ofi_wish *wish, struct ofi_events events,
                                     bool *has_lost_port, struct error *error)
{
    struct ofi_endpoint *endpoint = allocate(1, sizeof *endpoint);
    endpoint->events = events;
    endpoint->facts.descriptor = -1;
    endpoint->peer_count = wish->peer_count;
    endpoint->peers = allocate(wish->peer_count + 1, sizeof *endpoint->peers);
    list_init(&endpoint->memories);
    list_init(&endpoint->free_slots);
    list_init(&endpoint->backlog);

    /* The threads that a provider starts must get none of the program's signals. */
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    bool is_open = set_up(endpoint, wish, error);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (is_open)
        return endpoint;
    *has_lost_port = endpoint->has_lost_port;
    ofi_close(endpoint);
    return NULL;
}

/* Two ranks' providers can bind the same port of a range. Only one can then listen on it, and the
 * other's next try passes it by. */
struct ofi_endpoint *ofi_open(const struct ofi_wish *wish, struct ofi_events events,
                              struct error *error)
{
    struct ofi_endpoint *endpoint = NULL;
    bool has_lost_port = true;
    for (int attempt = 0; !endpoint && has_lost_port && attempt < PORTS_TO_TRY; attempt++)
        endpoint = try_open(wish, events, &has_lost_port, error);
    return endpoint;
}

static void deregister_all(struct ofi_endpoint *endpoint)
{
    LIST_EACH (struct ofi_memory, memory, &endpoint->memories, link)
        ofi_deregister(memory);
}

#define CLOSE(object) (void)((object) && fi_close(&(object)->fid))

/* Memory that is bound to the endpoint goes before it. Any other goes after its receives. */
void ofi_close(struct ofi_endpoint *endpoint)
{
    if (endpoint->endpoint && demands(endpoint, FI_MR_ENDPOINT))
        deregister_all(endpoint);
    CLOSE(endpoint->endpoint);
    deregister_all(endpoint);
    CLOSE(endpoint->completions);
    CLOSE(endpoint->addresses);
    CLOSE(endpoint->domain);
    CLOSE(endpoint->fabric);
    if (endpoint->provider.info)
        libfabric.freeinfo(endpoint->provider.info);
    for (struct slab *slab; (slab = endpoint->slabs);) {
        endpoint->slabs = slab->next;
        munmap(slab, sizeof *slab);
    }
    free(endpoint->peers);
    free(endpoint);
}

const struct ofi_facts *ofi_facts(const struct ofi_endpoint *endpoint)
{
    return &endpoint->facts;
}

bool ofi_add_peer(struct ofi_endpoint *endpoint, uint32_t peer, const char name[OFI_NAME_BYTES],
                  struct error *error)
{
    int count = fi_av_insert(endpoint->addresses, name, 1, &endpoint->peers[peer].address, 0, NULL);
    return count == 1 || error_set(error, "libfabric's %s does not take the address of rank %u",
                                   endpoint->facts.traits.provider, peer);
}
