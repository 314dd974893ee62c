/* What the benchmark programs share: choosing a case, timing, checking and reporting.
 *
 * They use only OpenSHMEM 1.4 or MPI 3.1, so that they build unchanged with every library. Each
 * runs as `PROGRAM CASE [SECONDS [BYTES]]` and prints lines `figure NAME VALUE`, in seconds, bytes
 * and fractions. A wrong result ends the job. */
#pragma once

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

/* Set by start. */
extern int me, ranks;

/* Each folder's api.c has these. A case starts and finishes the library itself, since some measure
 * around that. */
void start(int least_ranks);
void start_threaded(int least_ranks);
void finish(void);
void barrier(void);
void abort_job(void);
double sum_over_ranks(double value);
double min_over_ranks(double value);
double max_over_ranks(double value);

_Noreturn void fail(const char *what);

static inline void require(bool holds, const char *what)
{
    if (!holds)
        fail(what);
}

void report(const char *name, double value);

/* Rank 0 prints `complete`: all is measured and checked, and only the library's end is left. */
void report_complete(void);

/* Reports rank 0's value, and finishes. */
void finish_with(const char *name, double value);

/* Around a program that is timed whole, on two ranks or more. The first starts the library, and
 * returns the count of steps that the options' seconds stand for. The second reports and finishes.
 */
long begin_application(const struct options *options, double steps_per_second);
void end_application(void);

double now_seconds(void);
void sleep_seconds(double seconds);

/* Keeps the core busy, with no call to the library. */
void compute_seconds(double seconds);

/* The same, counted in steps and not in time, so that it takes longer when the library takes CPU.
 */
void compute_steps(double steps);

/* The CPU time of all threads during the action, over the time that it took. */
double core_share(void (*action)(void));

/* Zeroed memory. */
void *allocate_private(size_t bytes);

/* A size in /proc/self/status, such as "VmRSS:". */
double status_bytes(const char *label);

/* Data in which each word depends on its place and on `seed`. */
void fill_pattern(uint64_t *words, size_t bytes, uint64_t seed);
void require_pattern(const uint64_t *words, size_t bytes, uint64_t seed);

/* Collective: every rank gets rank 0's value. */
double from_first_rank(double value);

/* Collective. Every rank calls `steps` with growing counts until rank 0 has spent `seconds` in it,
 * and after each call, untimed and between barriers, `check` unless it is NULL. Returns the mean
 * time of a step. */
double time_steps(double seconds, void (*steps)(long count), void (*check)(long count));

/* Sorts the values, and returns the one that `fraction` of them do not exceed. */
double quantile(double *values, size_t count, double fraction);

enum {
    ROUND_TRIPS = 10000
};

struct round_trips {
    double seconds[ROUND_TRIPS];
    size_t count;
};

/* A run that is out of time goes on to the end only if a third of it is done. */
bool wants_round_trips(const struct round_trips *trips, bool out_of_time);
void report_round_trips(struct round_trips *trips);

/* The next of a fixed sequence of well-mixed numbers (Knuth's MMIX generator, high half). */
static inline uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}
