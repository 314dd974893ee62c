/* A host's identity and addresses, and the choice of routes between two hosts from them alone. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>
#include <stdint.h>
#include <string.h>

enum {
    NETWORK_MAX_ADDRESSES = 8,
    NETWORK_MAX_ROUTES = 4,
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
};

/* Plain bytes, with no padding left unset, so that ranks can exchange and compare it. */
struct network_host {
    struct host_identity identity;
    char name[64];
    uint32_t address_count;
    struct network_address addresses[NETWORK_MAX_ADDRESSES]; /* Never loopback. */
};

struct network_route {
    struct network_address local;
    struct network_address remote;
};

static inline bool network_is_same_host(const struct network_host *a, const struct network_host *b)
{
    return memcmp(&a->identity, &b->identity, sizeof a->identity) == 0;
}

/* Describes this host. `selection` is SINEW_INTERFACE; one that is malformed or matches nothing
 * is an error. Having no address is not, since a job on one host needs none. */
bool network_describe_host(struct network_host *host, const char *selection, struct error *error);

/* Chooses the routes from `local` to `remote`, best first, at most one for each interface of
 * either. Both ends choose the same routes in the same order. A host reaches itself by loopback.
 * Returns how many there are, or 0 with the cause. */
int network_choose_routes(const struct network_host *local, const struct network_host *remote,
                          struct network_route routes[NETWORK_MAX_ROUTES], struct error *error);

/* Writes an address as people know it, and returns `text`. */
const char *network_address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);
