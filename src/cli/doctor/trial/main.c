/* The doctor's trial job. Every rank sends every other more than a frame holds, and the next rank a
 * message that is streamed, and checks what it gets. */
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    BLOCK_WORDS = 512,
    STREAM_WORDS = 64 << 10,
};

static int *words_of(size_t count, int value)
{
    int *words = malloc(count * sizeof *words);
    if (!words)
        exit(EXIT_FAILURE);
    for (size_t i = 0; i < count; i++)
        words[i] = value;
    return words;
}

static void check(const int *words, int count, int sender)
{
    for (int i = 0; i < count; i++) {
        if (words[i] != sender) {
            fprintf(stderr, "a message from rank %d has been changed on its way\n", sender);
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
}

int main(int count, char **arguments)
{
    int rank;
    int size;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    size_t words = (size_t)size * BLOCK_WORDS + STREAM_WORDS;
    int *out = words_of(words, rank);
    int *in = words_of(words, -1);

    MPI_Alltoall(out, BLOCK_WORDS, MPI_INT, in, BLOCK_WORDS, MPI_INT, MPI_COMM_WORLD);
    for (int sender = 0; sender < size; sender++)
        check(in + (size_t)sender * BLOCK_WORDS, BLOCK_WORDS, sender);
    int before = (rank + size - 1) % size;
    MPI_Sendrecv(out, STREAM_WORDS, MPI_INT, (rank + 1) % size, 0, in, STREAM_WORDS, MPI_INT,
                 before, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check(in, STREAM_WORDS, before);

    free(out);
    free(in);
    return MPI_Finalize();
}
