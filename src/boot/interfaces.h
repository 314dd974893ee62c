/* What describing a host and choosing routes have in common. */
#pragma once

#include "boot/network.h"

/* Whether two addresses agree in their first `bits` bits. */
static inline bool addresses_share_prefix(const struct in6_addr *one, const struct in6_addr *other,
                                          unsigned bits)
{
    unsigned whole = bits / 8;
    if (memcmp(one, other, MIN(whole, sizeof *one)) != 0)
        return false;
    return whole >= sizeof *one ||
           (one->s6_addr[whole] ^ other->s6_addr[whole]) >> (8 - bits % 8) == 0;
}

/* This host's loopback address: IPv4 where it has one. */
bool interfaces_find_loopback(struct network_address *loopback, struct error *error);

/* Makes one of ethtool's requests, through any socket. */
bool interfaces_ask_driver(int probe, const char *interface, void *command);
