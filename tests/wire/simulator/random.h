/* The simulator's only source of chance: SplitMix64. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_word(struct random *random)
{
    uint64_t word = random->state += UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

/* 0 if the limit is. */
static inline uint64_t random_below(struct random *random, uint64_t limit)
{
    return limit ? random_word(random) % limit : 0;
}

static inline bool random_chance(struct random *random, double probability)
{
    return probability > 0 && (double)(random_word(random) >> 11) * 0x1p-53 < probability;
}

/* From `least` to `most`, with each order of magnitude about as likely as any other. */
static inline uint64_t random_scale(struct random *random, uint64_t least, uint64_t most)
{
    uint64_t doublings = (uint64_t)(63 - __builtin_clzll(most / least));
    uint64_t low = least << random_below(random, doublings + 1);
    return low + random_below(random, (most < 2 * low ? most + 1 : 2 * low) - low);
}
