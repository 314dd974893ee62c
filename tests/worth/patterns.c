/* Runs the pattern of communication that its argument names, a given number of times. */
#include <mpi.h>
#include <pthread.h>
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    LARGE_BYTES = 1 << 20,
    SMALL_BYTES = 100,
    NAP_NS = 30 * 1000 * 1000,
    PUTS_PER_ROUND = 1000,
    ABORT_STATUS = 7,
};

static int me, ranks, counter;
static long flag, word;
static char source[LARGE_BYTES], destination[LARGE_BYTES];

/* To a profile, whatever happens outside the library is computing. */
static void nap(void)
{
    struct timespec left = {0, NAP_NS};
    while (nanosleep(&left, &left) != 0)
        continue;
}

static void echo_bytes(int bytes)
{
    if (me == 0)
        MPI_Send(source, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(destination, bytes, MPI_BYTE, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (me == 1)
        MPI_Send(source, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

static void echo(long round)
{
    (void)round;
    echo_bytes(SMALL_BYTES);
}

static void bulk(long round)
{
    (void)round;
    echo_bytes(LARGE_BYTES);
}

static void ring(long round)
{
    MPI_Sendrecv(source, SMALL_BYTES, MPI_BYTE, (me + 1) % ranks, 0, destination, SMALL_BYTES,
                 MPI_BYTE, (me + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &round, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
}

static void background(long round)
{
    (void)round;
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void signals(long round)
{
    if (me == 0)
        shmem_long_p(&flag, round + 1, 1);
    shmem_long_wait_until(&flag, SHMEM_CMP_GT, round);
    if (me == 1)
        shmem_long_p(&flag, round + 1, 0);
}

static void gets(long round)
{
    (void)round;
    if (me == 0)
        shmem_long_g(&word, 1);
}

static void scatter(long round)
{
    for (int i = 0; i < PUTS_PER_ROUND && me == 0; i++)
        shmem_long_p(&word, round, 1);
}

/* It ends in the middle of a run of atomics, to every rank. */
static void *spray(void *unused)
{
    for (int i = 0; i < PUTS_PER_ROUND; i++)
        shmem_long_atomic_add(&flag, 1, i % ranks);
    for (int i = 0; i < PUTS_PER_ROUND; i++)
        shmem_int_atomic_add(&counter, 1, i % ranks);
    return unused;
}

static void threads(long round)
{
    (void)round;
    pthread_t other;
    if (pthread_create(&other, NULL, spray, NULL) != 0)
        abort();
    spray(NULL);
    pthread_join(other, NULL);
}

/* In each of these the two ranks take turns to be late, and the other finds a way to wait. */

static int take_turn(long round)
{
    int late = (int)(round % 2);
    if (me == late)
        nap();
    return late;
}

static void late_barrier(long round)
{
    take_turn(round);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void late_probe(long round)
{
    int late = take_turn(round), has_come = 0;
    if (me == late) {
        MPI_Send(source, 1, MPI_BYTE, 1 - me, 0, MPI_COMM_WORLD);
        return;
    }
    while (!has_come)
        MPI_Iprobe(late, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
    MPI_Recv(destination, 1, MPI_BYTE, late, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void late_flag(long round)
{
    if (me == take_turn(round))
        shmem_long_p(&flag, round + 1, 1 - me);
    else
        shmem_long_wait_until(&flag, SHMEM_CMP_GT, round);
}

static void late_get(long round)
{
    int late = take_turn(round);
    if (me == late)
        shmem_long_atomic_set(&flag, round + 1, me);
    else
        while (shmem_long_atomic_fetch(&flag, late) <= round)
            continue;
}

/* These use a window, whose memory is the library's unless PRIVATE_WINDOW is set. */

static MPI_Win window = MPI_WIN_NULL;
static long *private_memory;

static void open_window(long round)
{
    if (round > 0)
        return;
    long *memory;
    if (getenv("PRIVATE_WINDOW")) {
        memory = private_memory = malloc(sizeof *memory);
        MPI_Win_create(memory, sizeof *memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    } else {
        MPI_Win_allocate(sizeof *memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    }
    *memory = 0;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void window_gets(long round)
{
    open_window(round);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    if (me == 0) {
        MPI_Get(&word, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window);
        MPI_Win_flush_local(1, window);
    }
    MPI_Win_unlock_all(window);
}

static long read_with_flush(int rank)
{
    long value;
    MPI_Fetch_and_op(NULL, &value, MPI_LONG, rank, 0, MPI_NO_OP, window);
    MPI_Win_flush(rank, window);
    return value;
}

static long read_with_request(int rank)
{
    long value;
    MPI_Request request;
    MPI_Rget(&value, 1, MPI_LONG, rank, 0, 1, MPI_LONG, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return value;
}

static long read_with_lock(int rank)
{
    long value;
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
    MPI_Get(&value, 1, MPI_LONG, rank, 0, 1, MPI_LONG, window);
    MPI_Win_unlock(rank, window);
    return value;
}

static void poll_window(long round, long (*read_word)(int rank))
{
    open_window(round);
    int late = take_turn(round), is_locked = me == late || read_word != read_with_lock;
    if (is_locked)
        MPI_Win_lock_all(0, window);
    long next = round + 1;
    if (me == late)
        MPI_Accumulate(&next, 1, MPI_LONG, me, 0, 1, MPI_LONG, MPI_REPLACE, window);
    else
        while (read_word(late) <= round)
            continue;
    if (is_locked)
        MPI_Win_unlock_all(window);
}

static void late_flush(long round)
{
    poll_window(round, read_with_flush);
}

static void late_request(long round)
{
    poll_window(round, read_with_request);
}

static void late_lock(long round)
{
    poll_window(round, read_with_lock);
}

/* In each of these the last rank ends the job after one exchange. */

static int ends_here(void)
{
    ring(0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (me != ranks - 1)
        MPI_Barrier(MPI_COMM_WORLD);
    return ABORT_STATUS;
}

static void aborts(long round)
{
    (void)round;
    MPI_Abort(MPI_COMM_WORLD, ends_here());
}

static void crashes(long round)
{
    (void)round;
    ends_here();
    abort();
}

static void exits(long round)
{
    (void)round;
    exit(ends_here());
}

/* It is killed once the file `now` exists. */
static void dies(long round)
{
    (void)round;
    ends_here();
    while (access("now", F_OK) != 0)
        nap();
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long round);
    } patterns[] = {
#define PATTERN(name) {#name, name}
        PATTERN(echo),       PATTERN(bulk),         PATTERN(ring),      PATTERN(background),
        PATTERN(signals),    PATTERN(gets),         PATTERN(scatter),   PATTERN(late_barrier),
        PATTERN(late_probe), PATTERN(late_flag),    PATTERN(late_get),  PATTERN(aborts),
        PATTERN(crashes),    PATTERN(exits),        PATTERN(dies),      PATTERN(window_gets),
        PATTERN(late_flush), PATTERN(late_request), PATTERN(late_lock), PATTERN(threads),
    };
    for (size_t i = 0; argc > 2 && i < sizeof patterns / sizeof *patterns; i++) {
        if (strcmp(argv[1], patterns[i].name) != 0)
            continue;
        shmem_init_thread(SHMEM_THREAD_MULTIPLE, &(int){0});
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &me);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
        for (long round = 0, rounds = strtol(argv[2], NULL, 10); round < rounds; round++)
            patterns[i].run(round);
        if (window != MPI_WIN_NULL)
            MPI_Win_free(&window);
        free(private_memory);
        MPI_Finalize();
        shmem_finalize();
        return 0;
    }
    fputs("usage: patterns NAME ROUNDS\n", stderr);
    return 2;
}
