/* A lane's shortcuts through the kernel are for links that lose nothing. After it has resent a
 * frame, it goes the plain way for a while. */
#pragma once

#include "base/clock.h"
#include "wire/wire.h"

#define CAUTION_LEAST_NS (2 * MILLISECOND_NS)
#define CAUTION_MOST_NS (200 * MILLISECOND_NS)
#define CAUTION_CALM_NS (20 * MILLISECOND_NS)

struct caution {
    uint64_t frames_resent;
    uint64_t until_ns;
    uint64_t duration_ns;
};

/* A peer that stalls causes a resend now and then on any link. So caution is brief, and lasts
 * longer only while each try of the shortcut soon ends in another. */
static inline void caution_begin(struct caution *caution, uint64_t now_ns)
{
    if (now_ns >= caution->until_ns) {
        bool recurs = now_ns < caution->until_ns + CAUTION_CALM_NS;
        caution->duration_ns =
            CLAMP(recurs ? 2 * caution->duration_ns : 0, CAUTION_LEAST_NS, CAUTION_MOST_NS);
    }
    caution->until_ns = now_ns + caution->duration_ns;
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
