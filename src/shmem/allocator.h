/* The allocator of the symmetric heap. */
#pragma once

#include <stdbool.h>

/* After symmetric_open. If `explain_failures`, PE 0 says why an allocation gives NULL. */
void allocator_open(bool explain_failures);

/* Frees every block. */
void allocator_close(void);
