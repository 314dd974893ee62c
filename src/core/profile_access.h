/* One-sided operations, as the recorder's own files see them. Both calls need the message layer's
 * lock. */
#pragma once

#include "core/profile_clock.h"

/* Moves a thread's clocks for the operations that it has only counted. */
void accesses_settle(struct timeline *timeline);

/* Another rank changes these bytes here, and a thread may wait for that. */
void accesses_remember_write(uint64_t address, uint64_t bytes, const struct moment *arrival);
