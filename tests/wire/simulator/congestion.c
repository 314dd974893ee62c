/* What congestion control and the choice of paths achieve, in simulated time. Each row is printed
 * before any is judged. */
#include "check.h"
#include "scenarios.h"
#include "traffic.h"

#include <stdio.h>

struct row {
    const char *name;
    uint64_t megabits;
    uint64_t delay_us; /* One way. */
    uint64_t from_ms;
    uint64_t until_ms;

    /* 0 gives one sender, one path, no loss, 5 ms of queue and an MTU of 1500. */
    uint64_t senders;
    uint64_t stagger_ms;
    uint64_t clock_spread_ms;
    double loss;
    double reordering;
    uint32_t queue_kib;
    uint32_t mtu;
    uint32_t hidden_mtu;
    uint32_t shrinks_at_ms; /* The hidden MTU begins then, on the first path only. */
    uint32_t second_mtu;
    uint64_t second_megabits;
    struct partition cut;

    /* What it must reach. */
    double share;
    double least_share;
    uint64_t p99_wait_us;
};

static struct world_plan plan_for(const struct row *row, uint64_t seed)
{
    struct world_plan plan = world_plain_plan(seed, 1 + (uint32_t)MAX(row->senders, 1),
                                              row->megabits, row->delay_us * MICROSECOND_NS);
    struct path_plan *path = plan.links.paths;
    path->loss = row->loss;
    path->reordering = row->reordering;
    path->lateness_ns = path->delay_ns;
    path->hidden_mtu = row->hidden_mtu;
    path->hidden_from_ns = row->shrinks_at_ms * MILLISECOND_NS;
    if (row->queue_kib)
        path->queue_bytes = row->queue_kib * KIB;
    if (row->mtu)
        path->mtu = row->mtu;
    if (row->second_megabits) {
        plan.links.path_count = 2;
        path[1] = path[0];
        path[1].hidden_mtu = 0;
        path[1].megabits = row->second_megabits;
        path[1].mtu = MAX(row->second_mtu, path[0].mtu);
    }
    plan.links.partitions[0] = row->cut;
    plan.clock_step_ns = row->clock_spread_ms * MILLISECOND_NS / plan.rank_count;
    plan.capacity_bytes = 32 * MIB;
    plan.timer_lateness_ns = 20 * MICROSECOND_NS;
    return plan;
}

static bool run_row(const struct row *row, uint64_t seed)
{
    struct world_plan plan = plan_for(row, seed);
    struct world *world = world_create(&plan);
    struct traffic_result result =
        traffic_run(world, &(struct traffic_plan){row->stagger_ms * MILLISECOND_NS,
                                                  row->from_ms * MILLISECOND_NS,
                                                  row->until_ms * MILLISECOND_NS});
    double overflow = (double)world->links.overflows / (double)world->links.packets;
    world_destroy(world);
    bool passes = result.share >= row->share && result.least_share >= row->least_share &&
                  (!row->p99_wait_us || result.p99_wait_ns <= row->p99_wait_us * MICROSECOND_NS);
    printf("%-38s %6.1f %7.2f %9.0f %7.0f %8.2f%s\n", row->name, 100 * result.share,
           result.least_share, (double)result.median_wait_ns / 1e3,
           (double)result.p99_wait_ns / 1e3, 100 * overflow, passes ? "" : "  MISSED");
    return passes;
}

static void run_rows(const struct row *rows, size_t count, uint64_t seed)
{
    printf("%-38s %6s %7s %9s %7s %8s\n", "", "link %", "slowest", "median us", "p99 us",
           "spilt %");
    unsigned missed = 0;
    for (size_t i = 0; i < count; i++)
        missed += !run_row(&rows[i], seed);
    CHECK(missed == 0, "%u rows missed what they must reach", missed);
}

void scenario_rates(uint64_t seed)
{
    static const struct row rows[] = {
        {"100 Mb/s", 100, 25, 100, 600, .share = 0.87, .p99_wait_us = 1500},
        {"1 Gb/s", 1000, 25, 20, 120, .share = 0.9, .p99_wait_us = 700},
        {"10 Gb/s", 10000, 10, 10, 40, .share = 0.9, .p99_wait_us = 500},
        {"25 Gb/s", 25000, 5, 10, 30, .share = 0.9, .p99_wait_us = 500},
        {"25 Gb/s, MTU 9000", 25000, 5, 10, 30, .mtu = 9000, .share = 0.95, .p99_wait_us = 500},
        {"1 Gb/s, 1 % loss", 1000, 25, 20, 120, .loss = 0.01, .share = 0.85},
        {"1 Gb/s, 5 % reordered", 1000, 100, 20, 120, .reordering = 0.05, .share = 0.85},
        {"1 Gb/s, 1 ms each way", 1000, 1000, 100, 300, .share = 0.85, .p99_wait_us = 3000},
        {"1 Gb/s, 10 ms each way", 1000, 10000, 500, 1000, .share = 0.6},
        {"100 Mb/s, 40 ms each way", 100, 40000, 2000, 5000, .share = 0.8},
        {"100 Mb/s, 10 ms each way, 1 % loss", 100, 10000, 1000, 3000, .loss = 0.01, .share = 0.7},
    };
    run_rows(rows, COUNT_OF(rows), seed);
}

void scenario_sharing(uint64_t seed)
{
    static const struct row rows[] = {
        {"7 to 1, 1 Gb/s", 1000, 25, 50, 250, 7, .share = 0.85, .least_share = 0.5,
         .p99_wait_us = 800},
        {"7 to 1, 1 Gb/s, starting in turn", 1000, 25, 200, 400, 7, 20, .share = 0.85,
         .least_share = 0.5, .p99_wait_us = 800},
        {"The same, clocks up to 3 ms apart", 1000, 25, 400, 1000, 7, 20, .clock_spread_ms = 3,
         .share = 0.85, .least_share = 0.5},
        {"7 to 1, 10 Gb/s, 64 KiB of queue", 10000, 10, 10, 40, 7, .queue_kib = 64, .share = 0.85},
        {"64 to 1, 1 Gb/s", 1000, 25, 100, 600, 64, .share = 0.85},
        {"2 to 1, 100 Mb/s, one late", 100, 25, 500, 1500, 2, 200, .share = 0.85,
         .least_share = 0.5},
        {"2 to 1, 1 Gb/s, one late", 1000, 25, 100, 300, 2, 50, .share = 0.85, .least_share = 0.5},
        {"2 to 1, 10 Gb/s, one late", 10000, 10, 30, 60, 2, 10, .share = 0.85, .least_share = 0.5},
        {"2 to 1, 100 Mb/s, 5 ms, one late", 100, 5000, 2000, 4000, 2, 500, .share = 0.85},
    };
    run_rows(rows, COUNT_OF(rows), seed);
}

#define CUT(path, from_ms, until_ms)                                                               \
    {                                                                                              \
        (from_ms) * MILLISECOND_NS, (until_ms)*MILLISECOND_NS, 1 << (path), .boundary = 1          \
    }

/* Shares are of both paths together, so one path alone gives less than half. */
void scenario_paths(uint64_t seed)
{
    static const struct row rows[] = {
        {"two of 1 Gb/s", 1000, 25, 20, 120, .second_megabits = 1000, .share = 0.86},
        {"1 Gb/s and 10 Gb/s", 1000, 25, 20, 50, .second_megabits = 10000, .share = 0.8},
        {"MTUs of 1280 and 9000", 1000, 25, 20, 120, .mtu = 1280, .second_megabits = 1000,
         .second_mtu = 9000, .share = 0.86},
        {"MTU 9000, but the switch takes 1500", 1000, 25, 20, 120, .mtu = 9000, .hidden_mtu = 1500,
         .share = 0.9},
        {"the first dies", 1000, 25, 100, 200, .second_megabits = 1000, .cut = CUT(0, 20, 999),
         .share = 0.43},
        {"the second dies", 1000, 25, 100, 200, .second_megabits = 1000, .cut = CUT(1, 20, 999),
         .share = 0.43},
        {"the first never works", 1000, 25, 100, 200, .second_megabits = 1000,
         .cut = CUT(0, 0, 999), .share = 0.43},
        {"the first one's MTU shrinks", 1000, 25, 200, 300, .mtu = 9000, .hidden_mtu = 1500,
         .shrinks_at_ms = 20, .second_megabits = 1000, .share = 0.43},
        {"the second dies and comes back", 1000, 25, 350, 450, .second_megabits = 1000,
         .cut = CUT(1, 20, 100), .share = 0.86},
    };
    run_rows(rows, COUNT_OF(rows), seed);
}
