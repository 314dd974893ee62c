/* What the test programs share: this PE's place in a ring, a check, and recognizable bytes. */
#pragma once

#include "pattern.h"

#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIB ((size_t)1 << 20)

static int me, pes, left, right;

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __func__, #condition))

__attribute__((noreturn)) static inline void fail(const char *file, int line, const char *function,
                                                  const char *text)
{
    fprintf(stderr, "%s:%d: in %s, on PE %d of %d: %s is false\n", file, line, function, me, pes,
            text);
    exit(EXIT_FAILURE);
}

static inline void start(void)
{
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();
    left = (me + pes - 1) % pes;
    right = (me + 1) % pes;
}

static inline int finish(void)
{
    shmem_finalize();
    return EXIT_SUCCESS;
}

static inline void *symmetric_zeros(size_t count, size_t size)
{
    void *block = shmem_calloc(count, size);
    CHECK(block);
    return block;
}
