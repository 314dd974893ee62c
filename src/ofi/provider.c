/* Loads libfabric, and chooses among its providers and their devices. */
#include "base/hash.h"
#include "ofi/devices.h"
#include "ofi/parts.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

/* The first release in which a provider may be asked for all of the hints below. */
#define OLDEST_VERSION FI_VERSION(1, 9)

/* In order of preference. Verbs also drives EFA's and Omni-Path's devices, but badly. */
static const char *const hardware_providers[] = {"cxi", "efa", "psm2", "opx", "verbs", "psm3"};

/* Their descriptors tell of all that needs a poll, where others' tell only of what has been polled.
 * And their domains are separate, where PSM gives a process the same one twice. */
static const char *const plain_providers[] = {"verbs", "tcp", "net", "udp"};

struct libfabric libfabric;

/* A layered provider has a name such as "tcp;ofi_rxm". */
static bool is_over(const char *name, const char *core)
{
    return strcspn(name, ";") == strlen(core) && strncmp(name, core, strlen(core)) == 0;
}

static bool is_over_any(const char *name, const char *const *cores, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_over(name, cores[i]))
            return true;
    return false;
}

static bool is_plain(const char *name)
{
    return is_over_any(name, plain_providers, COUNT_OF(plain_providers));
}

static void suggest(const char *name, const char *value)
{
    setenv(name, value, false); /* NOLINT(concurrency-mt-unsafe): providers have no other input. */
}

static void suggest_settings(const struct ofi_wish *wish)
{
    /* RxM would keep 4096 buffers of 16 KiB for TCP, and take 10 ms to accept a connection. */
    _Static_assert(WIRE_MAX_PACKET_BYTES <= 9216, "a packet fits one buffer");
    suggest("FI_OFI_RXM_BUFFER_SIZE", "9216");
    suggest("FI_OFI_RXM_MSG_RX_SIZE", "128");
    suggest("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000");

    /* RxM would size its completion queue for 1024 peers, which not every device can. A connection
     * to oneself has both ends there. */
    char text[sizeof "01234567-0123-0123-0123-0123456789ab"];
    snprintf(text, sizeof text, "%" PRIu32, wish->peer_count + 1);
    suggest("FI_UNIVERSE_SIZE", text);

    /* Jobs that run at once must have different ones. */
    uint32_t id = (uint32_t)hash_bytes(&wish->job_key, sizeof wish->job_key);
    snprintf(text, sizeof text, "%08" PRIx32 "-0000-4000-8000-73696e657721", id);
    suggest("FI_PSM2_UUID", text);
    suggest("FI_PSM3_UUID", text);
    snprintf(text, sizeof text, "%08" PRIx32 "00004000800073696e657721", id);
    suggest("FI_OPX_UUID", text);

    /* Failing a device, PSM3 would use sockets and pass for hardware. */
    if (wish->choice == OFI_HARDWARE)
        suggest("PSM3_HAL", "verbs");

    if (wish->ports.first == 0)
        return;
    snprintf(text, sizeof text, "%u", wish->ports.first);
    suggest("FI_TCP_PORT_LOW_RANGE", text);
    snprintf(text, sizeof text, "%u", wish->ports.last);
    suggest("FI_TCP_PORT_HIGH_RANGE", text);
}

/* The libraries of PSM, which libfabric may depend on, take the program's signals as they load. */
static void *open_library(void)
{
    static const int signals[] = {SIGINT, SIGILL, SIGABRT, SIGBUS, SIGSEGV, SIGTERM};
    struct sigaction actions[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], NULL, &actions[i]);
    void *library = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &actions[i], NULL);
    return library;
}

static bool load(const struct ofi_wish *wish, struct error *error)
{
    if (libfabric.version)
        return true;
    suggest_settings(wish);
    void *library = open_library();
    struct libfabric found;
#define FIND(name) (found.name = (__typeof__(found.name))dlsym(library, "fi_" #name))
    if (!library || !FIND(version) || !FIND(getinfo) || !FIND(dupinfo) || !FIND(freeinfo) ||
        !FIND(fabric) || !FIND(strerror))
        return error_set(error, "cannot load libfabric: %.300s", dlerror());
#undef FIND
    if (found.version() < OLDEST_VERSION)
        return error_set(error, "libfabric is version %u.%u, and 1.9 is the oldest that will do",
                         FI_MAJOR(found.version()), FI_MINOR(found.version()));
    libfabric = found;
    return true;
}

/* The hints list each demand that this layer meets. A provider with any other is not offered. */
static struct fi_info *find_offers(const char *name, uint64_t capabilities)
{
    struct fi_info *hints = libfabric.dupinfo(NULL);
    if (!hints)
        return NULL;
    hints->caps = capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    hints->domain_attr->threading = name && is_plain(name) ? FI_THREAD_DOMAIN : FI_THREAD_SAFE;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    /* A provider's own thread would only compete with the progress thread. */
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->tx_attr->op_flags = capabilities & FI_RMA ? FI_DELIVERY_COMPLETE : 0;
    hints->fabric_attr->prov_name = (char *)name;

    struct fi_info *offers = NULL;
    uint32_t version = MIN(libfabric.version(), FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION));
    int result = libfabric.getinfo(version, NULL, NULL, 0, hints, &offers);
    hints->fabric_attr->prov_name = NULL;
    libfabric.freeinfo(hints);
    return result == 0 ? offers : NULL;
}

static bool has_address(const struct fi_info *offer, const struct in6_addr *address)
{
    const struct sockaddr_in *v4 = offer->src_addr;
    const struct sockaddr_in6 *v6 = offer->src_addr;
    if (offer->addr_format == FI_SOCKADDR_IN && v4)
        return IN6_IS_ADDR_V4MAPPED(address) && v4->sin_addr.s_addr == address->s6_addr32[3];
    return offer->addr_format == FI_SOCKADDR_IN6 && v6 &&
           IN6_ARE_ADDR_EQUAL(&v6->sin6_addr, address);
}

/* Of the offers of the first provider, which libfabric thinks the best. */
static const struct fi_info *best_device(const struct fi_info *offers, const struct ofi_wish *wish)
{
    for (const struct fi_info *offer = offers; offer; offer = offer->next)
        if (strcmp(offer->fabric_attr->prov_name, offers->fabric_attr->prov_name) == 0 &&
            has_address(offer, &wish->address))
            return offer;
    return offers;
}

static struct fi_info *find_device(const char *name, uint64_t capabilities,
                                   const struct ofi_wish *wish)
{
    struct fi_info *offers = find_offers(name, capabilities);
    if (!offers)
        return NULL;
    struct fi_info *info = libfabric.dupinfo(best_device(offers, wish));
    libfabric.freeinfo(offers);
    return info;
}

/* A layer such as RxM makes atomics of messages. So does the protocol, which also batches them. */
static struct fi_info *find_provider(const char *name, const struct ofi_wish *wish)
{
    struct fi_info *info = find_device(name, FI_MSG | FI_RMA, wish);
    if (!info)
        return find_device(name, FI_MSG, wish);
    if (!wish->wants_atomics || strchr(info->fabric_attr->prov_name, ';'))
        return info;
    struct fi_info *richer =
        find_device(info->fabric_attr->prov_name, FI_MSG | FI_RMA | FI_ATOMIC, wish);
    bool is_native = richer && !strchr(richer->fabric_attr->prov_name, ';');
    libfabric.freeinfo(is_native ? info : richer);
    return is_native ? richer : info;
}

static bool explain_absence(enum ofi_choice choice, struct error *error)
{
    const char *filter = getenv("FI_PROVIDER"); /* NOLINT(concurrency-mt-unsafe) */
    return error_set(error, "libfabric has no %s with reliable, ordered messages%s%.100s%s",
                     choice == OFI_HARDWARE ? "provider for the RDMA device"
                     : choice == OFI_TCP    ? "tcp provider"
                                            : "provider",
                     filter ? " among FI_PROVIDER=" : "", filter ? filter : "",
                     "; `fi_info -t FI_EP_RDM` lists what it has");
}

/* A connection to each peer must not use up the files that the program may open. */
static void allow_more_files(uint32_t count)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur += MIN(count, limit.rlim_max - limit.rlim_cur);
    setrlimit(RLIMIT_NOFILE, &limit);
}

bool provider_choose(const struct ofi_wish *wish, struct provider *provider, struct error *error)
{
    if (!load(wish, error))
        return false;
    struct ofi_devices devices = ofi_find_devices();
    struct fi_info *info = NULL;
    if (wish->choice != OFI_TCP && devices.has_active_port)
        for (size_t i = 0; !info && i < COUNT_OF(hardware_providers); i++)
            info = find_provider(hardware_providers[i], wish);
    if (!info && wish->choice != OFI_HARDWARE)
        info = find_provider("tcp", wish);
    if (!info && wish->choice == OFI_ANY)
        info = find_provider(NULL, wish);
    if (!info)
        return explain_absence(wish->choice, error);

    info->tx_attr->op_flags = 0; /* Only writes ask to be delivered, and each does so itself. */
    const char *name = info->fabric_attr->prov_name;
    if (is_over(name, "tcp") || is_over(name, "net"))
        allow_more_files(wish->peer_count);
    *provider = (struct provider){
        .info = info,
        .pins_memory = info->domain_attr->mr_mode & (FI_MR_ALLOCATED | FI_MR_LOCAL) ||
                       is_over_any(name, hardware_providers, COUNT_OF(hardware_providers)),
        .wakes_sleepers = is_plain(name),
        .completes_early = devices.has_iwarp && is_over(name, "verbs"),
    };
    return true;
}
