/* How one rank names a byte of another's memory: a region and an offset, in 46 bits. */
#pragma once

#include "wire/types.h"

enum region_id {
    REGION_GLOBALS, /* The executable's writable data. */
    REGION_HEAP,    /* The symmetric heap. */
    REGION_WINDOWS, /* Memory that each rank exposes by itself, at offsets of its own. */
    SYMMETRIC_REGIONS,
    REGION_LANDINGS = SYMMETRIC_REGIONS, /* Private buffers, each open to one stream. */
};

#define ADDRESS_OFFSET_BITS 44
#define ADDRESS_BITS 46

SHARED_INLINE uint64_t address_make(uint32_t region, uint64_t offset)
{
    return (uint64_t)region << ADDRESS_OFFSET_BITS | offset;
}

SHARED_INLINE uint32_t address_region(uint64_t address)
{
    return (uint32_t)(address >> ADDRESS_OFFSET_BITS);
}

SHARED_INLINE uint64_t address_offset(uint64_t address)
{
    return address & (((uint64_t)1 << ADDRESS_OFFSET_BITS) - 1);
}
