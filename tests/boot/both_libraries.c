/* Moves that many MiB to the next rank in each way that MPI and OpenSHMEM have, in a large heap,
 * and broadcasts every small size. Every result is checked. */
#include "programs/check.h"

#include <mpi.h>
#include <stdint.h>

#define HEAP_BYTES (512 * MIB)

enum {
    MOST_BROADCAST_BYTES = 1300,
    BROADCAST_STRIDE = 100,
};

static size_t words;

static uint64_t word_of(int rank, size_t index, uint64_t step)
{
    return index * 1000003 + (uint64_t)rank * 16 + step;
}

static void write_words(uint64_t *buffer, uint64_t step)
{
    for (size_t i = 0; i < words; i++)
        buffer[i] = word_of(me, i, step);
}

static void check_words(const uint64_t *buffer, int rank, uint64_t step)
{
    for (size_t i = 0; i < words; i++)
        CHECK(buffer[i] == word_of(rank, i, step));
}

static void use_messages_and_a_window(uint64_t *out, uint64_t *in)
{
    write_words(out, 1);
    MPI_Sendrecv(out, (int)words, MPI_UINT64_T, right, 0, in, (int)words, MPI_UINT64_T, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check_words(in, left, 1);

    MPI_Win window;
    write_words(out, 2);
    MPI_Win_create(in, (MPI_Aint)(words * sizeof *in), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, (int)words, MPI_UINT64_T, right, 0, (int)words, MPI_UINT64_T, window);
    MPI_Win_fence(0, window);
    check_words(in, left, 2);
    MPI_Win_free(&window);
}

static void use_the_end_of_the_heap(uint64_t *buffer)
{
    uint64_t *heap = shmem_malloc(HEAP_BYTES);
    CHECK(heap);
    uint64_t *end = heap + HEAP_BYTES / sizeof *heap - words;
    write_words(buffer, 3);
    shmem_uint64_put(end, buffer, words, right);
    shmem_barrier_all();
    check_words(end, left, 3);
    shmem_uint64_get(buffer, end, words, right);
    check_words(buffer, me, 3);
    shmem_free(heap);
}

static void broadcast_small_sizes(void)
{
    char bytes[MOST_BROADCAST_BYTES];
    for (size_t size = BROADCAST_STRIDE; size <= sizeof bytes; size += BROADCAST_STRIDE) {
        fill(bytes, size, me == 0 ? size : 0);
        MPI_Bcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
        CHECK(is_filled(bytes, size, size));
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    start();
    CHECK(argc == 2);
    words = strtoul(argv[1], NULL, 10) * MIB / sizeof(uint64_t);
    uint64_t *out = calloc(words, sizeof *out);
    uint64_t *in = calloc(words, sizeof *in);
    CHECK(out && in);
    use_messages_and_a_window(out, in);
    use_the_end_of_the_heap(out);
    broadcast_small_sizes();
    free(out);
    free(in);
    shmem_finalize();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
