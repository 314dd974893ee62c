/* A copy that is usually short, and then not worth a call. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>
#include <string.h>

#define COPY_INLINE_BYTES 32

/* Copies `width` bytes at each end, so that one constant serves sizes up to twice as large. */
ALWAYS_INLINE void copy_both_ends(char *to, const char *from, size_t bytes, size_t width)
{
    memcpy(to, from, width);
    memcpy(to + bytes - width, from + bytes - width, width);
}

/* Like memcpy, but the pointers may be NULL if there are no bytes. */
ALWAYS_INLINE void copy_short(void *to, const void *from, size_t bytes)
{
    const size_t word = sizeof(uint64_t);
    if (bytes >= word && bytes <= 2 * word)
        copy_both_ends(to, from, bytes, word);
    else if (bytes >= word / 2 && bytes < word)
        copy_both_ends(to, from, bytes, word / 2);
    else if (bytes > COPY_INLINE_BYTES)
        memcpy(to, from, bytes);
    else if (bytes > 2 * word)
        copy_both_ends(to, from, bytes, 2 * word);
    else if (bytes >= word / 4)
        copy_both_ends(to, from, bytes, word / 4);
    else if (bytes > 0)
        memcpy(to, from, 1);
}

/* Programs put single words as flags. memmove stores such a word twice, and the second store
 * could undo the receiver's reset of the flag; a constant size is one move, and quicker too. */
ALWAYS_INLINE void copy_once(void *to, const void *from, size_t bytes)
{
    if (bytes == sizeof(uint64_t))
        memmove(to, from, sizeof(uint64_t));
    else if (bytes == sizeof(uint32_t))
        memmove(to, from, sizeof(uint32_t));
    else if (bytes == sizeof(uint16_t))
        memmove(to, from, sizeof(uint16_t));
    else
        memmove(to, from, bytes);
}
