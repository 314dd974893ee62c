/* Copying equal blocks that lie at a stride. */
#pragma once

#include <stddef.h>

struct strided {
    size_t blocks;
    size_t block_bytes;
    size_t dest_stride_bytes;
    size_t source_stride_bytes;
};

void strided_copy(void *dest, const void *source, struct strided shape);
