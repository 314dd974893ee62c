/* Chooses between two ways to copy. The first is the faster while the bytes stay within a shared
 * cache, and far slower when each line must be taken from another die or socket. A virtual machine
 * hides which is the case, and its cores move; so the first way is timed, and avoided for a while
 * if it is slow. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct trial_terms {
    uint64_t fixed_ns; /* A copy is slow if it takes longer than these two allow. */
    uint64_t ns_per_kib;
    unsigned patience; /* Copies can also be slow because of an interrupt, or a cold cache. */
    size_t avoided_bytes;
};

/* Zeroed, it is ready. */
struct trial {
    size_t bytes_to_avoid;
    unsigned slow_in_a_row;
};

/* Whether these bytes should go the second way. */
static inline bool trial_avoids(struct trial *trial, size_t bytes)
{
    if (trial->bytes_to_avoid == 0)
        return false;
    trial->bytes_to_avoid -= MIN(bytes, trial->bytes_to_avoid);
    return true;
}

/* Takes the time of a copy by the first way. Returns whether that was fast. */
static inline bool trial_learn(struct trial *trial, const struct trial_terms *terms, size_t bytes,
                               uint64_t elapsed_ns)
{
    bool is_fast = elapsed_ns <= terms->fixed_ns + terms->ns_per_kib * bytes / KIB;
    trial->slow_in_a_row = is_fast ? 0 : trial->slow_in_a_row + 1;
    if (trial->slow_in_a_row > terms->patience)
        *trial = (struct trial){.bytes_to_avoid = terms->avoided_bytes};
    return is_fast;
}
