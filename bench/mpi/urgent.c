/* The round trip of 4 bytes while large messages with another tag fill the link. */
#include "api.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    BULK_TAG,
    PROBE_TAG,
};

/* What a probe says. An echo says how many transfers have arrived. */
enum {
    ECHO,
    NEXT_TRANSFER,
    STOP,
};

enum {
    CALIBRATIONS = 2,
    RAMPS_IN_TRANSFER = 16,
    GAPS_IN_TRANSFER = 32,
};

/* These suit a gigabit link. any_link scales them. */
static size_t bulk_bytes = 16 * MIB;
static double gap_seconds = 100e-6;
/* Lets the handshake pass, so that no probe is timed before the data is on its way. */
static double ramp_seconds = 10e-3;
/* A gigabit link cannot carry the bulk sooner. A later probe might find the link idle. */
static double busy_seconds = 0.13;

static uint64_t *bulk;
static struct round_trips trips;
static atomic_bool probing = true;
static _Atomic double transfer_began;

static void prepare(void)
{
    require(ranks == 2, "this case takes two ranks");
    bulk = allocate_private(bulk_bytes);
    fill_pattern(bulk, bulk_bytes, (uint64_t)me);
    barrier();
}

static void check_and_finish(void)
{
    require_pattern(bulk, bulk_bytes, 0);
    if (me == 0)
        report_round_trips(&trips);
    finish();
}

/* It is timed from when it was due, since the library may have kept the thread until now. */
static int probe(double due)
{
    double into_transfer = due - transfer_began;
    send_int(ECHO, 1, PROBE_TAG);
    int arrived = receive_int(1, PROBE_TAG);
    if (into_transfer >= ramp_seconds && into_transfer < busy_seconds)
        trips.seconds[trips.count++] = now_seconds() - due;
    return arrived;
}

static void echo_probes(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int posted = 0, done;
    for (int word; (word = receive_int(0, PROBE_TAG)) != STOP;) {
        if (word == NEXT_TRANSFER) {
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            MPI_Irecv(bulk, (int)bulk_bytes, MPI_BYTE, 0, BULK_TAG, MPI_COMM_WORLD, &request);
            posted++;
        }
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        send_int(posted - !done, 0, PROBE_TAG);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static double poll_until(double due, MPI_Request *request)
{
    for (int done; now_seconds() < due;)
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return due;
}

static double probe_one_transfer(int turn)
{
    send_int(NEXT_TRANSFER, 1, PROBE_TAG);
    require(receive_int(1, PROBE_TAG) == turn - 1, "an echo is wrong");
    MPI_Request request;
    transfer_began = now_seconds();
    MPI_Isend(bulk, (int)bulk_bytes, MPI_BYTE, 1, BULK_TAG, MPI_COMM_WORLD, &request);
    double due = transfer_began + ramp_seconds + gap_seconds;
    while (trips.count < ROUND_TRIPS && probe(poll_until(due, &request)) != turn)
        due = now_seconds() + gap_seconds;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return now_seconds() - transfer_began;
}

static void probe_transfers(const struct options *options)
{
    if (me == 0) {
        double seconds = 0;
        int turns = 0;
        while (wants_round_trips(&trips, seconds >= options->seconds))
            seconds += probe_one_transfer(++turns);
        send_int(STOP, 1, PROBE_TAG);
        report("bytes_per_second", turns * (double)bulk_bytes / seconds);
    } else {
        echo_probes();
    }
    check_and_finish();
}

static void same_thread(const struct options *options)
{
    start(2);
    prepare();
    probe_transfers(options);
}

static double shortest_transfer(void)
{
    double seconds[CALIBRATIONS];
    for (int i = 0; i < CALIBRATIONS; i++) {
        double began = now_seconds();
        if (me == 0)
            MPI_Send(bulk, (int)bulk_bytes, MPI_BYTE, 1, BULK_TAG, MPI_COMM_WORLD);
        else
            MPI_Recv(bulk, (int)bulk_bytes, MPI_BYTE, 0, BULK_TAG, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        barrier();
        seconds[i] = now_seconds() - began;
    }
    return quantile(seconds, CALIBRATIONS, 0);
}

/* As same_thread, with messages of BYTES and a link of unknown speed. */
static void any_link(const struct options *options)
{
    start(2);
    bulk_bytes = options->bytes;
    prepare();
    busy_seconds = shortest_transfer();
    ramp_seconds = busy_seconds / RAMPS_IN_TRANSFER;
    if (gap_seconds > busy_seconds / GAPS_IN_TRANSFER)
        gap_seconds = busy_seconds / GAPS_IN_TRANSFER;
    fill_pattern(bulk, bulk_bytes, (uint64_t)me);
    if (me == 0)
        report("alone", busy_seconds);
    probe_transfers(options);
}

/* An empty message ends the stream. */
static void *send_bulk(void *unused)
{
    double began = now_seconds(), bytes = 0;
    do {
        transfer_began = now_seconds();
        MPI_Send(bulk, (int)bulk_bytes, MPI_BYTE, 1, BULK_TAG, MPI_COMM_WORLD);
        bytes += (double)bulk_bytes;
    } while (probing);
    report("bytes_per_second", bytes / (now_seconds() - began));
    MPI_Send(bulk, 0, MPI_BYTE, 1, BULK_TAG, MPI_COMM_WORLD);
    return unused;
}

static void *receive_bulk(void *unused)
{
    for (int count = 1; count > 0;) {
        MPI_Status status;
        MPI_Recv(bulk, (int)bulk_bytes, MPI_BYTE, 0, BULK_TAG, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &count);
    }
    return unused;
}

static void other_thread(const struct options *options)
{
    start_threaded(2);
    prepare();
    pthread_t thread;
    require(pthread_create(&thread, NULL, me == 0 ? send_bulk : receive_bulk, NULL) == 0,
            "cannot start a thread");
    if (me == 0) {
        double end = now_seconds() + options->seconds;
        while (wants_round_trips(&trips, now_seconds() >= end)) {
            sleep_seconds(gap_seconds);
            double now = now_seconds();
            if (now >= transfer_began + ramp_seconds)
                require(probe(now) == 0, "an echo is wrong");
        }
        probing = false;
        send_int(STOP, 1, PROBE_TAG);
    } else {
        echo_probes();
    }
    pthread_join(thread, NULL);
    check_and_finish();
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"same-thread", same_thread},
        {"any-link", any_link},
        {"other-thread", other_thread},
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
