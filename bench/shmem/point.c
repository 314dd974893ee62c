/* Latency, message rate and bandwidth of puts and atomics from rank 0 to rank 1. */
#include "api.h"

#include <string.h>

enum {
    TABLE_WORDS = 1 << 17,
    PUTS_IN_FLIGHT = 16,
    /* Reading the clock can take longer than a fetch-add, so fast runs read it ever less often. */
    CLOCK_READING_DIVISOR = 1024,
    LOADS_BETWEEN_CLOCK_READINGS = 1 << 20,
};

static const double lone_put_patience_seconds = 5;
/* The target computes a little longer than operations begin, so that all of them meet it busy. */
static const double busy_margin = 1.1;

static long *word;
static long steps_done;
static long *table;
static uint64_t *source, *destination;
static size_t block_bytes;

static void await_by_call(long value)
{
    shmem_long_wait_until(word, SHMEM_CMP_EQ, value);
}

static void await_by_loads(long value)
{
    double first_reading = 0;
    for (long loads = 1; *(volatile long *)word != value; loads++) {
        if (loads == LOADS_BETWEEN_CLOCK_READINGS)
            first_reading = now_seconds();
        else if (loads % LOADS_BETWEEN_CLOCK_READINGS == 0)
            require(now_seconds() - first_reading < lone_put_patience_seconds,
                    "a lone put was not delivered");
    }
}

static inline void ping_pong(long count, void (*await)(long value))
{
    for (long value = steps_done + 1; value <= steps_done + count && me < 2; value++) {
        if (me == 1)
            await(value);
        shmem_long_p(word, value, 1 - me);
        if (me == 0)
            await(value);
    }
}

static void ping_pong_by_call(long count)
{
    ping_pong(count, await_by_call);
}

static void ping_pong_by_loads(long count)
{
    ping_pong(count, await_by_loads);
}

static void fetch_adds(long count)
{
    long wrong = 0;
    for (long i = 0; i < count && me == 0; i++)
        wrong += shmem_long_atomic_fetch_add(word, 1, 1) != steps_done + i;
    require(wrong == 0, "a fetch-add returned the wrong value");
}

static void check_word(long count)
{
    steps_done += count;
    require(me != 1 || *word == steps_done, "the target's word is wrong");
}

static double time_word_steps(const struct options *options, void (*steps)(long count))
{
    start(2);
    word = allocate_symmetric(sizeof *word);
    return time_steps(options->seconds, steps, check_word);
}

static void latency(const struct options *options)
{
    double round_trip = time_word_steps(options, ping_pong_by_call);
    if (me == 0)
        report("round_trip", round_trip);
    finish_with("half_round_trip", round_trip / 2);
}

static void lone_put(const struct options *options)
{
    finish_with("half_round_trip", time_word_steps(options, ping_pong_by_loads) / 2);
}

static void fetch_add(const struct options *options)
{
    finish_with("mean", time_word_steps(options, fetch_adds));
}

static void busy_fetch_add(const struct options *options)
{
    static const double head_start_seconds = 0.005;
    time_word_steps(&(struct options){.seconds = head_start_seconds}, fetch_adds);
    compute_seconds(head_start_seconds);
    if (me == 1)
        compute_seconds(options->seconds * busy_margin);
    if (me == 0)
        compute_seconds(head_start_seconds);
    long count = 0;
    double began = now_seconds(), elapsed = 0;
    while (me == 0 && elapsed < options->seconds) {
        long batch = 1 + count / CLOCK_READING_DIVISOR;
        fetch_adds(batch);
        steps_done += batch;
        count += batch;
        elapsed = now_seconds() - began;
    }
    finish_with("mean", elapsed / (double)count);
}

static void scattered_puts(long count)
{
    uint64_t random = (uint64_t)count;
    for (long i = 0; i < count && me == 0; i++) {
        long place = next_random(&random) % TABLE_WORDS;
        shmem_long_p(&table[place], place + count, 1);
    }
    shmem_quiet();
}

static void check_table(long count)
{
    if (me != 1)
        return;
    static long expected[TABLE_WORDS];
    uint64_t random = (uint64_t)count;
    for (long i = 0; i < count; i++) {
        long place = next_random(&random) % TABLE_WORDS;
        expected[place] = place + count;
    }
    require(memcmp(table, expected, sizeof expected) == 0, "the table is wrong");
    memset(table, 0, sizeof expected);
    memset(expected, 0, sizeof expected);
}

static void rate(const struct options *options)
{
    start(2);
    table = allocate_symmetric(TABLE_WORDS * sizeof *table);
    finish_with("puts_per_second", 1 / time_steps(options->seconds, scattered_puts, check_table));
}

static void block_puts(long count)
{
    for (long i = 1; i <= count && me == 0; i++) {
        shmem_putmem_nbi(destination, source, block_bytes, 1);
        if (i % PUTS_IN_FLIGHT == 0 || i == count)
            shmem_quiet();
    }
}

static void check_block(long count)
{
    (void)count;
    if (me == 1)
        require_pattern(destination, block_bytes, 0);
    memset(destination, 0, block_bytes);
}

static void bandwidth(const struct options *options)
{
    start(2);
    block_bytes = options->bytes;
    source = allocate_symmetric(block_bytes);
    destination = allocate_symmetric(block_bytes);
    fill_pattern(source, block_bytes, 0);
    double seconds = time_steps(options->seconds, block_puts, check_block);
    finish_with("bytes_per_second", (double)block_bytes / seconds);
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"latency", latency},
        {"lone-put", lone_put},
        {"fetch-add", fetch_add},
        {"busy", busy_fetch_add},
        {"rate", rate},
        {"bandwidth", bandwidth},
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
