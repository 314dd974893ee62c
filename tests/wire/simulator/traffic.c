/* Each sender keeps many streams queued, so only the protocol limits its rate. */
#include "traffic.h"

#include "check.h"

#include <string.h>

enum {
    STREAMS_QUEUED = 256,
    STREAMS_MEASURED = 200, /* By each sender, at its fair share. */
    MOST_TRIPS = 2000,
};

struct sender {
    uint32_t queued;
    uint64_t measured;
};

struct traffic {
    struct traffic_plan plan;
    struct world *world;
    struct sender *senders; /* By rank. */
    size_t stream_bytes;
    char *source;

    struct completion trip;
    uint32_t trip_word;
    uint64_t trip_began_ns; /* 0 between trips. */
    uint64_t next_trip_ns;
    size_t trip_count;
    uint64_t trips_ns[MOST_TRIPS];
};

static void make_trips(struct traffic *traffic, struct rank *rank, uint64_t now_ns)
{
    const struct traffic_plan *plan = &traffic->plan;
    if (!completion_is_done(&traffic->trip))
        return;
    if (traffic->trip_began_ns) {
        traffic->trips_ns[traffic->trip_count++] = now_ns - traffic->trip_began_ns;
        traffic->trip_began_ns = 0;
        uint64_t gap_ns = 2 * (plan->until_ns - plan->from_ns) / MOST_TRIPS;
        traffic->next_trip_ns = now_ns + 1 + random_below(&traffic->world->random, gap_ns);
    }
    if (now_ns < traffic->next_trip_ns) {
        rank->resume_ns = traffic->next_trip_ns;
    } else if (now_ns < plan->until_ns && traffic->trip_count < MOST_TRIPS) {
        struct wire *wire = &rank->lanes[LANE_URGENT];
        wire_get(wire, NULL, 0, address_make(REGION_HEAP, 0), &traffic->trip_word,
                 sizeof traffic->trip_word, &traffic->trip);
        wire_commit(wire, NULL, 0, now_ns);
        traffic->trip_began_ns = now_ns;
    }
}

static void run(void *state, struct rank *rank)
{
    struct traffic *traffic = state;
    const struct traffic_plan *plan = &traffic->plan;
    struct sender *sender = &traffic->senders[rank->number];
    uint64_t now_ns = world_now_ns(traffic->world);
    if (rank->number == 0)
        return;
    if (now_ns < (rank->number - 1) * plan->stagger_ns) {
        rank->resume_ns = (rank->number - 1) * plan->stagger_ns;
        return;
    }
    for (; sender->queued > rank->lanes[LANE_BULK].unfinished; sender->queued--) {
        sender->measured += now_ns >= plan->from_ns && now_ns < plan->until_ns;
        world_note_progress(traffic->world);
    }
    if (now_ns >= plan->until_ns)
        traffic->world->is_over = true;
    for (; sender->queued < STREAMS_QUEUED; sender->queued++)
        wire_stream(&rank->lanes[LANE_BULK], NULL, 0, address_make(REGION_HEAP, 0), traffic->source,
                    traffic->stream_bytes, false, NULL);
    if (rank->number == 1)
        make_trips(traffic, rank, now_ns);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static struct traffic_result conclude(struct traffic *traffic, double possible_bytes)
{
    const struct world_plan *plan = &traffic->world->plan;
    uint64_t total = 0;
    uint64_t least = UINT64_MAX;
    for (uint32_t number = 1; number < plan->rank_count; number++) {
        total += traffic->senders[number].measured;
        least = MIN(least, traffic->senders[number].measured);
    }
    CHECK(total > 0 && traffic->trip_count > 0, "progress: no stream or no round trip completed");
    qsort(traffic->trips_ns, traffic->trip_count, sizeof *traffic->trips_ns, compare_times);
    uint64_t delay_ns = 2 * plan->links.paths[0].delay_ns;
    return (struct traffic_result){
        .share = (double)(total * traffic->stream_bytes) / possible_bytes,
        .least_share = (double)(least * (plan->rank_count - 1)) / (double)total,
        .median_wait_ns = traffic->trips_ns[traffic->trip_count / 2] - delay_ns,
        .p99_wait_ns = traffic->trips_ns[traffic->trip_count * 99 / 100] - delay_ns,
    };
}

struct traffic_result traffic_run(struct world *world, const struct traffic_plan *plan)
{
    uint32_t count = world->plan.rank_count;
    uint64_t possible_bytes = 0;
    for (unsigned i = 0; i < world->plan.links.path_count; i++)
        possible_bytes += world->plan.links.paths[i].megabits * (plan->until_ns - plan->from_ns) /
                          8 / MICROSECOND_NS;
    size_t bytes = possible_bytes / (count - 1) / STREAMS_MEASURED;
    struct traffic traffic = {.plan = *plan,
                              .world = world,
                              .senders = allocate(count, sizeof(struct sender)),
                              .stream_bytes = bytes,
                              .source = allocate(1, bytes),
                              .next_trip_ns = plan->from_ns};
    for (size_t i = 0; i < bytes; i++)
        traffic.source[i] = (char)random_word(&world->random);
    char *target = allocate(1, bytes);
    world->ranks[0].regions[REGION_HEAP] = (struct wire_region){target, bytes};

    world_run(world, (struct program){.state = &traffic, .run = run});
    struct traffic_result result = conclude(&traffic, (double)possible_bytes);
    CHECK(memcmp(target, traffic.source, bytes) == 0, "data: the streams arrived wrong");
    free(target);
    free(traffic.source);
    free(traffic.senders);
    return result;
}
