/* The Internet checksum of RFC 1071, for the host and the reflex. */
#pragma once

#include "wire/types.h"

/* GCC heeds the attribute in a typedef, but not in a cast. */
typedef uint32_t __attribute__((may_alias)) checksum_word;

/* The length is a small constant multiple of 4. */
SHARED_INLINE uint64_t checksum_add(const void *bytes, uint32_t length)
{
    uint64_t sum = 0;
#pragma GCC unroll 8
    for (uint32_t i = 0; i < length / sizeof(uint32_t); i++)
        sum += ((const checksum_word *)bytes)[i];
    return sum;
}

SHARED_INLINE uint16_t checksum_fold(uint64_t sum)
{
    sum = (sum & 0xffffffff) + (sum >> 32);
    sum = (sum & 0xffff) + (sum >> 16);
    sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)(sum + (sum >> 16));
}
