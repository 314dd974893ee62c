/* A host's identity and addresses, and the routes that might join two hosts. */
#pragma once

#include "base/error.h"
#include "base/hash.h"

#include <netinet/in.h>
#include <stdint.h>
#include <string.h>

enum {
    NETWORK_MAX_ADDRESSES = 15,
    NETWORK_MAX_CANDIDATES = 64,
    NETWORK_MAX_ROUTES = 4,
    NETWORK_NARROW_MTU = 1280, /* Below this, IPv6's least, a link is a last resort. */
};

/* Ranks with equal identities share a kernel, a network namespace and a user, so they can pass
 * each other descriptors and share memory. */
struct host_identity {
    uint8_t boot_id[16];
    uint64_t network_namespace;
    uint64_t user;
};

struct network_address {
    struct in6_addr address; /* IPv4 is mapped: ::ffff:a.b.c.d. */
    uint32_t interface_index;
    uint16_t mtu;        /* At most 65535. */
    uint8_t prefix_bits; /* Of the 128, so an IPv4 /24 has 120. */
    uint8_t is_ethernet; /* Frames carry an Ethernet header; true of loopback too. */
    uint16_t is_tunnel;  /* Its packets ride on another network, as a VPN's do. */
    uint16_t speed;      /* In units of 100 Mb/s; 0 if unknown. */
};

/* Plain bytes, with no padding left unset, so that ranks can exchange and compare it. */
struct network_host {
    struct host_identity identity;
    char name[64];
    uint16_t address_count;
    uint16_t omitted_count; /* Addresses for which there was no room. */
    struct network_address addresses[NETWORK_MAX_ADDRESSES]; /* Never loopback. */
};

struct network_route {
    struct network_address local;
    struct network_address remote;
};

/* Some of a list of candidates: bit N stands for the Nth. */
typedef uint64_t route_set;
#define ALL_ROUTES UINT64_MAX

/* Some of a host's addresses, likewise. */
typedef uint16_t address_set;

static inline bool network_is_same_host(const struct network_host *a, const struct network_host *b)
{
    return memcmp(&a->identity, &b->identity, sizeof a->identity) == 0;
}

/* Names a network namespace. Nobody elsewhere can guess it. */
static inline uint64_t network_place(const struct network_host *host)
{
    return hash_bytes(&host->identity, offsetof(struct host_identity, user));
}

/* Describes this host. `selection` is SINEW_INTERFACE; one that is malformed or matches nothing
 * is an error. Having no address is not, since a job on one host needs none. */
bool network_describe_host(struct network_host *host, const char *selection, struct error *error);

/* Lists the routes that might lead from `local` to `remote`, best first. Both ends list the same in
 * the same order. A host reaches itself by loopback. Returns how many, or 0 with the cause. */
int network_list_candidates(const struct network_host *local, const struct network_host *remote,
                            struct network_route candidates[NETWORK_MAX_CANDIDATES],
                            struct error *error);

/* Of the candidates that work, those to use: the best, and any others that are fit to share its
 * load, at most one for each interface and NETWORK_MAX_ROUTES in all. */
route_set network_choose(const struct network_route *candidates, int count, route_set working);

/* Both steps together. Returns how many routes there are, or 0 with the cause. */
int network_choose_among(const struct network_host *local, const struct network_host *remote,
                         route_set working, struct network_route routes[NETWORK_MAX_ROUTES],
                         struct error *error);

/* The same as a guess, for which every candidate counts as working. */
static inline int network_choose_routes(const struct network_host *local,
                                        const struct network_host *remote,
                                        struct network_route routes[NETWORK_MAX_ROUTES],
                                        struct error *error)
{
    return network_choose_among(local, remote, ALL_ROUTES, routes, error);
}

/* Whether both ends are in one subnet, so that no router lies between them. */
bool network_is_direct(const struct network_route *route);

/* The set that holds just this address of the host; empty if it has no such. */
address_set network_find_address(const struct network_host *host,
                                 const struct network_address *address);

/* Writes an address as people know it, and returns `text`. */
const char *network_address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);

enum {
    NETWORK_HOST_TEXT_BYTES = 136
};

/* Writes a host's name and as many of its addresses as fit, and returns `text`. */
const char *network_host_text(const struct network_host *host, char text[NETWORK_HOST_TEXT_BYTES]);
