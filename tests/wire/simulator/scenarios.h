/* Each scenario runs once from a seed, prints what it measured, and fails through check.h. */
#pragma once

#include <stdint.h>

/* faults.c */
void scenario_random(uint64_t seed);
void scenario_relays(uint64_t seed);
void scenario_ten_million(uint64_t seed);
void scenario_outage(uint64_t seed);
void scenario_crowd(uint64_t seed);

/* congestion.c */
void scenario_rates(uint64_t seed);
void scenario_sharing(uint64_t seed);
void scenario_paths(uint64_t seed);

/* scale.c */
void scenario_scaling(uint64_t seed);
void scenario_memory(uint64_t seed);
