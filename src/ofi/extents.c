/* Keeps this rank's list of extents, and its copies of the peers'. */
#include "ofi/extents.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    EXTENTS_PER_READ = 32
};

static const size_t list_bytes = MAX_EXTENTS * sizeof(struct extent);

/* Registering it as writable here keeps a device from pinning the kernel's page of zeros. */
bool extents_open(struct own_extents *extents, struct ofi_endpoint *endpoint,
                  struct ofi_place *list)
{
    extents->list = allocate_sparse(1, list_bytes);
    return ofi_register(endpoint, extents->list, list_bytes, OFI_PEERS_READ | OFI_AS_DESTINATION,
                        list);
}

void extents_close(struct own_extents *extents)
{
    munmap(extents->list, list_bytes);
}

bool extents_expose(struct own_extents *extents, struct ofi_endpoint *endpoint,
                    const struct ofi_exposure *exposure, struct error *error)
{
    size_t offset = extents->exposed_bytes[exposure->region];
    if (exposure->bytes <= offset || extents->count == MAX_EXTENTS)
        return true;
    extents->exposed_bytes[exposure->region] = exposure->bytes;
    char *start = exposure->base + offset;
    struct extent extent = {address_make(exposure->region, offset), exposure->bytes - offset,
                            OFI_NOWHERE};
    bool fits = extents->registered_bytes + extent.bytes <= exposure->most_registered_bytes;
    struct ofi_memory *memory =
        fits ? ofi_register(endpoint, start, extent.bytes, OFI_EVERY_USE, &extent.place) : NULL;
    size_t index = extents->count++;
    extents->registrations[index].start = start;
    extents->registrations[index].memory = memory;
    extents->list[index] = extent;
    if (!fits)
        return error_set(error, "%zu bytes more would pin most of this rank's share of memory",
                         (size_t)extent.bytes);
    if (!memory)
        return error_set(error, "libfabric %.400s", ofi_facts(endpoint)->last_failure.text);
    extents->registered_bytes += extent.bytes;
    return true;
}

struct ofi_memory *extents_memory_of(const struct own_extents *extents, const void *start,
                                     size_t bytes)
{
    for (size_t i = 0; i < extents->count; i++) {
        size_t offset = (uintptr_t)start - (uintptr_t)extents->registrations[i].start;
        if (offset < extents->list[i].bytes && bytes <= extents->list[i].bytes - offset)
            return extents->registrations[i].memory;
    }
    return NULL;
}

static bool covers(const struct extent *extent, uint64_t address)
{
    return address - extent->address < extent->bytes;
}

const struct extent *extents_find(const struct known_extents *known, uint64_t address)
{
    for (size_t i = 0; i < known->count; i++)
        if (covers(&known->list[i], address))
            return &known->list[i];
    return NULL;
}

static size_t count_to_read(const struct known_extents *known)
{
    return MIN(EXTENTS_PER_READ, MAX_EXTENTS - known->count);
}

bool extents_plan_read(struct known_extents *known, struct ofi_place list, struct ofi_access *read)
{
    size_t count = count_to_read(known);
    if (count == 0)
        return false;
    size_t known_bytes = known->count * sizeof(struct extent);
    struct extent *longer = allocate(known->count + count, sizeof *longer);
    if (known->list)
        memcpy(longer, known->list, known_bytes);
    free(known->list);
    known->list = longer;
    read->action = OFI_READ;
    read->place = (struct ofi_place){list.key, list.address + known_bytes};
    read->local = longer + known->count;
    read->bytes = count * sizeof *longer;
    return true;
}

/* The extent of an address was listed before anyone could know the address. Later ones may have
 * been half written when they were read, so they are left for another time. */
bool extents_learn(struct known_extents *known, uint64_t address)
{
    for (size_t left = count_to_read(known); left > 0; left--) {
        if (known->list[known->count].bytes == 0)
            return false;
        if (covers(&known->list[known->count++], address))
            break;
    }
    return true;
}
