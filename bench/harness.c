/* The parts that the benchmark programs share. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int me, ranks;

static const double default_seconds = 0.3;
static const double warm_up_share = 0.1;
static const double longest_batch_share = 0.1;
static const double second_ns = 1e9;

int run_case(const struct bench_case *cases, int argc, char **argv)
{
    struct options options = {
        .seconds = argc > 2 ? strtod(argv[2], NULL) : default_seconds,
        .bytes = argc > 3 ? strtoul(argv[3], NULL, 10) : MIB,
    };
    bool valid = argc > 1 && options.seconds > 0 && options.bytes > 0 && options.bytes % 8 == 0;
    for (const struct bench_case *each = cases; valid && each->name; each++) {
        if (strcmp(each->name, argv[1]) == 0) {
            each->run(&options);
            return 0;
        }
    }
    fprintf(stderr, "usage: %s CASE [SECONDS [BYTES, a multiple of 8]]\ncases:", argv[0]);
    for (const struct bench_case *each = cases; each->name; each++)
        fprintf(stderr, " %s", each->name);
    fputc('\n', stderr);
    return 2;
}

void fail(const char *what)
{
    fprintf(stderr, "benchmark failed on rank %d: %s\n", me, what);
    if (ranks > 0)
        abort_job();
    exit(1);
}

void report(const char *name, double value)
{
    printf("figure %s %.9g\n", name, value);
    fflush(stdout);
}

void report_complete(void)
{
    if (me == 0)
        puts("complete");
    fflush(stdout);
}

void finish_with(const char *name, double value)
{
    if (me == 0)
        report(name, value);
    finish();
}

static double application_began;

long begin_application(const struct options *options, double steps_per_second)
{
    start(2);
    application_began = now_seconds();
    return (long)(options->seconds * steps_per_second) + 1;
}

void end_application(void)
{
    barrier();
    finish_with("seconds", now_seconds() - application_began);
}

double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / second_ns;
}

void sleep_seconds(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * second_ns);
    while (nanosleep(&left, &left) != 0)
        continue;
}

void compute_seconds(double seconds)
{
    double end = now_seconds() + seconds;
    while (now_seconds() < end)
        continue;
}

void compute_steps(double steps)
{
    static volatile uint64_t sink;
    uint64_t state = sink;
    for (long left = (long)steps; left > 0; left--)
        next_random(&state);
    sink = state;
}

void *allocate_private(size_t bytes)
{
    void *memory = calloc(1, bytes);
    require(memory != NULL, "out of memory");
    return memory;
}

double status_bytes(const char *label)
{
    FILE *file = fopen("/proc/self/status", "r");
    require(file != NULL, "cannot read /proc/self/status");
    char line[256];
    double kibibytes = 0;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            kibibytes = strtod(line + strlen(label), NULL);
    fclose(file);
    return kibibytes * KIB;
}

void fill_pattern(uint64_t *words, size_t bytes, uint64_t seed)
{
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = (seed << 32) + i + 1;
}

void require_pattern(const uint64_t *words, size_t bytes, uint64_t seed)
{
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        require(words[i] == (seed << 32) + i + 1, "the data arrived wrong");
}

double from_first_rank(double value)
{
    return sum_over_ranks(me == 0 ? value : 0);
}

double time_steps(double seconds, void (*steps)(long count), void (*check)(long count))
{
    double warm_up_left = seconds * warm_up_share, total_seconds = 0, total_steps = 0;
    for (long count = 1, batch = 0; total_seconds < seconds; batch++) {
        barrier();
        double began = now_seconds();
        steps(count);
        double elapsed = from_first_rank(now_seconds() - began);
        if (check)
            check(count);
        if (warm_up_left <= 0) {
            total_seconds += elapsed;
            total_steps += (double)count;
        } else if (batch > 0) { /* The first batch may also have made the connection. */
            warm_up_left -= elapsed;
        }
        if (elapsed < seconds * longest_batch_share)
            count *= 2;
    }
    barrier();
    return total_seconds / total_steps;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double fraction)
{
    qsort(values, count, sizeof *values, compare_doubles);
    size_t place = (size_t)(fraction * (double)count);
    return values[place < count ? place : count - 1];
}

bool wants_round_trips(const struct round_trips *trips, bool out_of_time)
{
    return trips->count < ROUND_TRIPS && (!out_of_time || trips->count >= ROUND_TRIPS / 3);
}

void report_round_trips(struct round_trips *trips)
{
    report("median", quantile(trips->seconds, trips->count, 0.5));
    report("p99", quantile(trips->seconds, trips->count, 0.99));
    report("worst", quantile(trips->seconds, trips->count, 1));
    report("samples", (double)trips->count);
}

double core_share(void (*action)(void))
{
    double began = now_seconds();
    clock_t cpu_before = clock();
    action();
    return (double)(clock() - cpu_before) / CLOCKS_PER_SEC / (now_seconds() - began);
}
