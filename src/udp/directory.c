/* Builds the table of routes, and translates between it and socket addresses. */
#include "udp/directory.h"

#include <stdlib.h>
#include <string.h>

enum {
    IPV4_HEADERS_BYTES = 20 + 8,
    IPV6_HEADERS_BYTES = 40 + 8,
    LEAST_MTU = 1280,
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

static bool add_route(struct directory *directory, struct route *route,
                      const struct network_route *chosen, const char *host, struct error *error)
{
    unsigned mtu = MIN(chosen->local.mtu, chosen->remote.mtu);
    if (mtu < LEAST_MTU)
        return error_set(error,
                         "the route to %.63s has an MTU of %u, and the least is %d; choose "
                         "another with SINEW_INTERFACE",
                         host, mtu, LEAST_MTU);
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&chosen->remote.address);
    unsigned bytes = mtu - (is_ipv4 ? IPV4_HEADERS_BYTES : IPV6_HEADERS_BYTES);
    *route = (struct route){chosen->remote.address, (uint16_t)MIN(bytes, WIRE_MAX_PACKET_BYTES),
                            local_index(directory, &chosen->local)};
    directory->largest_packet_bytes = MAX(directory->largest_packet_bytes, route->packet_bytes);
    return true;
}

bool directory_add_host(struct directory *directory, const struct network_host *here,
                        const struct network_host *host, struct error *error)
{
    if (directory->host_count == MAX_HOSTS)
        return error_set(error, "a process can reach at most %d hosts", MAX_HOSTS);
    struct network_route chosen[NETWORK_MAX_ROUTES];
    int count = network_choose_routes(here, host, chosen, error);
    uint32_t total = directory->first_route[directory->host_count];
    for (int i = 0; i < count; i++)
        if (!add_route(directory, &directory->routes[total++], &chosen[i], host->name, error))
            return false;
    if (count > 0)
        directory->first_route[++directory->host_count] = total;
    return count > 0;
}

bool directory_build(struct directory *directory, const struct network_host *hosts, int host_count,
                     int here, bool includes_here, struct error *error)
{
    directory->routes = allocate_sparse(MAX_HOSTS * NETWORK_MAX_ROUTES, sizeof(struct route));
    directory->first_route = allocate_sparse(MAX_HOSTS + 1, sizeof(uint32_t));
    for (int host = 0; host < host_count; host++) {
        if (host == here && !includes_here)
            directory->first_route[++directory->host_count] = directory->first_route[host];
        else if (!directory_add_host(directory, &hosts[here], &hosts[host], error))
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
