/* Chooses the routes between two hosts. The choice depends only on their two descriptions, taken
 * in an order that both agree on, so it needs no negotiation. */
#include "boot/network.h"

#include "boot/interfaces.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

/* How a pair of addresses might reach each other, from least to most promising. */
enum reach {
    REACH_NONE,
    REACH_SELF_ASSIGNED, /* 169.254/16: a direct cable, but more often a management controller. */
    REACH_ROUTED,
    REACH_SUBNET,
};

static bool is_ipv4(const struct network_address *address)
{
    return IN6_IS_ADDR_V4MAPPED(&address->address);
}

static bool is_self_assigned(const struct network_address *address)
{
    return is_ipv4(address) && address->address.s6_addr[12] == 169 &&
           address->address.s6_addr[13] == 254;
}

static uint32_t count_addresses(const struct network_host *host)
{
    return MIN(host->address_count, NETWORK_MAX_ADDRESSES);
}

static bool has_address(const struct network_host *host, const struct network_address *address)
{
    for (uint32_t i = 0; i < count_addresses(host); i++)
        if (IN6_ARE_ADDR_EQUAL(&host->addresses[i].address, &address->address))
            return true;
    return false;
}

/* An address that both hosts have, such as a container bridge's, leads each back to itself. */
static enum reach find_reach(const struct network_host *local, const struct network_host *remote,
                             const struct network_route *route)
{
    if (is_ipv4(&route->local) != is_ipv4(&route->remote) || has_address(remote, &route->local) ||
        has_address(local, &route->remote))
        return REACH_NONE;
    bool same_subnet =
        addresses_share_prefix(&route->local.address, &route->remote.address,
                               MAX(route->local.prefix_bits, route->remote.prefix_bits));
    if (is_self_assigned(&route->local) || is_self_assigned(&route->remote))
        return same_subnet ? REACH_SELF_ASSIGNED : REACH_NONE;
    return same_subnet ? REACH_SUBNET : REACH_ROUTED;
}

/* Among equals in reach: on a subnet Ethernet beats a tunnel; anywhere IPv4 beats IPv6. */
static int find_merit(const struct network_route *route, enum reach reach)
{
    bool is_direct = reach == REACH_SUBNET && route->local.is_ethernet && route->remote.is_ethernet;
    return 4 * (int)reach + 2 * is_direct + is_ipv4(&route->local);
}

static bool shares_interface(const struct network_route *route, const struct network_route *chosen,
                             int count)
{
    for (int i = 0; i < count; i++)
        if (chosen[i].local.interface_index == route->local.interface_index ||
            chosen[i].remote.interface_index == route->remote.interface_index)
            return true;
    return false;
}

/* Puts the best route over interfaces not yet in use at routes[count]. The earliest wins a tie. */
static enum reach choose_next(const struct network_host *local, const struct network_host *remote,
                              struct network_route *routes, int count)
{
    enum reach best_reach = REACH_NONE;
    int best_merit = 0;
    for (uint32_t i = 0; i < count_addresses(local); i++) {
        for (uint32_t j = 0; j < count_addresses(remote); j++) {
            struct network_route route = {local->addresses[i], remote->addresses[j]};
            enum reach reach = find_reach(local, remote, &route);
            if (reach == REACH_NONE || shares_interface(&route, routes, count) ||
                find_merit(&route, reach) <= best_merit)
                continue;
            best_reach = reach;
            best_merit = find_merit(&route, reach);
            routes[count] = route;
        }
    }
    return best_reach;
}

/* Every subnet in common gives a route. Anything less is a guess, and one guess is enough. */
static int choose_in_order(const struct network_host *local, const struct network_host *remote,
                           struct network_route *routes)
{
    enum reach reach = choose_next(local, remote, routes, 0);
    if (reach != REACH_SUBNET)
        return reach != REACH_NONE;
    int count = 1;
    while (count < NETWORK_MAX_ROUTES && choose_next(local, remote, routes, count) == REACH_SUBNET)
        count++;
    return count;
}

static const char *describe(const struct network_host *host, char *text, size_t size)
{
    size_t used = (size_t)snprintf(text, size, "%.*s has%s", (int)sizeof host->name, host->name,
                                   count_addresses(host) ? "" : " no address");
    for (uint32_t i = 0; i < count_addresses(host) && used < size; i++) {
        char address[INET6_ADDRSTRLEN];
        used += (size_t)snprintf(text + used, size - used, " %s",
                                 network_address_text(&host->addresses[i].address, address));
    }
    return text;
}

int network_choose_routes(const struct network_host *local, const struct network_host *remote,
                          struct network_route routes[NETWORK_MAX_ROUTES], struct error *error)
{
    /* Different users of one network namespace share its loopback interface too. */
    int order = memcmp(&local->identity, &remote->identity, offsetof(struct host_identity, user));
    if (order == 0) {
        if (!interfaces_find_loopback(&routes[0].local, error))
            return 0;
        routes[0].remote = routes[0].local;
        return 1;
    }

    const struct network_host *first = order < 0 ? local : remote;
    const struct network_host *second = order < 0 ? remote : local;
    int count = choose_in_order(first, second, routes);
    for (int i = 0; first != local && i < count; i++)
        routes[i] = (struct network_route){.local = routes[i].remote, .remote = routes[i].local};

    if (count == 0) {
        char texts[2][180];
        error_set(error,
                  "no route between two hosts: %s, and %s; each needs an address of its own in "
                  "the same IP version, among those that SINEW_INTERFACE allows",
                  describe(local, texts[0], sizeof texts[0]),
                  describe(remote, texts[1], sizeof texts[1]));
    }
    return count;
}
