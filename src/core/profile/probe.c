/* Rank 0 sends messages of its choosing, and a partner answers each with an empty one. */
#include "core/profile/probe.h"

#include "base/clock.h"
#include "core/engine.h"
#include "core/message.h"
#include "core/wait.h"

#include <stdlib.h>
#include <string.h>

enum {
    TAG_LAST = INT32_MAX - 1,
    TAG_PROBE = INT32_MAX,
    LEAST_PINGS = 9,
    MOST_PINGS = 101,
    TRIES = 3,
    SIZE_RATIO = 4,
};

#define LEAST_LARGE_BYTES (128 * KIB)
#define MOST_LARGE_BYTES (4 * MIB)

static const uint64_t pinging_ns = 2 * MILLISECOND_NS;
static const uint64_t long_transfer_ns = 2 * MILLISECOND_NS;

/* For a rank's messages to itself, and for neighbours where rank 0 has none to measure. */
static const struct profile_link usual_memory = {.latency_ns = 200, .byte_ns = 0.1};

struct probe {
    uint64_t context;
    int partner;
    char *buffer;
};

static void send_bytes(const struct probe *probe, int tag, size_t bytes)
{
    struct message_request send;
    message_send(&send, (struct match_key){probe->context, probe->partner, tag}, probe->buffer,
                 bytes, MESSAGE_ATTENDED | MESSAGE_EXPECTED);
    WAIT_UNTIL(message_is_done(&send), NULL, 0);
}

static int receive_tag(const struct probe *probe)
{
    struct message_request receive;
    message_receive(&receive, (struct match_key){probe->context, probe->partner, MATCH_ANY},
                    probe->buffer, MOST_LARGE_BYTES, MESSAGE_ATTENDED);
    WAIT_UNTIL(message_is_done(&receive), NULL, 0);
    return receive.status.tag;
}

static double time_round_trip(const struct probe *probe, size_t bytes)
{
    uint64_t began_ns = clock_now_ns();
    send_bytes(probe, TAG_PROBE, bytes);
    receive_tag(probe);
    return (double)(clock_now_ns() - began_ns);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double measure_latency(const struct probe *probe)
{
    double times[MOST_PINGS];
    size_t count = 0;
    time_round_trip(probe, 0);
    uint64_t end_ns = clock_now_ns() + pinging_ns;
    while (count < LEAST_PINGS || (count < MOST_PINGS && clock_now_ns() < end_ns))
        times[count++] = time_round_trip(probe, 0);
    qsort(times, count, sizeof *times, compare_times);
    return times[count / 4] / 2; /* A stall of the machine must not pass for the link. */
}

static double best_round_trip(const struct probe *probe, size_t bytes)
{
    double best = time_round_trip(probe, bytes);
    for (int tries = 1; tries < TRIES; tries++) {
        double time = time_round_trip(probe, bytes);
        best = MIN(best, time);
    }
    return best;
}

/* The slope between two sizes leaves out the handshake, and the burst that a shaper lets through.
 */
static double measure_byte(const struct probe *probe, double latency_ns)
{
    double long_enough_ns = (double)long_transfer_ns + 16 * latency_ns;
    size_t bytes = LEAST_LARGE_BYTES;
    while (bytes < MOST_LARGE_BYTES && time_round_trip(probe, bytes) < long_enough_ns)
        bytes *= 2;
    size_t fewer = bytes / SIZE_RATIO;
    double large_ns = best_round_trip(probe, bytes);
    double slope = (large_ns - best_round_trip(probe, fewer)) / (double)(bytes - fewer);
    return slope > 0 ? slope : large_ns / (double)bytes;
}

static void measure_link(struct profile_link *link, uint64_t context, int partner)
{
    if (partner == 0 || (engine.rank != 0 && engine.rank != partner))
        return;
    struct probe probe = {context, engine.rank == 0 ? partner : 0, allocate(MOST_LARGE_BYTES, 1)};
    if (engine.rank == 0) {
        memset(probe.buffer, 1, MOST_LARGE_BYTES); /* Untouched pages are all one page. */
        link->latency_ns = measure_latency(&probe);
        link->byte_ns = measure_byte(&probe, link->latency_ns);
        send_bytes(&probe, TAG_LAST, 0);
    } else {
        while (receive_tag(&probe) == TAG_PROBE)
            send_bytes(&probe, TAG_PROBE, 0);
    }
    free(probe.buffer);
}

/* The first rank after 0 that is its neighbour, or that is not; 0 if there is none. */
static int find_partner(bool is_neighbour)
{
    for (int rank = 1; rank < engine.size; rank++)
        if ((engine.leader_of[rank] == 0) == is_neighbour)
            return rank;
    return 0;
}

struct profile_links probe_links(uint64_t context)
{
    struct profile_links links = {usual_memory, usual_memory};
    measure_link(progress.has_network ? &links.local : &links.remote, context, find_partner(true));
    measure_link(&links.remote, context, find_partner(false));
    return links;
}
