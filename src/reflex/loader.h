/* All that takes privilege, but for attaching. Root's ranks and the helper both run this code. */
#pragma once

#include "reflex/reflex.h"

/* On what terms a user has the program. */
struct loader_terms {
    const char *map_name; /* Of each map whose descriptor is given out. */
    int token;            /* A map that is to live as long as the program; or -1. */

    /* The owner could load any program, so looking up each packet's socket would guard nobody. */
    bool is_trusted;
};

/* The memory that a load pins, at most. */
struct footprint {
    uint64_t shared_bytes;  /* In maps that are given out, and so may outlive the program. */
    uint64_t private_bytes; /* In the program and its other maps. */
};

/* Whether this process may load such programs. If not, errno has the cause. */
bool loader_is_permitted(void);

/* For a process that may: whether the kernel has what the program needs. */
bool loader_check_kernel(struct error *error);

/* For a sound shape. */
struct footprint loader_measure(const struct reflex_shape *shape);

bool loader_load(struct reflex *reflex, const struct reflex_plan *plan,
                 const struct loader_terms *terms, struct error *error);

/* Returns how many it could make. */
int loader_create_chunks(int *chunks, int count, const char *map_name);

/* Sets `count` elements of an array from `first` on, in one call. This takes no privilege. */
bool loader_fill_array(int map, uint32_t first, const void *values, uint32_t count);
