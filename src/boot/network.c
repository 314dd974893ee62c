/* Lists and ranks the routes that might join two hosts. The list depends only on their two
 * descriptions, taken in an order that both agree on, so a route's number means the same to both.
 */
#include "boot/network.h"

#include "boot/interfaces.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Bulk is spread evenly, so a link that is this much slower would hold the others back. */
    SLOWNESS_LIMIT = 4,
};

/* What a route is, from the last resort to the best. Nothing is encrypted, so a tunnel is preferred
 * to a way that may lead across the Internet. */
enum grade {
    GRADE_NARROW,        /* Its MTU is under NETWORK_NARROW_MTU. */
    GRADE_SELF_ASSIGNED, /* 169.254/16: a direct cable, but more often a management controller. */
    GRADE_HALF_TUNNEL,
    GRADE_ROUTED_PUBLIC,
    GRADE_ROUTED_TUNNEL,
    GRADE_DIRECT_TUNNEL,
    GRADE_ROUTED_PRIVATE,
    GRADE_DIRECT,
};

static bool is_ipv4(const struct network_address *address)
{
    return IN6_IS_ADDR_V4MAPPED(&address->address);
}

static bool is_in_ipv4_block(const struct network_address *address, uint32_t first, int bits)
{
    return is_ipv4(address) && (ntohl(address->address.s6_addr32[3]) ^ first) >> (32 - bits) == 0;
}

static bool is_self_assigned(const struct network_address *address)
{
    return is_in_ipv4_block(address, 0xa9fe0000, 16);
}

/* RFC 1918 and RFC 4193. */
static bool is_private(const struct network_address *address)
{
    return is_in_ipv4_block(address, 0x0a000000, 8) || is_in_ipv4_block(address, 0xac100000, 12) ||
           is_in_ipv4_block(address, 0xc0a80000, 16) ||
           (address->address.s6_addr[0] & 0xfe) == 0xfc;
}

static int count_addresses(const struct network_host *host)
{
    return MIN(host->address_count, NETWORK_MAX_ADDRESSES);
}

address_set network_find_address(const struct network_host *host,
                                 const struct network_address *address)
{
    for (int i = 0; i < count_addresses(host); i++)
        if (IN6_ARE_ADDR_EQUAL(&host->addresses[i].address, &address->address) &&
            host->addresses[i].interface_index == address->interface_index)
            return (address_set)(1U << i);
    return 0;
}

/* An address that both hosts have, such as a container bridge's, leads each back to itself. */
static address_set find_own_addresses(const struct network_host *host,
                                      const struct network_host *other)
{
    unsigned shared = 0;
    for (int i = 0; i < count_addresses(host); i++)
        for (int j = 0; j < count_addresses(other); j++)
            if (IN6_ARE_ADDR_EQUAL(&host->addresses[i].address, &other->addresses[j].address))
                shared |= 1U << i;
    return (address_set)(((1U << count_addresses(host)) - 1) & ~shared);
}

bool network_is_direct(const struct network_route *route)
{
    return addresses_share_prefix(&route->local.address, &route->remote.address,
                                  MAX(route->local.prefix_bits, route->remote.prefix_bits));
}

static bool is_conceivable(const struct network_route *route)
{
    return is_ipv4(&route->local) == is_ipv4(&route->remote) &&
           (network_is_direct(route) ||
            !(is_self_assigned(&route->local) || is_self_assigned(&route->remote)));
}

static enum grade grade_of(const struct network_route *route)
{
    const struct network_address *local = &route->local;
    const struct network_address *remote = &route->remote;
    if (MIN(local->mtu, remote->mtu) < NETWORK_NARROW_MTU)
        return GRADE_NARROW;
    if (is_self_assigned(local) || is_self_assigned(remote))
        return GRADE_SELF_ASSIGNED;
    if (network_is_direct(route))
        return local->is_tunnel || remote->is_tunnel ? GRADE_DIRECT_TUNNEL : GRADE_DIRECT;
    if (local->is_tunnel || remote->is_tunnel)
        return local->is_tunnel && remote->is_tunnel ? GRADE_ROUTED_TUNNEL : GRADE_HALF_TUNNEL;
    return is_private(local) && is_private(remote) ? GRADE_ROUTED_PRIVATE : GRADE_ROUTED_PUBLIC;
}

/* An interface's speed says nothing of a tunnel, or of what lies beyond a router. */
static unsigned speed_of(const struct network_route *route)
{
    return grade_of(route) == GRADE_DIRECT ? MAX(MIN(route->local.speed, route->remote.speed), 1)
                                           : 1;
}

static bool is_better(const struct network_route *one, const struct network_route *other)
{
    if (grade_of(one) != grade_of(other))
        return grade_of(one) > grade_of(other);
    if (speed_of(one) != speed_of(other))
        return speed_of(one) > speed_of(other);
    return is_ipv4(&one->local) && !is_ipv4(&other->local);
}

/* The earlier wins a tie. */
static void insert(struct network_route *candidates, int count, const struct network_route *route)
{
    for (; count > 0 && is_better(route, &candidates[count - 1]); count--)
        candidates[count] = candidates[count - 1];
    candidates[count] = *route;
}

/* Hosts list their likeliest addresses first, so pairs go by the sum of their two positions. If
 * they are too many, those that need a router are left out. */
static int list_in_order(const struct network_host *local, const struct network_host *remote,
                         struct network_route *candidates)
{
    address_set locals = find_own_addresses(local, remote);
    address_set remotes = find_own_addresses(remote, local);
    int count = 0;
    for (int direct = 1; direct >= 0; direct--) {
        for (int sum = 0; sum < count_addresses(local) + count_addresses(remote); sum++) {
            for (int i = 0; i <= sum && count < NETWORK_MAX_CANDIDATES; i++) {
                if (!(locals >> i & 1) || !(remotes >> (sum - i) & 1))
                    continue;
                struct network_route route = {local->addresses[i], remote->addresses[sum - i]};
                if (is_conceivable(&route) && network_is_direct(&route) == direct)
                    insert(candidates, count++, &route);
            }
        }
    }
    return count;
}

const char *network_host_text(const struct network_host *host, char text[NETWORK_HOST_TEXT_BYTES])
{
    char *end = text + sprintf(text, "%.63s (", host->name);
    const char *limit = text + NETWORK_HOST_TEXT_BYTES - sizeof ", 65550 more)";
    int shown = 0;
    for (; shown < count_addresses(host); shown++) {
        char address[INET6_ADDRSTRLEN];
        network_address_text(&host->addresses[shown].address, address);
        if ((ptrdiff_t)(strlen(address) + strlen(", ")) > limit - end)
            break;
        end += sprintf(end, "%s%s", shown ? ", " : "", address);
    }
    int left = count_addresses(host) - shown + host->omitted_count;
    if (left > 0)
        end += sprintf(end, ", %d more", left);
    sprintf(end, "%s)", shown ? "" : "no address");
    return text;
}

int network_list_candidates(const struct network_host *local, const struct network_host *remote,
                            struct network_route candidates[NETWORK_MAX_CANDIDATES],
                            struct error *error)
{
    /* Different users of one network namespace share its loopback interface too. */
    int order = memcmp(&local->identity, &remote->identity, offsetof(struct host_identity, user));
    if (order == 0) {
        if (!interfaces_find_loopback(&candidates->local, error))
            return 0;
        candidates->remote = candidates->local;
        return 1;
    }

    const struct network_host *first = order < 0 ? local : remote;
    const struct network_host *second = order < 0 ? remote : local;
    int count = list_in_order(first, second, candidates);
    for (int i = 0; first != local && i < count; i++)
        candidates[i] = (struct network_route){candidates[i].remote, candidates[i].local};

    if (count == 0) {
        char texts[2][NETWORK_HOST_TEXT_BYTES];
        error_set(error,
                  "no route between %s and %s: each needs an address of its own in the same IP "
                  "version, among those that SINEW_INTERFACE allows",
                  network_host_text(local, texts[0]), network_host_text(remote, texts[1]));
    }
    return count;
}

/* Two routed ways are likely to be one and the same. */
static bool may_share_load(const struct network_route *route, const struct network_route *chosen)
{
    return network_is_direct(route) && grade_of(route) == grade_of(chosen) &&
           grade_of(route) > GRADE_SELF_ASSIGNED &&
           SLOWNESS_LIMIT * speed_of(route) >= speed_of(chosen) &&
           route->local.interface_index != chosen->local.interface_index &&
           route->remote.interface_index != chosen->remote.interface_index;
}

route_set network_choose(const struct network_route *candidates, int count, route_set working)
{
    route_set chosen = 0;
    for (int i = 0; i < count && __builtin_popcountll(chosen) < NETWORK_MAX_ROUTES; i++) {
        bool fits = working >> i & 1;
        for (route_set rest = chosen; fits && rest; rest &= rest - 1)
            fits = may_share_load(&candidates[i], &candidates[__builtin_ctzll(rest)]);
        if (fits)
            chosen |= (route_set)1 << i;
    }
    return chosen;
}

int network_choose_among(const struct network_host *local, const struct network_host *remote,
                         route_set working, struct network_route routes[NETWORK_MAX_ROUTES],
                         struct error *error)
{
    struct network_route candidates[NETWORK_MAX_CANDIDATES];
    int listed = network_list_candidates(local, remote, candidates, error);
    int count = 0;
    for (route_set rest = network_choose(candidates, listed, working); rest; rest &= rest - 1)
        routes[count++] = candidates[__builtin_ctzll(rest)];
    if (listed > 0 && count == 0)
        error_set(error, "no route to %.63s works", remote->name);
    return count;
}
