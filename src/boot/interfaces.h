/* What describing a host and choosing routes have in common. Private to this layer. */
#pragma once

#include "boot/network.h"

/* Whether two addresses agree in their first `bits` bits. */
bool addresses_share_prefix(const struct in6_addr *one, const struct in6_addr *other,
                            unsigned bits);

/* This host's loopback address: IPv4 where it has one. */
bool interfaces_find_loopback(struct network_address *loopback, struct error *error);
