/* How time and memory grow with the number of ranks. */
#include "check.h"
#include "coll/shape.h"
#include "core/engine.h"
#include "core/job.h"
#include "core/message/state.h"
#include "reflex/layout.h"
#include "relays.h"
#include "scenarios.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>

enum {
    MOST_RANKS = 4096,
    IDLE_PEER_BUDGET_BYTES = 256,
    STATUS_SKIPPED = 77,
};

static const uint64_t delay_ns = 5 * MICROSECOND_NS;

static void time_calls(uint32_t rank_count, uint64_t seed, double *barrier_us, double *allreduce_us)
{
    static const enum coll_kind kinds[] = {COLL_BARRIER, COLL_ALLREDUCE};
    uint64_t finished_ns[COUNT_OF(kinds)];
    struct world_plan plan = world_plain_plan(seed, rank_count, 10000, delay_ns);
    struct world *world = world_create(&plan);
    relays_run(world, &(struct relays_plan){kinds, COUNT_OF(kinds), 0, finished_ns});
    world_destroy(world);
    *barrier_us = (double)finished_ns[0] / 1e3;
    *allreduce_us = (double)(finished_ns[1] - finished_ns[0]) / 1e3;
}

void scenario_scaling(uint64_t seed)
{
    static const uint32_t counts[] = {2, 4, 16, 64, 100, 256, 1024, MOST_RANKS};
    printf("10 Gb/s, 5 us each way\n%5s %11s %13s\n", "ranks", "barrier us", "allreduce us");
    double step_us = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        double barrier_us;
        double allreduce_us;
        time_calls(counts[i], seed, &barrier_us, &allreduce_us);
        printf("%5u %11.1f %13.1f\n", counts[i], barrier_us, allreduce_us);
        if (i == 0)
            step_us = allreduce_us;
        CHECK(MAX(barrier_us, allreduce_us) <= 1.25 * step_us * ceil(log2(counts[i])),
              "time grows faster than log N");
    }
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Every run checks that lanes at rest are back to what they began with. */
static size_t measure_lanes(void)
{
    static struct wire lanes[LANES];
    size_t before = heap_bytes();
    struct wire_config config = {.peer_count = MOST_RANKS,
                                 .intakes = allocate(MOST_RANKS, sizeof(struct intake))};
    for (config.lane = 0; config.lane < LANES; config.lane++)
        wire_init(&lanes[config.lane], &config);
    size_t bytes = heap_bytes() - before;
    for (int lane = 0; lane < LANES; lane++)
        wire_destroy(&lanes[lane]);
    free(config.intakes);
    return bytes;
}

static size_t measure_world_shape(int ranks_per_host)
{
    static int hosts[MOST_RANKS];
    for (int rank = 0; rank < MOST_RANKS; rank++)
        hosts[rank] = rank / ranks_per_host;
    struct shape shape;
    size_t before = heap_bytes();
    shape_init(&shape, MOST_RANKS, hosts, MOST_RANKS);
    size_t bytes = heap_bytes() - before;
    shape_destroy(&shape);
    return bytes;
}

/* Only a launcher can make a rank allocate these, so they are counted from their types. */
static size_t count_core_tables(void)
{
    return MOST_RANKS * (sizeof *job.host_of + sizeof *job.ports + sizeof *engine.neighbour_index +
                         sizeof *engine.leader_of + sizeof(struct message_peer));
}

static double print_part(double bytes)
{
    printf(" %9.1f", bytes / MOST_RANKS);
    return bytes / MOST_RANKS;
}

/* Hosts have one route each. The ranks of a host share the reflex's table of peers. */
void scenario_memory(uint64_t seed)
{
    (void)seed;
    mallopt(M_MMAP_MAX, 0); /* Mappings would be rounded up to pages. */
    if (measure_lanes() == 0) {
        puts("this allocator does not report its use");
        exit(STATUS_SKIPPED);
    }
    printf("Bytes per idle peer among %d ranks\n%10s %9s %9s %9s %9s %9s %9s %9s %9s\n", MOST_RANKS,
           "ranks/host", "lanes", "core", "world", "routes", "names", "total", "reflex", "with it");
    for (int ranks_per_host = 1; ranks_per_host <= 16; ranks_per_host *= 2) {
        int hosts = MOST_RANKS / ranks_per_host;
        printf("%10d", ranks_per_host);
        double total = print_part((double)measure_lanes());
        total += print_part((double)count_core_tables());
        total += print_part((double)measure_world_shape(ranks_per_host));
        total += print_part(hosts * (double)(sizeof(struct route) + sizeof(uint32_t)));
        total += print_part(hosts * (double)sizeof "node1234");
        printf(" %9.1f", total);
        double with_reflex = total + print_part(hosts * (double)sizeof(struct reflex_peer));
        printf(" %9.1f\n", with_reflex);
        CHECK(with_reflex <= IDLE_PEER_BUDGET_BYTES,
              "memory: an idle peer costs more than %d bytes", IDLE_PEER_BUDGET_BYTES);
    }
}
