/* What involves every rank: the link of each pair, and collectives. */
#include "api.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* Up to here pairs take turns, since few hosts may well be one machine. */
    MOST_RANKS_IN_TURN = 8,
    MOST_PINGS = 200,
    LEAST_PINGS = 3,
    ATTEMPTS = 3,
    FIRST_BLOCK_BYTES = 16 * KIB,
    COLLECTIVE_SIZE_STEP = 8,
};

static const double nap_seconds = 0.002;

struct link {
    double one_way_seconds;
    double bytes_per_second;
};

static uint64_t *block;

/* Leaves the core to the ranks that are measuring. */
static void sleepy_barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        sleep_seconds(nap_seconds);
}

static double time_block(int peer, size_t bytes)
{
    double began = now_seconds();
    MPI_Send(block, (int)bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    require(receive_int(peer, 0) == (int)bytes, "a receipt is wrong");
    return now_seconds() - began;
}

static double time_pings(int peer, double seconds)
{
    double trips[MOST_PINGS], end = now_seconds() + seconds;
    size_t count = 0;
    while (count < LEAST_PINGS || (count < MOST_PINGS && now_seconds() < end))
        trips[count++] = time_block(peer, sizeof *block);
    return quantile(trips, count, 0.5);
}

/* Blocks grow until one takes too long in every attempt. */
static struct link measure_link(int peer, const struct options *options)
{
    fill_pattern(block, options->bytes, (uint64_t)me);
    double round_trip = time_pings(peer, options->seconds);
    double long_enough = options->seconds + 4 * round_trip, best = 0;
    size_t bytes = FIRST_BLOCK_BYTES / 2;
    while (best < long_enough && 2 * bytes <= options->bytes) {
        bytes *= 2;
        best = time_block(peer, bytes);
        for (int i = 1; i < ATTEMPTS && (best >= long_enough || 2 * bytes > options->bytes); i++) {
            double seconds = time_block(peer, bytes);
            best = seconds < best ? seconds : best;
        }
    }
    time_block(peer, 0);
    return (struct link){round_trip / 2, (double)bytes / best};
}

/* An empty block ends it. */
static void answer_blocks(int peer, size_t most_bytes)
{
    int bytes = 0, last_bytes;
    do {
        MPI_Status status;
        last_bytes = bytes;
        MPI_Recv(block, (int)most_bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        send_int(bytes, peer, 0);
    } while (bytes > 0);
    require_pattern(block, (size_t)last_bytes, (uint64_t)peer);
}

static void measure_both_ways(int peer, const struct options *options, struct link *links)
{
    if (me > peer)
        answer_blocks(peer, options->bytes);
    links[peer] = measure_link(peer, options);
    if (me < peer)
        answer_blocks(peer, options->bytes);
}

/* Prints lines `pair FROM TO SECONDS BYTES_PER_SECOND`. In round R, the ranks whose sum is R modulo
 * their number meet, so each pair meets once. */
static void pairs(const struct options *options)
{
    start(2);
    require(options->bytes >= FIRST_BLOCK_BYTES, "this case needs more bytes");
    block = allocate_private(options->bytes);
    struct link *mine = allocate_private((size_t)ranks * sizeof *mine);
    for (int round = 0; round < ranks; round++) {
        int peer = (round - me + ranks) % ranks;
        int turns = ranks <= MOST_RANKS_IN_TURN ? ranks : 1;
        for (int turn = 0; turn < turns; turn++) {
            if (peer != me && (peer < me ? peer : me) % turns == turn)
                measure_both_ways(peer, options, mine);
            sleepy_barrier();
        }
    }
    struct link *all = allocate_private((me == 0 ? (size_t)ranks * ranks : 1) * sizeof *all);
    MPI_Gather(mine, 2 * ranks, MPI_DOUBLE, all, 2 * ranks, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int i = 0; me == 0 && i < ranks * ranks; i++)
        if (i / ranks != i % ranks)
            printf("pair %d %d %.9g %.9g\n", i / ranks, i % ranks, all[i].one_way_seconds,
                   all[i].bytes_per_second);
    fflush(stdout);
    free(all);
    free(mine);
    finish();
}

/* Each rank contributes its own number in every element. */
static double *sent, *received;
static int elements;

static void barriers(long count)
{
    for (long i = 0; i < count; i++)
        barrier();
}

/* The root moves on each time, so that it cannot run ahead. */
static void broadcasts(long count)
{
    for (long i = 0; i < count; i++) {
        int root = (int)(i % ranks);
        MPI_Bcast(root == me ? sent : received, elements, MPI_DOUBLE, root, MPI_COMM_WORLD);
    }
    barrier();
}

static void allreduces(long count)
{
    for (long i = 0; i < count; i++)
        MPI_Allreduce(sent, received, elements, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void alltoalls(long count)
{
    for (long i = 0; i < count; i++)
        MPI_Alltoall(sent, elements, MPI_DOUBLE, received, elements, MPI_DOUBLE, MPI_COMM_WORLD);
}

static void require_block(int index, int value)
{
    for (double *each = received + index * elements; each < received + (index + 1) * elements;
         each++) {
        require(*each == value, "a collective's result is wrong");
        *each = -1;
    }
}

static void check_nothing(long count)
{
    (void)count;
}

static void check_broadcast(long count)
{
    long last = (count - 1) % ranks == me ? count - 2 : count - 1;
    if (last >= 0)
        require_block(0, (int)(last % ranks));
}

static void check_allreduce(long count)
{
    (void)count;
    require_block(0, ranks * (ranks - 1) / 2);
}

static void check_alltoall(long count)
{
    (void)count;
    for (int rank = 0; rank < ranks; rank++)
        require_block(rank, rank);
}

/* Prints lines `collective BYTES BROADCAST ALLREDUCE ALLTOALL`, for sizes up to BYTES. */
static void collectives(const struct options *options)
{
    start(2);
    sent = allocate_private((size_t)ranks * options->bytes);
    received = allocate_private((size_t)ranks * options->bytes);
    for (size_t i = 0; i < (size_t)ranks * options->bytes / sizeof *sent; i++)
        sent[i] = me;
    for (size_t bytes = sizeof *sent; bytes <= options->bytes; bytes *= COLLECTIVE_SIZE_STEP) {
        elements = (int)(bytes / sizeof *sent);
        double broadcast = time_steps(options->seconds, broadcasts, check_broadcast);
        double allreduce = time_steps(options->seconds, allreduces, check_allreduce);
        double alltoall = time_steps(options->seconds, alltoalls, check_alltoall);
        if (me == 0)
            printf("collective %zu %.9g %.9g %.9g\n", bytes, broadcast, allreduce, alltoall);
        if (me == 0 && elements == 1)
            report("allreduce", allreduce);
    }
    finish_with("barrier", time_steps(options->seconds, barriers, check_nothing));
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"pairs", pairs},
        {"collectives", collectives},
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
