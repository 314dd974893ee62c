/* Builds the table of routes, and translates between it and socket addresses. */
#include "udp/directory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LEAST_MTU = 576, /* It carries the largest ACK. */
    MAX_HOSTS = UINT16_MAX + 1,
};

static uint8_t local_index(struct directory *directory, const struct network_address *local)
{
    uint8_t index = 0;
    while (index < directory->local_count &&
           memcmp(&directory->locals[index], local, sizeof *local) != 0)
        index++;
    if (index == directory->local_count)
        directory->locals[directory->local_count++] = *local;
    return index;
}

/* Connecting a UDP socket sends nothing, and shows the source that the kernel would pick. */
static bool is_kernels_choice(const struct network_route *route)
{
    union socket_address remote;
    union socket_address wanted;
    union socket_address picked = {0};
    socklen_t length =
        socket_address_make(&route->remote.address, 1, route->local.interface_index, &remote);
    socket_address_make(&route->local.address, 0, 0, &wanted);
    int descriptor = socket(remote.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return false;
    bool is_known = connect(descriptor, &remote.any, length) == 0 &&
                    getsockname(descriptor, &picked.any, &length) == 0;
    close(descriptor);
    picked.v6.sin6_port = 0; /* It lies in the same place in both families. */
    return is_known && memcmp(&picked, &wanted, length) == 0;
}

static bool add_route(struct directory *directory, struct route *route,
                      const struct network_route *chosen, bool is_alone, const char *host,
                      struct error *error)
{
    unsigned mtu = MIN(chosen->local.mtu, chosen->remote.mtu);
    if (mtu < LEAST_MTU)
        return error_set(error,
                         "the route to %.63s has an MTU of %u, and the least is %d; choose "
                         "another with SINEW_INTERFACE",
                         host, mtu, LEAST_MTU);
    unsigned bytes = mtu - headers_bytes_to(&chosen->remote.address);
    *route = (struct route){chosen->remote.address, (uint16_t)MIN(bytes, WIRE_MAX_PACKET_BYTES),
                            local_index(directory, &chosen->local), network_is_direct(chosen),
                            !is_alone || !is_kernels_choice(chosen)};
    directory->largest_packet_bytes = MAX(directory->largest_packet_bytes, route->packet_bytes);
    return true;
}

bool directory_add_host(struct directory *directory, const struct network_host *here,
                        const struct network_host *host, route_set working, struct error *error)
{
    if (directory->host_count == MAX_HOSTS)
        return error_set(error, "a process can reach at most %d hosts", MAX_HOSTS);
    struct network_route chosen[NETWORK_MAX_ROUTES];
    int count = network_choose_among(here, host, working, chosen, error);
    uint32_t total = directory->first_route[directory->host_count];
    for (int i = 0; i < count; i++)
        if (!add_route(directory, &directory->routes[total++], &chosen[i], count == 1, host->name,
                       error))
            return false;
    if (count > 0)
        directory->first_route[++directory->host_count] = total;
    return count > 0;
}

bool directory_build(struct directory *directory, const struct network_host *hosts,
                     const route_set *working, int host_count, int here, bool includes_here,
                     struct error *error)
{
    directory->routes = allocate_sparse(MAX_HOSTS * NETWORK_MAX_ROUTES, sizeof(struct route));
    directory->first_route = allocate_sparse(MAX_HOSTS + 1, sizeof(uint32_t));
    for (int host = 0; host < host_count; host++) {
        if (host == here && !includes_here)
            directory->first_route[++directory->host_count] = directory->first_route[host];
        else if (!directory_add_host(directory, &hosts[here], &hosts[host], working[host], error))
            return false;
    }
    return true;
}

socklen_t socket_address_make(const struct in6_addr *host, uint16_t port, uint32_t interface_index,
                              union socket_address *address)
{
    if (IN6_IS_ADDR_V4MAPPED(host)) {
        address->v4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {host->s6_addr32[3]}};
        return sizeof address->v4;
    }
    address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6,
                                        .sin6_port = htons(port),
                                        .sin6_addr = *host,
                                        .sin6_scope_id = interface_index};
    return sizeof address->v6;
}

socklen_t directory_address(const struct directory *directory, uint32_t rank, unsigned route_index,
                            unsigned port, union socket_address *address)
{
    const struct route *route = &directory_routes(directory, rank)[route_index];
    return socket_address_make(&route->remote, directory->ports[rank][port],
                               directory->locals[route->local].interface_index, address);
}

unsigned directory_route_from(const struct directory *directory, uint32_t rank,
                              const union socket_address *address)
{
    const struct route *routes = directory_routes(directory, rank);
    for (unsigned i = directory_route_count(directory, rank); i-- > 1;) {
        if (address->any.sa_family == AF_INET
                ? IN6_IS_ADDR_V4MAPPED(&routes[i].remote) &&
                      routes[i].remote.s6_addr32[3] == address->v4.sin_addr.s_addr
                : IN6_ARE_ADDR_EQUAL(&routes[i].remote, &address->v6.sin6_addr))
            return i;
    }
    return 0;
}
