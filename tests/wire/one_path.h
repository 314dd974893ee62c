/* For tests that join wires by hand: one route to every peer, as on Ethernet. */
#pragma once

#include "base/clock.h"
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

/* Completes a configuration that has its lane, ranks and memory, and starts the wire. */
static inline void one_path_init(struct wire *wire, struct wire_config config)
{
    config.max_packet_bytes = PACKET_BYTES;
    config.capacity_bytes = MIB;
    config.silence_ns = SECOND_NS;
    config.events.paths = one_path;
    wire_init(wire, &config);
}
