/* Makes and removes the privileged copy of the reflex's helper. */
#pragma once

#include "reflex/stamp.h"

#include <sys/types.h>

/* A field that is -1 keeps its value from the copy being replaced, or else has its default. */
struct enabling {
    int64_t memory_bytes;
    int64_t programs;
    gid_t group; /* That alone may run the helper; root's for everybody. */
};

/* `target` holds the old helper or the new one at every moment. Fills in what was -1. */
bool helper_enable(const char *source, const char *target, struct enabling *enabling,
                   struct error *error);

/* Succeeds if there is none. */
bool helper_disable(const char *target, struct error *error);
