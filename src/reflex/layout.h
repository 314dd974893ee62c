/* The memory that the reflex and the ranks share. */
#pragma once

#define REFLEX_CHUNK_BYTES ((size_t)2 << 20)

enum {
    REFLEX_GLOBALS_CHUNKS = 32
};
