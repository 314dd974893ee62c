/* The round trip of a 4-byte get while bulk puts fill the link to the same host.
 *
 * Each case times 10,000 round trips, but ends after SECONDS if not a third are done by then. */
#include "api.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MARK = 0x5eed,
};

static const size_t bulk_bytes = 16 * MIB;
static const double gap_seconds = 100e-6;
static const double ramp_seconds = 0.02;

static uint64_t *source, *destination;
static int *mark, *stop;
static struct round_trips trips;

static void prepare(void)
{
    source = allocate_symmetric(bulk_bytes);
    destination = allocate_symmetric(bulk_bytes);
    mark = allocate_symmetric(sizeof *mark);
    stop = allocate_symmetric(sizeof *stop);
    fill_pattern(source, bulk_bytes, 0);
    *mark = MARK;
    shmem_barrier_all();
    for (int peer = 0; peer < ranks; peer++)
        require(shmem_int_g(mark, peer) == MARK, "a get returned the wrong value");
    shmem_barrier_all();
}

static int timed_get(const int *address, int peer)
{
    double began = now_seconds();
    int value = shmem_int_g(address, peer);
    trips.seconds[trips.count++] = now_seconds() - began;
    return value;
}

/* The gap keeps the probes from taking the link for themselves. The library may work during it. */
static void poll_through_gap(void)
{
    double end = now_seconds() + gap_seconds;
    while (now_seconds() < end)
        shmem_int_test(stop, SHMEM_CMP_NE, 0);
}

/* The probe reads the transfer's own last word, and so learns whether it came in time. */
static double probe_one_transfer(uint64_t turn)
{
    size_t last = bulk_bytes / sizeof(int) - 1;
    fill_pattern(source, bulk_bytes, turn);
    int arrived;
    memcpy(&arrived, (int *)source + last, sizeof arrived);
    double began = now_seconds();
    shmem_putmem_nbi(destination, source, bulk_bytes, 1);
    while (trips.count < ROUND_TRIPS && timed_get((int *)destination + last, 1) != arrived)
        poll_through_gap();
    shmem_quiet();
    return now_seconds() - began;
}

static void same_thread(const struct options *options)
{
    start(2);
    prepare();
    double seconds = 0;
    uint64_t turns = 0;
    while (me == 0 && wants_round_trips(&trips, seconds >= options->seconds))
        seconds += probe_one_transfer(++turns);
    turns = (uint64_t)from_first_rank((double)turns);
    if (me == 1)
        require_pattern(destination, bulk_bytes, turns);
    if (me == 0) {
        report_round_trips(&trips);
        report("bytes_per_second", (double)(turns * bulk_bytes) / seconds);
    }
    finish();
}

static double stream_until_stopped(int peer)
{
    double began = now_seconds(), bytes = 0;
    do {
        shmem_putmem_nbi(destination, source, bulk_bytes, peer);
        shmem_quiet();
        bytes += (double)bulk_bytes;
    } while (!shmem_int_test(stop, SHMEM_CMP_NE, 0));
    return bytes / (now_seconds() - began);
}

/* Ranks 0 and 2 share a core on a small machine, so rank 0 sleeps through its gaps. */
static void third_host(const struct options *options)
{
    start(3);
    prepare();
    if (me == 2)
        report("bytes_per_second", stream_until_stopped(1));
    if (me == 0) {
        sleep_seconds(ramp_seconds);
        double end = now_seconds() + options->seconds;
        while (wants_round_trips(&trips, now_seconds() >= end)) {
            require(timed_get(mark, 1) == MARK, "a get returned the wrong value");
            sleep_seconds(gap_seconds);
        }
        shmem_int_p(stop, 1, 2);
        report_round_trips(&trips);
    }
    shmem_barrier_all();
    if (me == 1)
        require_pattern(destination, bulk_bytes, 0);
    finish();
}

static atomic_bool computing = true;

static void *bulk_thread(void *bytes_per_second)
{
    *(double *)bytes_per_second = stream_until_stopped(1 - me);
    return NULL;
}

static void *computing_thread(void *unused)
{
    while (atomic_load_explicit(&computing, memory_order_relaxed))
        continue;
    return unused;
}

/* How long this thread has stood ready without a core: the second field of its schedstat file. */
static double seconds_in_run_queue(int schedstat)
{
    char text[96] = "", *rest;
    require(pread(schedstat, text, sizeof text - 1, 0) > 0, "cannot read the scheduler's figures");
    strtod(text, &rest);
    return strtod(rest, NULL) * 1e-9;
}

/* The scheduler's share is taken over the round trips at and above the 99th percentile. */
static void report_scheduler_share(const double *queued)
{
    static double sorted[ROUND_TRIPS];
    memcpy(sorted, trips.seconds, sizeof sorted);
    double p99 = quantile(sorted, trips.count, 0.99), tail_queued = 0, tail_total = 0;
    for (size_t i = 0; i < trips.count; i++) {
        double in_queue = queued[i] < trips.seconds[i] ? queued[i] : trips.seconds[i];
        sorted[i] = trips.seconds[i] - in_queue;
        if (trips.seconds[i] >= p99) {
            tail_queued += in_queue;
            tail_total += trips.seconds[i];
        }
    }
    report("scheduler_share", tail_queued / tail_total);
    report("p99_outside_run_queue", quantile(sorted, trips.count, 0.99));
}

static void probe_beside_threads(double seconds, double *queued)
{
    int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    sleep_seconds(ramp_seconds);
    double end = now_seconds() + seconds;
    while (wants_round_trips(&trips, now_seconds() >= end)) {
        double before = seconds_in_run_queue(schedstat);
        require(timed_get(mark, 1 - me) == MARK, "a get returned the wrong value");
        queued[trips.count - 1] = seconds_in_run_queue(schedstat) - before;
        sleep_seconds(gap_seconds);
    }
    close(schedstat);
}

/* Both ranks stream, probe and compute. Each stops the other's stream, which delayed its replies.
 */
static void three_threads(const struct options *options)
{
    static double queued[ROUND_TRIPS];
    start_threaded(2);
    require(ranks == 2, "this case takes two ranks");
    prepare();
    pthread_t bulk, computer;
    double bytes_per_second = 0;
    require(pthread_create(&bulk, NULL, bulk_thread, &bytes_per_second) == 0 &&
                pthread_create(&computer, NULL, computing_thread, NULL) == 0,
            "cannot start a thread");
    probe_beside_threads(options->seconds, queued);
    shmem_int_atomic_set(stop, 1, 1 - me);
    shmem_quiet();
    pthread_join(bulk, NULL);
    computing = false;
    pthread_join(computer, NULL);
    shmem_barrier_all();
    require_pattern(destination, bulk_bytes, 0);
    if (me == 0) {
        report_scheduler_share(queued);
        report_round_trips(&trips);
        report("bytes_per_second", bytes_per_second);
    }
    finish();
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"same-thread", same_thread},
        {"third-host", third_host},
        {"three-threads", three_threads},
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
