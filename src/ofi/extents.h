/* The keys of exposed memory. Regions grow, and each growth is registered as one extent. A rank
 * appends it to a list, which a peer reads when it meets an address that it does not know. So no
 * key is ever sent, and the owner takes no part. */
#pragma once

#include "ofi/endpoint.h"
#include "wire/address.h"

enum {
    MAX_EXTENTS = 2048 /* Memory past them is not registered. */
};

struct extent {
    uint64_t address;
    uint64_t bytes;         /* 0 past the list's end. */
    struct ofi_place place; /* Nowhere, if it could not be registered. */
};

/* A region's first `bytes`. */
struct ofi_exposure {
    enum region_id region;
    char *base;
    size_t bytes;
    size_t most_registered_bytes; /* Of all regions together. */
};

struct own_extents {
    size_t count;
    struct extent *list;
    size_t exposed_bytes[SYMMETRIC_REGIONS];
    size_t registered_bytes;
    struct {
        const char *start;
        struct ofi_memory *memory;
    } registrations[MAX_EXTENTS];
};

/* Gives the place of the list. Returns false if that cannot be registered. */
bool extents_open(struct own_extents *extents, struct ofi_endpoint *endpoint,
                  struct ofi_place *list);

/* After the endpoint has been closed. */
void extents_close(struct own_extents *extents);

/* Returns false if the part that is new could not be registered. */
bool extents_expose(struct own_extents *extents, struct ofi_endpoint *endpoint,
                    const struct ofi_exposure *exposure, struct error *error);

/* The registration that holds all of a range here, or NULL. */
struct ofi_memory *extents_memory_of(const struct own_extents *extents, const void *start,
                                     size_t bytes);

/* The start of a peer's list. */
struct known_extents {
    size_t count;
    struct extent *list;
};

const struct extent *extents_find(const struct known_extents *known, uint64_t address);

/* Fills in a read of more of the list at `list`. Returns false if all that can be there is known.
 */
bool extents_plan_read(struct known_extents *known, struct ofi_place list, struct ofi_access *read);

/* Takes in that read, up to the extent of `address`. Returns false if the list ends before it. */
bool extents_learn(struct known_extents *known, uint64_t address);
