/* Moves large blocks to and from each kind of memory that a fabric must register: globals, a heap
 * that keeps growing, windows that come and go, and private and constant buffers. */
#include "programs/check.h"

#include <mpi.h>
#include <signal.h>

enum {
    BLOCK_BYTES = 300001,
    GROWTHS = 36, /* More than a peer learns of at once. */
    GROWTH_BYTES = 2 << 20,
    WINDOW_BYTES = 5 << 20, /* Its pages would be given back when it is freed. */
    MESSAGE_BYTES = (1 << 20) + 5000,
    ROUNDS = 12,
    ADDS = 50,
};

static char *outgoing, *incoming;

static void exchange(char *target, size_t bytes, size_t seed)
{
    fill(outgoing, bytes, seed + (size_t)me);
    shmem_putmem(target, outgoing, bytes, right);
    shmem_barrier_all();
    CHECK(is_filled(target, bytes, seed + (size_t)left));
    shmem_getmem(incoming, target, bytes, right);
    CHECK(is_filled(incoming, bytes, seed + (size_t)me));
    shmem_barrier_all();
}

/* The last block lies across the end of what the peer has seen. */
static void a_heap_that_grows(void)
{
    char *first = shmem_malloc(GROWTH_BYTES);
    exchange(first, BLOCK_BYTES, 100);
    for (int i = 1; i < GROWTHS; i++)
        CHECK(shmem_malloc(GROWTH_BYTES) == first + (size_t)i * GROWTH_BYTES);
    exchange(first + (size_t)(GROWTHS - 1) * GROWTH_BYTES - BLOCK_BYTES / 2, BLOCK_BYTES, 200);
    exchange(first + GROWTH_BYTES / 2, 2 * (size_t)GROWTH_BYTES, 300);
}

static void a_constant_source(char *target)
{
    static const char constant[BLOCK_BYTES] = "and zeros after it";
    shmem_putmem(target, constant, sizeof constant, right);
    shmem_barrier_all();
    CHECK(memcmp(target, constant, sizeof constant) == 0);
    shmem_barrier_all();
}

/* A second write, a small put and a signal each take effect after the write before the fence. */
static void fences_and_signals(char *target)
{
    static long flag;
    static uint64_t signal;
    for (long round = 1; round <= ROUNDS; round++) {
        fill(outgoing, BLOCK_BYTES, 0);
        fill(incoming, BLOCK_BYTES, (size_t)round);
        shmem_putmem_nbi(target, outgoing, BLOCK_BYTES, right);
        shmem_fence();
        if (round % 2) {
            shmem_putmem_nbi(target, incoming, BLOCK_BYTES, right);
            shmem_fence();
            shmem_long_p(&flag, round, right);
            shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
        } else {
            shmem_putmem_signal_nbi(target, incoming, BLOCK_BYTES, &signal, (uint64_t)round,
                                    SHMEM_SIGNAL_SET, right);
            shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, (uint64_t)round);
        }
        CHECK(is_filled(target, BLOCK_BYTES, (size_t)round));
        shmem_barrier_all();
    }
}

/* With the signals, these are all the atomics of the job. The owner's are among them. */
static void one_counter(void)
{
    long *counter = symmetric_zeros(1, sizeof *counter);
    for (int i = 0; i < ADDS; i++)
        shmem_long_atomic_add(counter, 1, 0);
    shmem_barrier_all();
    CHECK(shmem_long_g(counter, 0) == (long)ADDS * pes);
}

static void windows_that_come_and_go(void)
{
    for (size_t bytes = WINDOW_BYTES; bytes > BLOCK_BYTES; bytes /= 16) {
        char *memory;
        MPI_Win window;
        MPI_Win_allocate((MPI_Aint)bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
        fill(outgoing, BLOCK_BYTES, bytes + (size_t)me);
        MPI_Win_fence(0, window);
        MPI_Put(outgoing, BLOCK_BYTES, MPI_CHAR, right, 0, BLOCK_BYTES, MPI_CHAR, window);
        MPI_Win_fence(0, window);
        CHECK(is_filled(memory, BLOCK_BYTES, bytes + (size_t)left));
        MPI_Win_free(&window);
    }
}

static void messages_between_private_buffers(void)
{
    for (int bytes = MESSAGE_BYTES; bytes > 0; bytes /= 3) {
        fill(outgoing, (size_t)bytes, (size_t)bytes + (size_t)me);
        MPI_Sendrecv(outgoing, bytes, MPI_CHAR, right, 0, incoming, bytes, MPI_CHAR, left, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(is_filled(incoming, (size_t)bytes, (size_t)bytes + (size_t)left));
    }
}

/* A program that frees its receive requests relies on this, which holds over UDP too. */
static void a_send_ends_with_its_last_byte(void)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        fill(outgoing, BLOCK_BYTES, round + (size_t)me);
        MPI_Irecv(incoming, BLOCK_BYTES, MPI_CHAR, left, 0, MPI_COMM_WORLD, &request);
        MPI_Send(outgoing, BLOCK_BYTES, MPI_CHAR, right, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        char last = incoming[BLOCK_BYTES - 1];
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(last == incoming[BLOCK_BYTES - 1]);
        CHECK(is_filled(incoming, BLOCK_BYTES, round + (size_t)left));
    }
}

int main(void)
{
    static char global[BLOCK_BYTES];
    struct sigaction before;
    struct sigaction after;
    sigaction(SIGABRT, NULL, &before);
    MPI_Init(NULL, NULL);
    start();
    sigaction(SIGABRT, NULL, &after);
    CHECK(after.sa_handler == before.sa_handler);

    outgoing = malloc(2 * (size_t)GROWTH_BYTES);
    incoming = malloc(2 * (size_t)GROWTH_BYTES);
    exchange(global, sizeof global, 0);
    a_constant_source(global);
    fences_and_signals(global);
    a_heap_that_grows();
    one_counter();
    windows_that_come_and_go();
    messages_between_private_buffers();
    a_send_ends_with_its_last_byte();
    free(outgoing);
    free(incoming);
    int status = finish();
    MPI_Finalize();
    return status;
}
