/* Loading the reflex, and a rank's handle on it. One rank of a host loads it for all; it stays
 * attached for as long as any of them holds its descriptors.
 *
 * What takes privilege is done in this process if it has any, and otherwise by the program that
 * `helper` names. */
#pragma once

#include "reflex/plan.h"

enum reflex_descriptor {
    REFLEX_RANKS,
    REFLEX_INTAKES,
    REFLEX_COUNTERS_MAP,
    REFLEX_CHUNKS,
    REFLEX_FIRST_LINK, /* From here on, those of the attachment. */
    REFLEX_MAX_DESCRIPTORS = REFLEX_FIRST_LINK + REFLEX_MAX_INTERFACES,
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
bool reflex_load(struct reflex *reflex, const struct reflex_plan *plan, const char *helper,
                 struct error *error);

/* Given the descriptors, maps this rank's part. */
bool reflex_join(struct reflex *reflex, const struct reflex_shape *shape, unsigned index,
                 struct error *error);

/* Makes as many of `count` chunks as it may, PASSING_MAX_DESCRIPTORS at most, and returns how many.
 * Each descriptor maps as REFLEX_CHUNK_BYTES of committed, zeroed memory. */
int reflex_create_chunks(int *chunks, int count, const char *helper);

/* Makes chunks a region's, from its chunk number `first` on. */
bool reflex_add_chunks(const struct reflex *reflex, enum region_id region, uint32_t first,
                       const int *chunks, uint32_t count);

/* Gives up this process's hold on the program, and leaves the maps open. */
void reflex_leave(struct reflex *reflex, const char *helper);

struct reflex_counters reflex_read_counters(const struct reflex *reflex);
