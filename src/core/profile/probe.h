/* Measures the links that a profile is about to run on, in a few hundredths of a second. */
#pragma once

#include "core/profile.h"

/* Every rank calls it. Rank 0 times one neighbour and one other rank, and alone gets the result. */
struct profile_links probe_links(uint64_t context);
