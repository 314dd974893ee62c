/* The link between two ranks, whatever its speed: the time of each message size, and the time
 * spent inside calls. */
#include "api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DATA_TAG,
    ORDER_TAG,
    PROBE_TAG,
};

enum {
    PASSES = 3,
    MOST_TRIPS = 4000, /* Of one size in one pass. */
    FEW_TRIPS = 5,     /* For these a size may take several times its share. */
    FEW_TRIPS_SHARES = 12,
    MOST_SIZES = 64,
    ALWAYS_MEASURED_BYTES = 16, /* Up to here there are enough sizes for a fit. */
    POLLS_IN_BATCH = 100,
};

/* Shares of the curve's time limit. */
static const double size_share = 0.001;
static const double warm_up_share = 0.01;
static const double later_pass_share = 0.15;

struct size_samples {
    size_t bytes;
    size_t count;
    double seconds[PASSES * MOST_TRIPS];
};

static uint64_t *outgoing, *incoming;

static void start_pair(size_t bytes)
{
    start(2);
    require(ranks == 2, "this case takes two ranks");
    outgoing = allocate_private(bytes);
    incoming = allocate_private(bytes);
    fill_pattern(outgoing, bytes, 0);
}

static void send_bytes(size_t bytes)
{
    MPI_Send(outgoing, (int)bytes, MPI_BYTE, 1 - me, DATA_TAG, MPI_COMM_WORLD);
}

static void receive_bytes(size_t bytes)
{
    MPI_Recv(incoming, (int)bytes, MPI_BYTE, 1 - me, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void check_and_clear(size_t bytes)
{
    require(memcmp(incoming, outgoing, bytes) == 0, "the data arrived wrong");
    memset(incoming, 0, bytes);
}

/* Rank 1 echoes what rank 0 orders, until it orders no trips. */
static void echo(void)
{
    for (int trips; (trips = receive_int(0, ORDER_TAG)) > 0;) {
        size_t bytes = (size_t)receive_int(0, ORDER_TAG);
        memset(incoming, 0, bytes);
        send_int(0, 0, ORDER_TAG);
        for (int trip = 0; trip < trips; trip++) {
            receive_bytes(bytes);
            send_bytes(bytes);
        }
        receive_int(0, ORDER_TAG); /* A check must not take a shared core from the last trip. */
        check_and_clear(bytes);
    }
}

static void begin_echoes(int trips, size_t bytes)
{
    memset(incoming, 0, bytes);
    send_int(trips, 1, ORDER_TAG);
    send_int((int)bytes, 1, ORDER_TAG);
    receive_int(1, ORDER_TAG);
}

static void end_echoes(size_t bytes)
{
    send_int(0, 1, ORDER_TAG);
    check_and_clear(bytes);
}

/* Stores half of each round trip, and returns their median. The clock is read after the send, while
 * the message travels, so that reading it adds nothing. */
static double time_trips(size_t bytes, int trips, double *seconds)
{
    begin_echoes(trips + 1, bytes);
    send_bytes(bytes);
    double before = now_seconds();
    for (int trip = 0; trip < trips; trip++) {
        receive_bytes(bytes);
        send_bytes(bytes);
        double now = now_seconds();
        seconds[trip] = (now - before) / 2;
        before = now;
    }
    receive_bytes(bytes);
    end_echoes(bytes);
    return quantile(seconds, (size_t)trips, 0.5);
}

static int trips_within(double seconds, double one_way)
{
    double trips = seconds / (2 * one_way);
    return trips < 1 ? 1 : trips > MOST_TRIPS ? MOST_TRIPS : (int)trips;
}

static double first_latency(void)
{
    double seconds[3];
    return time_trips(0, 3, seconds);
}

/* Large messages slow the small ones that follow them for a while. Returns the latency. */
static double warm_up(double seconds)
{
    static double trips[MOST_TRIPS];
    double end = now_seconds() + seconds, one_way = first_latency();
    while (now_seconds() < end)
        one_way = time_trips(0, trips_within(seconds / FEW_TRIPS, one_way), trips);
    return one_way;
}

/* Zero, the powers of two, and an odd size between each two of them. */
static size_t list_sizes(struct size_samples *sizes, size_t largest)
{
    size_t count = 1;
    for (size_t bytes = 1; bytes <= largest && count + 2 <= MOST_SIZES; bytes *= 2) {
        sizes[count++].bytes = bytes;
        if (bytes > 1 && 2 * bytes <= largest)
            sizes[count++].bytes = (bytes + bytes / 2) | 1;
    }
    return count;
}

/* Takes a share of the limit. Returns how many of the sizes there was time for. */
static size_t sweep(struct size_samples *sizes, size_t count, double limit, double share)
{
    double one_way = warm_up(limit * warm_up_share), size_seconds = limit * size_share;
    double end = now_seconds() + limit * share;
    for (size_t i = 0; i < count; i++) {
        struct size_samples *size = &sizes[i];
        /* Two round trips of a size that is up to half as large again. */
        if (size->bytes > ALWAYS_MEASURED_BYTES && now_seconds() + 6 * one_way > end)
            return i;
        int trips = trips_within(size_seconds, one_way);
        if (trips < FEW_TRIPS) {
            trips = trips_within(FEW_TRIPS_SHARES * size_seconds, one_way);
            trips = trips < FEW_TRIPS ? trips : FEW_TRIPS;
        }
        one_way = time_trips(size->bytes, trips, size->seconds + size->count);
        size->count += (size_t)trips;
    }
    return count;
}

static void print_size(struct size_samples *size)
{
    static const double fractions[] = {0.1, 0.5, 0.9, 0.99};
    printf("size %zu %zu", size->bytes, size->count);
    for (size_t i = 0; i < sizeof fractions / sizeof *fractions; i++)
        printf(" %.9g", quantile(size->seconds, size->count, fractions[i]));
    putchar('\n');
}

/* Prints lines `size BYTES SAMPLES P10 MEDIAN P90 P99`. The first pass ends after SECONDS at the
 * latest. There are several, so that a disturbance spoils no size's median. */
static void curve(const struct options *options)
{
    start_pair(options->bytes);
    if (me == 1) {
        echo();
        finish();
        return;
    }
    struct size_samples *sizes = allocate_private(MOST_SIZES * sizeof *sizes);
    double limit = options->seconds;
    size_t count = sweep(sizes, list_sizes(sizes, options->bytes), limit, 1);
    for (int pass = 1; pass < PASSES; pass++)
        sweep(sizes, count, limit, later_pass_share);
    send_int(0, 1, ORDER_TAG);

    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    printf("library %.*s\n", (int)strcspn(version, ",\n"), version);
    for (size_t i = 0; i < count; i++)
        print_size(&sizes[i]);
    fflush(stdout);
    free(sizes);
    finish();
}

static double time_empty_poll(void)
{
    static double seconds[MOST_TRIPS / POLLS_IN_BATCH];
    int value, found = 0;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 1, PROBE_TAG, MPI_COMM_WORLD, &request);
    for (size_t batch = 0; batch < MOST_TRIPS / POLLS_IN_BATCH; batch++) {
        double began = now_seconds();
        for (int poll = 0; poll < POLLS_IN_BATCH; poll++)
            MPI_Test(&request, &found, MPI_STATUS_IGNORE);
        seconds[batch] = (now_seconds() - began) / POLLS_IN_BATCH;
        require(!found, "a poll found a message that was not sent");
    }
    send_int(0, 1, PROBE_TAG);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return quantile(seconds, MOST_TRIPS / POLLS_IN_BATCH, 0.5);
}

static void report_less(const char *name, double seconds, double clock_seconds)
{
    report(name, seconds > clock_seconds ? seconds - clock_seconds : 0);
}

/* The echo arrives while rank 0 computes, so that no receive has to wait. */
static void time_calls(double seconds)
{
    static double sends[MOST_TRIPS], receives[MOST_TRIPS], readings[MOST_TRIPS];
    double pause = 8 * first_latency();
    int trips = trips_within(seconds, pause / 2);
    begin_echoes(trips, sizeof *outgoing);
    for (int trip = 0; trip < trips; trip++) {
        double began = now_seconds();
        send_bytes(sizeof *outgoing);
        sends[trip] = now_seconds() - began;
        compute_seconds(pause);
        began = now_seconds();
        receive_bytes(sizeof *incoming);
        double received = now_seconds();
        readings[trip] = now_seconds() - received;
        receives[trip] = received - began;
    }
    end_echoes(sizeof *incoming);
    send_int(0, 1, ORDER_TAG);
    double reading = quantile(readings, (size_t)trips, 0.5);
    report_less("send", quantile(sends, (size_t)trips, 0.5), reading);
    report_less("receive", quantile(receives, (size_t)trips, 0.5), reading);
}

static void costs(const struct options *options)
{
    start_pair(sizeof *outgoing);
    if (me == 0) {
        time_calls(options->seconds);
        report("poll", time_empty_poll());
    } else {
        echo();
        send_int(receive_int(0, PROBE_TAG), 0, PROBE_TAG);
    }
    finish();
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"curve", curve},
        {"costs", costs},
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
