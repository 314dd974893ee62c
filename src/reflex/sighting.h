/* The Ethernet addresses in a peer's latest packet, which the reflex notes for the rank. Each word
 * holds one address and names the peer, since peers share places and words change singly. */
#pragma once

#include "wire/types.h"

enum {
    SIGHTINGS = 256,
    STATION_BYTES = 6,
};

struct sighting {
    uint64_t theirs;
    uint64_t ours;
};

SHARED_INLINE uint64_t sighting_word(uint32_t peer, const uint8_t *station)
{
    uint64_t word = 0;
    __builtin_memcpy(&word, station, STATION_BYTES);
    return word | (uint64_t)(peer / SIGHTINGS + 1) << 8 * STATION_BYTES;
}

/* Returns whether the peer has been seen. */
SHARED_INLINE bool sighting_read(struct sighting *sightings, uint32_t peer, uint8_t *theirs,
                                 uint8_t *ours)
{
    struct sighting seen = {SHARED_LOAD(&sightings[peer % SIGHTINGS].theirs),
                            SHARED_LOAD(&sightings[peer % SIGHTINGS].ours)};
    __builtin_memcpy(theirs, &seen.theirs, STATION_BYTES);
    __builtin_memcpy(ours, &seen.ours, STATION_BYTES);
    return seen.theirs >> 8 * STATION_BYTES == peer / SIGHTINGS + 1 &&
           seen.ours >> 8 * STATION_BYTES == peer / SIGHTINGS + 1;
}
