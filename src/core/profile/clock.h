/* The shadow clocks, as the recorder's own files see them. Every call needs the message layer's
 * lock. Times are nanoseconds since the profile began. */
#pragma once

#include "core/profile.h"

/* A shadow network has the real one's latency times one factor, and its time for a byte times
 * another. Its index is the first one's times PROFILE_FACTORS, plus the second one's. */
#define PROFILE_FACTORS 6
#define PROFILE_SHADOWS (PROFILE_FACTORS * PROFILE_FACTORS)
#define EACH_SHADOW(k) for (int k = 0; k < PROFILE_SHADOWS; k++)

/* Between two failed tests, anything shorter is the loop and not the program's work. */
#define LONGEST_POLLING_GAP_NS 1000

extern INTERNAL const double profile_factors[PROFILE_FACTORS];

struct moment {
    double ns[PROFILE_SHADOWS];
};

/* What access.c remembers of a thread's last one-sided operations. */
struct access_history {
    uint64_t timed_ns; /* The computing time when one was last timed, and the epoch. */
    uint64_t epoch;
    uint64_t stamped_ns;
    unsigned run_length;
    unsigned stride; /* So many follow it untimed, of which `skipped` have. */
    unsigned skipped;
    struct profile_run run;
    struct untimed {
        uint64_t written_bytes;
        uint64_t read_bytes;
        uint64_t round_trips;
    } untimed[2]; /* By whether the route is the local one. */

    /* A word that has been read `repeats` more times with nothing between, and was the same. */
    struct polled_word {
        int rank;
        uint64_t address;
        uint64_t value;
        uint64_t call_number;
        uint64_t repeats;
        uint64_t since_ns; /* These are from the first repeat. */
        uint64_t computing_ns;
        struct moment delay;
        struct moment reads_done;
        struct moment writes_done;
        struct moment small_in;
        struct moment bulk_out;
    } polled;
};

/* A thread's clocks. Each reads `computing_ns` plus its `delay`, so computing moves one number. */
struct timeline {
    uint64_t computing_ns;
    struct moment delay;
    struct moment reads_done; /* When its one-sided operations so far are complete. */
    struct moment writes_done;
    struct access_history accesses;

    uint64_t since_ns; /* The real time of its last enter or leave. */
    unsigned depth;
    uint64_t watched_ns; /* The length of a wait on memory that has just ended. */
    bool is_polling;
    bool has_untimed; /* `accesses` holds some that have not moved the clocks yet. */
    bool is_passive;  /* A thread of the library, whose clocks move only with messages. */

    uint64_t sampled_ns; /* When it had used `cpu_ns` of a processor. */
    uint64_t cpu_ns;
};

/* Counts the waits and fences of all threads. What is sent after one may be what a peer awaits. */
extern INTERNAL uint64_t profile_epoch;

void timelines_start(void);

struct timeline *timeline_enter(void);

/* Returns the real time since the enter, or 0 if that was nested or its time is not the thread's.
 */
uint64_t timeline_leave(void);

/* These two are for a thread that has entered. */
void timeline_read(struct moment *now);
void timeline_reach(const struct moment *moment);

struct timeline *timeline_of_caller(void);

/* The rank as a whole, up to now: the clocks of whichever of its threads called last. */
void timelines_summarize(uint64_t *elapsed_ns, uint64_t *computing_ns, struct moment *clocks);

static inline void moment_add(struct moment *restrict moment, const struct moment *restrict each,
                              double count)
{
    EACH_SHADOW (k)
        moment->ns[k] += each->ns[k] * count;
}

static inline void moment_raise(struct moment *restrict moment, const struct moment *restrict least)
{
    EACH_SHADOW (k)
        moment->ns[k] = MAX(moment->ns[k], least->ns[k]);
}
