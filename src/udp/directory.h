/* Where each peer is: its ports, and the routes to its host. */
#pragma once

#include "boot/network.h"
#include "wire/wire.h"

#include <sys/socket.h>

/* A rank has a UDP port for each flow, then a TCP port that its kernel answers. */
enum {
    GUARD_PORT = FLOWS,
    PORTS_PER_RANK
};

_Static_assert((int)NETWORK_MAX_ROUTES <= (int)WIRE_MAX_PATHS, "each route is a path");

struct route {
    struct in6_addr remote;
    uint16_t packet_bytes; /* The largest UDP payload that both interfaces carry. */
    uint8_t local;         /* An index of `locals`. */
    bool is_direct : 1;
    bool is_pinned : 1; /* Packets must name their local end, or the kernel might pick another. */
};

struct directory {
    const uint16_t *host_of;                 /* By rank. */
    const uint16_t (*ports)[PORTS_PER_RANK]; /* By rank. */
    uint32_t *first_route;                   /* By host, and one more. */
    struct route *routes;
    uint32_t host_count;
    uint32_t largest_packet_bytes;

    /* The addresses of this host that some route uses. */
    unsigned local_count;
    struct network_address locals[NETWORK_MAX_ADDRESSES + 1];
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Of IP and UDP. */
static inline unsigned headers_bytes_to(const struct in6_addr *address)
{
    return (IN6_IS_ADDR_V4MAPPED(address) ? 20 : 40) + 8;
}

/* Chooses routes from host number `here` to every other, and to itself if `includes_here`, among
 * each host's `working` candidates. */
bool directory_build(struct directory *directory, const struct network_host *hosts,
                     const route_set *working, int host_count, int here, bool includes_here,
                     struct error *error);

/* Gives the next number to one more host. Other threads may use the earlier ones meanwhile. */
bool directory_add_host(struct directory *directory, const struct network_host *here,
                        const struct network_host *host, route_set working, struct error *error);

static inline unsigned directory_route_count(const struct directory *directory, uint32_t rank)
{
    const uint32_t *first = &directory->first_route[directory->host_of[rank]];
    return first[1] - first[0];
}

static inline const struct route *directory_routes(const struct directory *directory, uint32_t rank)
{
    return &directory->routes[directory->first_route[directory->host_of[rank]]];
}

/* Returns the address's length. An IPv4 address comes out as such, which a UDP socket of either
 * family takes. */
socklen_t socket_address_make(const struct in6_addr *host, uint16_t port, uint32_t interface_index,
                              union socket_address *address);

/* The same for one of a peer's ports, over a route. */
socklen_t directory_address(const struct directory *directory, uint32_t rank, unsigned route,
                            unsigned port, union socket_address *address);

/* The route that a packet from this address of the peer's took; the first if there is none. */
unsigned directory_route_from(const struct directory *directory, uint32_t rank,
                              const union socket_address *address);
