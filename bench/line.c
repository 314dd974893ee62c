/* Passes a cache line between two ranks, and sets a library's round trips against that. */
#include "line.h"

#include "harness.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BATCH_ROUND_TRIPS = 500,
    WARM_UP_ROUND_TRIPS = 10000,
    MOST_SAMPLES = 1 << 16,
};

/* A batch counts as near if the line took at most so many times the quickest batches' time. */
static const double near_factor = 1.5;
static const double quickest_share = 0.02;

/* Words that are too far apart to be fetched together. */
struct words {
    struct {
        _Alignas(1024) _Atomic long turns;
    } of_rank[2], of_both;
};

/* A rank waits for the number of its turn in its own word, and stores the next in the other's. */
struct channel {
    _Atomic long *mine;
    _Atomic long *theirs;
    long next_turn;
};

/* The first is what any put needs. In the second the answer goes in the line that has just come. */
static struct channel line_each_way, one_line;

void line_open(void)
{
    require(ranks == 2, "this case needs exactly two ranks");
    char name[64];
    snprintf(name, sizeof name, "/sinew-bench-%.0f", from_first_rank(getpid()));
    int file = me == 0 ? shm_open(name, O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR) : -1;
    require(me != 0 || ftruncate(file, sizeof(struct words)) == 0, "cannot make shared memory");
    barrier();
    if (me == 1)
        file = shm_open(name, O_RDWR, 0);
    barrier();
    if (me == 0)
        shm_unlink(name);
    struct words *words = mmap(NULL, sizeof *words, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(words != MAP_FAILED, "this case needs both ranks on one host");
    close(file);
    line_each_way = (struct channel){&words->of_rank[me].turns, &words->of_rank[1 - me].turns, me};
    one_line = (struct channel){&words->of_both.turns, &words->of_both.turns, me};
}

/* Pairs with the release in pass_turn. */
static inline bool is_my_turn(const struct channel *channel)
{
    return atomic_load_explicit(channel->mine, memory_order_acquire) == channel->next_turn;
}

static inline void pass_turn(struct channel *channel)
{
    atomic_store_explicit(channel->theirs, channel->next_turn + 1, memory_order_release);
    channel->next_turn += 2;
}

void line_await_turn(void)
{
    while (!is_my_turn(&line_each_way))
        sched_yield();
}

void line_pass_turn(void)
{
    pass_turn(&line_each_way);
}

static void ping_pong(struct channel *kept, long count)
{
    struct channel channel = *kept;
    for (long i = 0; i < count; i++) {
        while (!is_my_turn(&channel))
            continue;
        pass_turn(&channel);
    }
    *kept = channel;
}

static void ping_pong_each_way(long count)
{
    ping_pong(&line_each_way, count);
}

static void ping_pong_in_one_line(long count)
{
    ping_pong(&one_line, count);
}

/* The untimed round trips bring the ranks into step. */
static double half_round_trip(void (*round_trips)(long count))
{
    round_trips(2);
    double began = now_seconds();
    round_trips(BATCH_ROUND_TRIPS);
    return (now_seconds() - began) / BATCH_ROUND_TRIPS / 2;
}

struct sample {
    double line;
    double library;
    double one_line;
};

/* Reports on the samples whose line took at most `limit`. Returns the time of the quickest lines.
 */
static double report_samples(const char *prefix, const struct sample *samples, size_t count,
                             double limit)
{
    static double lines[MOST_SAMPLES], one_lines[MOST_SAMPLES], ratios[MOST_SAMPLES];
    size_t kept = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        if (sample->line > limit)
            continue;
        lines[kept] = sample->line;
        one_lines[kept] = sample->one_line;
        ratios[kept++] = sample->library / sample->line;
    }
    char name[64];
    snprintf(name, sizeof name, "%sline", prefix);
    report(name, quantile(lines, kept, 0.5));
    snprintf(name, sizeof name, "%sone_line", prefix);
    report(name, quantile(one_lines, kept, 0.5));
    snprintf(name, sizeof name, "%sover_line", prefix);
    report(name, quantile(ratios, kept, 0.5));
    return quantile(lines, kept, quickest_share);
}

void report_against_line(double seconds, void (*round_trips)(long count))
{
    static struct sample samples[MOST_SAMPLES];
    size_t count = 0;
    line_open();
    round_trips(WARM_UP_ROUND_TRIPS);
    double end = now_seconds() + seconds;
    do {
        samples[count].line = half_round_trip(ping_pong_each_way);
        samples[count].library = half_round_trip(round_trips);
        samples[count].one_line = half_round_trip(ping_pong_in_one_line);
    } while (++count < MOST_SAMPLES && from_first_rank(end - now_seconds()) > 0);
    if (me != 0)
        return;
    double quickest = report_samples("", samples, count, INFINITY);
    report_samples("near_", samples, count, near_factor * quickest);
}
