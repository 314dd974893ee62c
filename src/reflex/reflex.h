/* Loading the reflex, and a rank's handle on it. One rank of a host loads it for all; it stays
 * attached for as long as any of them holds its descriptors. */
#pragma once

#include "base/error.h"
#include "reflex/layout.h"

enum {
    REFLEX_MAX_INTERFACES = 16
};

enum reflex_descriptor {
    REFLEX_RANKS,
    REFLEX_INTAKES,
    REFLEX_COUNTERS_MAP,
    REFLEX_CHUNKS,
    REFLEX_FIRST_LINK, /* From here on, those of the attachment. */
    REFLEX_MAX_DESCRIPTORS = REFLEX_FIRST_LINK + REFLEX_MAX_INTERFACES,
};

struct reflex_plan {
    struct reflex_config config;
    unsigned rank_count;
    const struct reflex_member {
        uint32_t rank;
        uint16_t ports[FLOWS];
    } * members;
    const struct reflex_peer *peers; /* By rank. */
    unsigned interface_count;
    unsigned interfaces[REFLEX_MAX_INTERFACES];
};

struct reflex {
    int descriptor_count;
    int descriptors[REFLEX_MAX_DESCRIPTORS];

    /* After reflex_join. */
    unsigned index;
    uint32_t chunks_per_rank;
    struct reflex_rank *rank;
    struct intake *intakes;
};

/* Loads and attaches the program, and fills in the descriptors. */
bool reflex_load(struct reflex *reflex, const struct reflex_plan *plan, struct error *error);

/* Given the descriptors, maps this rank's part. */
bool reflex_join(struct reflex *reflex, const struct reflex_plan *plan, unsigned index,
                 struct error *error);

/* A descriptor for a chunk, which maps as REFLEX_CHUNK_BYTES of committed, zeroed memory; or -1. */
int reflex_create_chunk(void);

/* Makes chunks a region's, from its chunk number `first` on. */
bool reflex_add_chunks(const struct reflex *reflex, enum region_id region, uint32_t first,
                       const int *chunks, uint32_t count);

/* Gives up this process's hold on the program, and leaves the maps open. */
void reflex_leave(struct reflex *reflex);

struct reflex_counters reflex_read_counters(const struct reflex *reflex);
