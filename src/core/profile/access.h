/* One-sided operations, as the recorder's own files see them. The calls need the message layer's
 * lock. */
#pragma once

#include "core/profile/clock.h"

/* Adds what the calling thread has counted by itself to the rank's tallies. */
void accesses_close_run(struct timeline *timeline);

/* Moves a thread's clocks for the operations that it has only counted. */
void accesses_settle(struct timeline *timeline);

/* Another rank changes these bytes here, and a thread may wait for that. */
void accesses_remember_write(uint64_t address, uint64_t bytes, const struct moment *arrival);
