/* Locks in shared memory. */
#pragma once

#include "dsm/block.h"

/* The size of the block that holds every rank's nodes, which locks_open takes for good. */
size_t locks_bytes(void);
void locks_open(struct block *nodes);
