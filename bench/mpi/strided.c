/* A ping-pong of a vector whose blocks are as long as the gaps between them, scattered at both
 * ends. BYTES is the size of a message, without the gaps. */
#include "api.h"

#include <string.h>

static size_t block_words, words;
static MPI_Datatype vector;
static uint64_t *outgoing, *incoming;

/* Rank 1 sends back what it gets. */
static void round_trips(long count)
{
    for (long trip = 0; trip < count && me < 2; trip++) {
        if (me == 0)
            MPI_Send(outgoing, 1, vector, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(incoming, 1, vector, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (me == 1)
            MPI_Send(incoming, 1, vector, 0, 0, MPI_COMM_WORLD);
    }
}

static void check(long count)
{
    if (me >= 2 || count == 0)
        return;
    for (size_t block = 0; block < 2 * words; block += 2 * block_words) {
        for (size_t i = block; i < block + block_words; i++) {
            require(incoming[i] == outgoing[i], "a block is wrong");
            require(incoming[i + block_words] == 0, "a gap was written");
        }
    }
    memset(incoming, 0, 2 * words * sizeof *incoming);
}

static void measure(const struct options *options, size_t block_bytes)
{
    start(2);
    require(options->bytes > 0 && options->bytes % block_bytes == 0, "BYTES must be whole blocks");
    words = options->bytes / sizeof(uint64_t);
    block_words = block_bytes / sizeof(uint64_t);
    MPI_Type_vector((int)(words / block_words), (int)block_words, 2 * (int)block_words,
                    MPI_UINT64_T, &vector);
    MPI_Type_commit(&vector);
    outgoing = allocate_private(2 * options->bytes);
    incoming = allocate_private(2 * options->bytes);
    fill_pattern(outgoing, 2 * options->bytes, 1);
    double round_trip = time_steps(options->seconds, round_trips, check);
    MPI_Type_free(&vector);
    finish_with("bytes_per_second", 2 * (double)options->bytes / round_trip);
}

static void small_blocks(const struct options *options)
{
    measure(options, sizeof(uint64_t));
}

static void large_blocks(const struct options *options)
{
    measure(options, 2 * KIB);
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"small", small_blocks}, {"large", large_blocks}, {NULL, NULL}};
    return run_case(cases, argc, argv);
}
