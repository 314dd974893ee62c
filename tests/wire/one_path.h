/* For tests that join wires by hand: one route to every peer, as on Ethernet. */
#pragma once

#include "wire/wire.h"

enum {
    PACKET_BYTES = 1472
};

static inline unsigned one_path(void *owner, uint32_t peer, uint16_t packet_bytes[WIRE_MAX_PATHS])
{
    (void)owner;
    (void)peer;
    packet_bytes[0] = PACKET_BYTES;
    return 1;
}
