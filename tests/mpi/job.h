/* What the MPI test programs share: this rank's place in a ring, and checks. */
#pragma once

#include "../programs/pattern.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIB ((size_t)1 << 20)
#define WORLD MPI_COMM_WORLD

static int me, ranks, left, right;

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __func__, #condition))

/* The call's error handler must be one that returns. */
#define CHECK_FAILS(error_class, call) CHECK(class_of(call) == (error_class))

__attribute__((noreturn)) static inline void fail(const char *file, int line, const char *function,
                                                  const char *text)
{
    fprintf(stderr, "%s:%d: in %s, on rank %d of %d: %s is false\n", file, line, function, me,
            ranks, text);
    exit(EXIT_FAILURE);
}

static inline int class_of(int code)
{
    int error_class = -1;
    MPI_Error_class(code, &error_class);
    return error_class;
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count = -1;
    MPI_Get_count(status, type, &count);
    return count;
}

static inline void start_with(int thread_level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    CHECK(provided == thread_level);
    MPI_Comm_rank(WORLD, &me);
    MPI_Comm_size(WORLD, &ranks);
    left = (me + ranks - 1) % ranks;
    right = (me + 1) % ranks;
}

static inline void start(void)
{
    start_with(MPI_THREAD_SINGLE);
}

static inline int finish(void)
{
    return MPI_Finalize();
}

static inline void *zeros(size_t bytes)
{
    void *memory = calloc(1, bytes + 1);
    CHECK(memory);
    return memory;
}

static inline void *patterned(size_t bytes, int seed)
{
    void *memory = zeros(bytes);
    fill(memory, bytes, (size_t)seed);
    return memory;
}

/* Returns once every rank has called it, using nothing but sends and receives. */
static inline void meet(void)
{
    const int tag = 30000;
    for (int distance = 1; distance < ranks; distance *= 2)
        MPI_Sendrecv(NULL, 0, MPI_BYTE, (me + distance) % ranks, tag, NULL, 0, MPI_BYTE,
                     (me + ranks - distance) % ranks, tag, WORLD, MPI_STATUS_IGNORE);
}
