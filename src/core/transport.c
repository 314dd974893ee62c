/* Tries RDMA hardware, then UDP, then libfabric's TCP; or only what SINEW_TRANSPORT names. */
#include "core/transport.h"

#include "core/engine.h"
#include "core/fabric.h"
#include "core/routing.h"

#include <stdlib.h>

static bool build_directory(const route_set *working, struct error *error)
{
    return directory_build(&network.directory, job.hosts, working, job.host_count,
                           job.host_of[engine.rank], job.group.count > engine.neighbour_count,
                           error);
}

static enum routing_verdict try_udp(struct error *error)
{
    route_set *working = allocate((size_t)job.host_count, sizeof *working);
    enum routing_verdict verdict = routing_survey(&network.sockets, working, error);
    if (verdict == ROUTING_FOUND && !build_directory(working, error))
        verdict = ROUTING_FAILED;
    free(working);
    return verdict;
}

/* Beside a fabric only the guard uses routes, and it calls over each. */
static bool list_every_route(struct error *error)
{
    route_set *all = allocate((size_t)job.host_count, sizeof *all);
    for (int host = 0; host < job.host_count; host++)
        all[host] = ALL_ROUTES;
    bool is_built = build_directory(all, error);
    free(all);
    return is_built;
}

static bool try_fabric(enum ofi_choice choice, struct error *error)
{
    struct network_address address;
    return routing_choose_tcp_address(&address, error) && fabric_start(choice, &address, error);
}

static bool insist_on_fabric(struct error *error)
{
    struct error cause;
    return try_fabric(OFI_ANY, &cause)
               ? list_every_route(error)
               : error_set(error, "SINEW_TRANSPORT=ofi, but %.480s", cause.text);
}

/* `error` says where UDP is blocked. If TCP is cut off too, that is the cause to report. */
static bool fall_back_on_tcp(struct error *error)
{
    struct network_address address;
    if (!routing_choose_tcp_address(&address, error) || engine.settings.transport == TRANSPORT_UDP)
        return false;
    struct error cause;
    bool is_up = fabric_start(OFI_TCP, &address, &cause);
    if (engine.rank == 0 && is_up)
        notice("using libfabric's TCP, which is slower than UDP: %s", error->text);
    else if (!is_up)
        notice("libfabric's TCP cannot stand in for UDP: %s", cause.text);
    return is_up && list_every_route(error);
}

bool transport_choose(struct error *error)
{
    if (engine.settings.transport == TRANSPORT_OFI)
        return insist_on_fabric(error);
    if (engine.settings.transport == TRANSPORT_AUTO && job.has_rdma) {
        if (try_fabric(OFI_HARDWARE, error))
            return list_every_route(error);
        if (engine.rank == 0)
            notice("using UDP, since RDMA did not come up: %s; SINEW_RDMA=0 skips the attempt",
                   error->text);
    }
    enum routing_verdict verdict = try_udp(error);
    return verdict == ROUTING_UDP_BLOCKED ? fall_back_on_tcp(error) : verdict == ROUTING_FOUND;
}
