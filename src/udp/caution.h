/* A lane's shortcuts through the kernel are for links that lose nothing. After it has resent a
 * frame, it goes the plain way for a while. */
#pragma once

#include "base/clock.h"
#include "wire/wire.h"

#define CAUTION_NS (200 * MILLISECOND_NS)

struct caution {
    uint64_t frames_resent;
    uint64_t until_ns;
};

static inline void caution_begin(struct caution *caution, uint64_t now_ns)
{
    caution->until_ns = now_ns + CAUTION_NS;
}

/* Ask for every burst. */
static inline bool caution_holds(struct caution *caution, const struct wire *wire, uint64_t now_ns)
{
    if (UNLIKELY(caution->frames_resent != wire->counters.frames_resent)) {
        caution->frames_resent = wire->counters.frames_resent;
        caution_begin(caution, now_ns);
    }
    return now_ns < caution->until_ns;
}
