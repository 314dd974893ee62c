/* What a host's first rank asks to have loaded. It comes from a user, so nothing in it is trusted.
 */
#pragma once

#include "base/error.h"
#include "reflex/layout.h"

enum {
    REFLEX_MAX_INTERFACES = 16,
    REFLEX_MAX_PEERS = 1 << 16,
    REFLEX_MAX_CHUNKS_PER_RANK = 1 << 19,
};

struct reflex_shape {
    uint64_t job_key;
    uint32_t peer_count;
    uint32_t rank_count; /* On this host. */
    uint32_t chunks_per_rank;
    uint32_t interface_count;
    uint32_t interfaces[REFLEX_MAX_INTERFACES];
    uint64_t runs_relays; /* See reflex_config. */
};

/* A rank names no port. It shows its sockets, which is the proof that the ports are its own. */
struct reflex_member {
    uint32_t rank;
    int sockets[FLOWS];
};

struct reflex_plan {
    struct reflex_shape shape;
    const struct reflex_peer *peers; /* By rank. */

    /* Gives the host's ranks in turn, since all their sockets may be more than a process can hold.
     * The sockets are lent until the next call. */
    bool (*next_member)(void *owner, struct reflex_member *member, struct error *error);
    void *owner;
};

/* Whether every number is within its limit, so that their products fit the maps' 32-bit keys. */
bool reflex_shape_is_sound(const struct reflex_shape *shape, struct error *error);
