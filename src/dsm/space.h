/* The range of addresses that is the same on every rank, and the group that agrees on it. Only the
 * thread that is in a collective call changes any of it. */
#pragma once

#include "base/arena.h"
#include "coll/coll.h"

struct space {
    struct coll_group *ranks; /* All of them, apart from the other front ends' groups. */
    size_t page_bytes;
    bool is_paged; /* Some rank is not a neighbour. */
    char *base;    /* NULL until space_reserve has succeeded. */
    struct arena arena;
};

extern INTERNAL struct space space;

/* Sets the first three fields, the first time. */
void space_join(void);

/* Collective. Whether every rank says yes. */
bool all_ranks(bool mine);

/* Collective. Succeeds everywhere or nowhere. */
bool space_reserve(void);

/* The same calls give the same addresses on every rank, or NULL. */
char *space_take(size_t bytes);

/* Unmaps what was taken. */
void space_give(char *start);
