/* What the benchmark programs share: choosing a case, timing, checking and reporting.
 *
 * They use only OpenSHMEM 1.4, so that they build unchanged with every library. Each runs as
 * `PROGRAM CASE [SECONDS [BYTES]]` and prints lines `figure NAME VALUE`, in seconds, bytes and
 * fractions. A wrong result ends the job. */
#pragma once

#include <shmem.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

struct options {
    double seconds;
    size_t bytes;
};

struct bench_case {
    const char *name;
    void (*run)(const struct options *options);
};

/* Runs the case that the arguments name. The list ends with an empty case. */
int run_case(const struct bench_case *cases, int argc, char **argv);

/* Each case starts and finishes the library itself, since some measure around that. */
void start(int least_ranks);
void start_threaded(int least_ranks);
void finish(void);

/* Set by start. */
extern int me, ranks;

_Noreturn void fail(const char *what);

static inline void require(bool holds, const char *what)
{
    if (!holds)
        fail(what);
}

void report(const char *name, double value);
double now_seconds(void);
void sleep_seconds(double seconds);

/* Keeps the core busy, with no call to the library. */
void compute_seconds(double seconds);

/* Zeroed memory. The symmetric kind is collective, and ready on all ranks on return. */
void *allocate_private(size_t bytes);
void *allocate_symmetric(size_t bytes);

/* Data in which each word depends on its place and on `seed`. */
void fill_pattern(uint64_t *words, size_t bytes, uint64_t seed);
void require_pattern(const uint64_t *words, size_t bytes, uint64_t seed);

/* Collective: every rank gets rank 0's value, or the sum, least or greatest of all. */
double from_first_rank(double value);
double sum_over_ranks(double value);
double min_over_ranks(double value);
double max_over_ranks(double value);

/* Collective. Every rank calls `steps` with growing counts until rank 0 has spent `seconds` in it,
 * and after each call, untimed and between barriers, `check`. Returns the mean time of a step. */
double time_steps(double seconds, void (*steps)(long count), void (*check)(long count));

/* Sorts the values, and returns the one that `fraction` of them do not exceed. */
double quantile(double *values, size_t count, double fraction);

/* The next of a fixed sequence of well-mixed numbers (Knuth's MMIX generator, high half). */
static inline uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}
