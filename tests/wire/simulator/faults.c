/* The mixed workload and small collectives over bad networks. */
#include "check.h"
#include "relays.h"
#include "scenarios.h"
#include "workload.h"

#include <inttypes.h>
#include <stdio.h>

static const struct workload_plan busy_workload = {.partners = 2,
                                                   .bulk_share = 0.002,
                                                   .longest_stream = 64 * KIB,
                                                   .longest_run = 256,
                                                   .longest_gap_ns = 20 * MICROSECOND_NS,
                                                   .quiet_chance = 0.002};

struct outcome {
    uint64_t finished_ns;
    struct wire_counters counters;
};

static struct outcome run_mixed(const struct world_plan *plan, const struct workload_plan *workload)
{
    struct world *world = world_create(plan);
    struct outcome outcome = {.finished_ns = workload_run(world, workload)};
    outcome.counters = world_counters(world);
    printf("%" PRIu64 " operations exact after %.4f s: %" PRIu64 " packets, %" PRIu64
           " frames, %" PRIu64 " resent, %" PRIu64 " duplicate, %" PRIu64
           " early; at most %zu KiB in a lane\n",
           workload->operations * plan->rank_count, (double)outcome.finished_ns / 1e9,
           world->links.packets, outcome.counters.frames_sent, outcome.counters.frames_resent,
           outcome.counters.dropped_duplicate, outcome.counters.frames_out_of_order,
           world->most_pooled_bytes / KIB);
    world_destroy(world);
    return outcome;
}

/* Each kind of trouble is absent from some seeds, so that it cannot mask the others. */
static uint64_t sometimes(struct random *random, uint64_t least, uint64_t most)
{
    return random_below(random, 2) ? random_scale(random, least, most) : 0;
}

static struct path_plan draw_path(struct random *random, uint64_t delay_ns)
{
    static const uint32_t mtus[] = {1280, 1400, 1500, 1500, 4000, 9000, 9000};
    struct path_plan path = {.delay_ns = delay_ns + sometimes(random, 1, delay_ns)};
    path.megabits = random_scale(random, 100, 25000);
    path.queue_bytes = (uint32_t)random_scale(random, 32 * KIB, 2 * MIB);
    path.mtu = mtus[random_below(random, COUNT_OF(mtus))];
    if (random_below(random, 4) == 0)
        path.hidden_mtu = mtus[random_below(random, COUNT_OF(mtus))];
    path.loss = (double)sometimes(random, 2, 200) / 1000;
    path.duplication = (double)sometimes(random, 2, 200) / 1000;
    path.reordering = (double)sometimes(random, 2, 500) / 1000;
    path.lateness_ns = random_scale(random, MICROSECOND_NS, 30 * MILLISECOND_NS);
    return path;
}

static struct partition draw_partition(struct random *random, const struct world_plan *plan)
{
    struct partition cut = {.from_ns = sometimes(random, 100 * MICROSECOND_NS, SECOND_NS)};
    cut.until_ns = cut.from_ns + random_scale(random, MILLISECOND_NS, 5 * SECOND_NS);
    cut.paths = 1 + (unsigned)random_below(random, (1U << plan->links.path_count) - 1);
    cut.boundary = 1 + (uint32_t)random_below(random, plan->rank_count - 1);
    cut.is_one_way = random_below(random, 3) == 0;
    return cut;
}

static struct world_plan draw_world(struct random *random, uint64_t seed, uint32_t most_ranks)
{
    struct world_plan plan = {.seed = seed,
                              .rank_count = (uint32_t)random_scale(random, 2, most_ranks)};
    plan.links.path_count = random_below(random, 2) ? 1 : 2 + (unsigned)random_below(random, 3);
    uint64_t delay_ns = random_scale(random, MICROSECOND_NS, 20 * MILLISECOND_NS);
    for (unsigned i = 0; i < plan.links.path_count; i++)
        plan.links.paths[i] = draw_path(random, delay_ns);
    for (uint64_t i = sometimes(random, 1, MOST_PARTITIONS); i-- > 0;)
        plan.links.partitions[i] = draw_partition(random, &plan);
    /* Just below where signed or unsigned numbers wrap. */
    plan.first_sequence = (uint32_t)random_below(random, 2) << 31;
    plan.first_sequence -= (uint32_t)sometimes(random, 1, 500);
    plan.capacity_bytes = (uint32_t)random_scale(random, 100 * KIB, 8 * MIB);
    plan.trim_interval_ns = random_scale(random, 4 * MILLISECOND_NS, SECOND_NS);
    plan.timer_lateness_ns = sometimes(random, MICROSECOND_NS, MILLISECOND_NS);
    plan.longest_pause_ns = sometimes(random, 10 * MICROSECOND_NS, 50 * MILLISECOND_NS);
    return plan;
}

static struct workload_plan draw_workload(struct random *random, uint32_t rank_count)
{
    struct workload_plan plan = {.operations = random_scale(random, 500, 16000) / rank_count};
    plan.partners = (unsigned)random_scale(random, 1, 4);
    plan.bulk_share = (double)random_scale(random, 4, 500) / 1000;
    plan.longest_stream = random_scale(random, 256, 16 * KIB) * 16;
    plan.longest_run = random_scale(random, 1, 2000);
    plan.longest_gap_ns = random_scale(random, MICROSECOND_NS, 50 * MILLISECOND_NS);
    plan.quiet_chance = (double)sometimes(random, 1, 50) / 100;
    return plan;
}

static void describe(const struct world_plan *plan)
{
    printf("seed %" PRIu64 ": %u ranks, first frame %#x\n", plan->seed, plan->rank_count,
           plan->first_sequence);
    const struct path_plan *path = plan->links.paths;
    for (unsigned i = 0; i < plan->links.path_count; i++, path++)
        printf("  path %u: %" PRIu64 " Mb/s, %" PRIu64
               " us, queue %u, MTU %u (hidden %u), loss %g, "
               "duplication %g, reordering %g by %" PRIu64 " us\n",
               i, path->megabits, path->delay_ns / MICROSECOND_NS, path->queue_bytes, path->mtu,
               path->hidden_mtu, path->loss, path->duplication, path->reordering,
               path->lateness_ns / MICROSECOND_NS);
    const struct partition *cut = plan->links.partitions;
    for (int i = 0; i < MOST_PARTITIONS && cut->paths; i++, cut++)
        printf("  paths %#x cut%s below rank %u from %.4f s to %.4f s\n", cut->paths,
               cut->is_one_way ? " one way" : "", cut->boundary, (double)cut->from_ns / 1e9,
               (double)cut->until_ns / 1e9);
}

void scenario_random(uint64_t seed)
{
    struct random random = {seed};
    struct world_plan plan = draw_world(&random, seed, 9);
    struct workload_plan workload = draw_workload(&random, plan.rank_count);
    describe(&plan);
    run_mixed(&plan, &workload);
}

void scenario_relays(uint64_t seed)
{
    static const enum coll_kind choices[] = {COLL_BARRIER, COLL_ALLREDUCE, COLL_BROADCAST};
    struct random random = {seed};
    struct world_plan plan = draw_world(&random, seed, 100);
    describe(&plan);
    enum coll_kind kinds[20];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        kinds[i] = choices[random_below(&random, COUNT_OF(choices) - (plan.rank_count == 2))];
    uint64_t finished_ns[COUNT_OF(kinds)];
    uint64_t longest_gap_ns = sometimes(&random, MICROSECOND_NS, 100 * MILLISECOND_NS);
    struct world *world = world_create(&plan);
    relays_run(world, &(struct relays_plan){kinds, COUNT_OF(kinds), longest_gap_ns, finished_ns});
    printf("%zu calls exact after %.4f s\n", COUNT_OF(kinds), (double)world->progressed_ns / 1e9);
    world_destroy(world);
}

static struct world_plan bad_plan(uint64_t seed, uint32_t rank_count)
{
    struct world_plan plan = world_plain_plan(seed, rank_count, 10000, 10 * MICROSECOND_NS);
    struct path_plan *path = &plan.links.paths[0];
    path->loss = 0.1;
    path->reordering = path->duplication = 0.05;
    path->lateness_ns = 100 * MICROSECOND_NS;
    return plan;
}

void scenario_ten_million(uint64_t seed)
{
    struct world_plan plan = bad_plan(seed, 4);
    plan.first_sequence = (uint32_t)-1000;
    struct workload_plan workload = busy_workload;
    workload.operations = 10000000 / plan.rank_count;
    struct wire_counters counters = run_mixed(&plan, &workload).counters;
    CHECK(counters.frames_resent > counters.frames_sent / 20 && counters.dropped_duplicate > 0 &&
              counters.frames_out_of_order > 0,
          "the network did too little harm");
}

void scenario_outage(uint64_t seed)
{
    struct world_plan plan = world_plain_plan(seed, 4, 1000, 50 * MICROSECOND_NS);
    struct partition cut = {5 * MILLISECOND_NS, 5005 * MILLISECOND_NS, .paths = 1, .boundary = 2};
    plan.links.partitions[0] = cut;
    struct workload_plan workload = busy_workload;
    workload.operations = 50000;
    uint64_t finished_ns = run_mixed(&plan, &workload).finished_ns;
    CHECK(finished_ns > cut.until_ns, "the work did not span the outage");
    CHECK(finished_ns < cut.until_ns + SECOND_NS / 2, "recovery from the outage was slow");
}

void scenario_crowd(uint64_t seed)
{
    struct world_plan plan = bad_plan(seed, 4096);
    struct workload_plan workload = busy_workload;
    workload.operations = 50;
    workload.bulk_share = 0.05;
    workload.longest_stream = 4 * KIB;
    run_mixed(&plan, &workload);
}
