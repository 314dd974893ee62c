/* Jobs that hang, each rank in another way, for tests/core/hang_test.sh. A rank prints "ready" just
 * before it does. The last one stays outside the library until the file `go` exists. */
#include <mpi.h>
#include <shmem.h>
#include <sinew/dsm.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LARGE_BYTES = 1 << 20,
    HALF_BYTES = 1 << 16,
    THREADS = 11
};

static int rank;
static int last;
static char large[LARGE_BYTES];
static long flags[6];
static long the_lock;

static void ready(void)
{
    printf("ready %d is process %d\n", rank, getpid());
    fflush(stdout);
}

static void stay_outside(void)
{
    ready();
    while (access("go", F_OK) != 0)
        usleep(20000);
}

static void receive(int source, int tag, MPI_Comm comm)
{
    MPI_Recv(large, LARGE_BYTES, MPI_CHAR, source, tag, comm, MPI_STATUS_IGNORE);
}

static void send(int bytes, int destination, int tag, MPI_Comm comm)
{
    MPI_Send(large, bytes, MPI_CHAR, destination, tag, comm);
}

static void wait_for_many(void)
{
    MPI_Request requests[7] = {MPI_REQUEST_NULL};
    for (int i = 1; i < 7; i++)
        MPI_Irecv(NULL, 0, MPI_CHAR, i == 1 ? MPI_ANY_SOURCE : last, i, MPI_COMM_WORLD,
                  &requests[i]);
    MPI_Waitall(7, requests, MPI_STATUSES_IGNORE);
}

static void poll_for_one(void)
{
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_CHAR, last, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    for (int is_done = 0; !is_done; usleep(1000))
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

/* 6 ranks. This one ends well. */
static void messages(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_set_name(reversed, "back\nwards");
    if (rank == last)
        send(4, 0, 8, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == last) {
        stay_outside();
        send(0, 0, 7, MPI_COMM_WORLD);
        receive(1, 3, MPI_COMM_WORLD);
        for (int tag = 1; tag < 7; tag++)
            send(0, 2, tag, MPI_COMM_WORLD);
        send(0, 3, 0, MPI_COMM_WORLD);
        send(0, last - 4, 5, reversed);
        return;
    }
    for (int i = 0; rank == 4 && i < 100; i++)
        send(0, 0, 20 + i / 2, MPI_COMM_WORLD);
    ready();
    if (rank == 0)
        receive(last, 7, MPI_COMM_WORLD);
    else if (rank == 1)
        send(LARGE_BYTES, last, 3, MPI_COMM_WORLD);
    else if (rank == 2)
        wait_for_many();
    else if (rank == 3)
        poll_for_one();
    else
        MPI_Probe(0, 5, reversed, MPI_STATUS_IGNORE);
}

/* With the last rank. */
static MPI_Comm pair_of(int partner)
{
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank == partner || rank == last, 0, &pair);
    return pair;
}

static MPI_Win make_window(const char *name, MPI_Group *only_last)
{
    MPI_Win window;
    MPI_Group world;
    void *base;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_set_name(window, name);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &last, only_last);
    return window;
}

/* 8 ranks. */
static void groups(void)
{
    MPI_Comm pairs[] = {pair_of(0), pair_of(1)};
    MPI_Group only_last;
    MPI_Win window = make_window("table", &only_last);
    MPI_Request request;
    char port[MPI_MAX_PORT_NAME];
    if (rank == last)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    ready();
    if (rank == 0) {
        MPI_Allreduce(MPI_IN_PLACE, flags, 1, MPI_LONG, MPI_SUM, pairs[0]);
    } else if (rank == 1) {
        MPI_Ibcast(large, LARGE_BYTES, MPI_CHAR, 1, pairs[1], &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 2) {
        MPI_Win_lock(MPI_LOCK_SHARED, last, 0, window);
    } else if (rank == 3) {
        MPI_Win_start(only_last, 0, window);
        MPI_Win_complete(window);
    } else if (rank == 4) {
        MPI_Win_post(only_last, 0, window);
        MPI_Win_wait(window);
    } else if (rank == 5) {
        MPI_Win_fence(0, window);
    } else if (rank == 6) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, pairs);
    }
    while (access("go", F_OK) != 0) /* Asleep, but for a moment now and then. */
        sleep(1);
}

/* 8 ranks. */
static void words(void)
{
    shmem_init();
    short *on_heap = shmem_calloc(1, sizeof *on_heap);
    sinew_dsm_lock_t *shared_lock = sinew_dsm_alloc(sizeof *shared_lock);
    shmem_team_t team;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 4, last - 4, 2, NULL, 0, &team);
    if (rank == last) {
        shmem_set_lock(&the_lock);
        sinew_dsm_lock(shared_lock);
    }
    flags[1] = -4;
    shmem_barrier_all();
    if (rank == last)
        stay_outside();
    ready();
    if (rank == 0)
        shmem_long_wait_until(&flags[1], SHMEM_CMP_GE, -2);
    else if (rank == 1)
        shmem_long_wait_until_all(flags, 6, NULL, SHMEM_CMP_EQ, -4);
    else if (rank == 2)
        while (!shmem_short_test(on_heap, SHMEM_CMP_NE, 0))
            usleep(1000);
    else if (rank == 3)
        shmem_set_lock(&the_lock);
    else if (rank == 4)
        shmem_team_sync(team);
    else if (rank == 5)
        sinew_dsm_lock(shared_lock);
    else
        sinew_dsm_barrier();
}

/* The test stops the last rank, and then makes the file. 3 ranks. */
static void stopped(void)
{
    shmem_init();
    char *block = sinew_dsm_alloc(LARGE_BYTES);
    size_t bytes;
    volatile unsigned char *theirs = sinew_dsm_slice(block, last, &bytes);
    shmem_barrier_all();
    stay_outside();
    if (rank == 0) {
        shmem_long_p(flags, 1, last);
        shmem_quiet();
    } else if (rank == 1) {
        flags[2] = *theirs;
    }
    shmem_finalize();
}

static void *receive_in_thread(void *tag)
{
    MPI_Recv(NULL, 0, MPI_CHAR, 0, *(int *)tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    pthread_t all[THREADS];
    int tags[THREADS];
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        pthread_create(&all[i], NULL, receive_in_thread, &tags[i]);
    }
    stay_outside();
    for (int i = 0; i < THREADS; i++) {
        send(0, 0, i, MPI_COMM_SELF);
        pthread_join(all[i], NULL);
    }
}

/* Never hangs: it makes and frees what a report reads, and checks what it receives. */
static void busy(void)
{
    ready();
    for (int round = 0, is_over = 0; !is_over; round++) {
        MPI_Comm comm;
        int got = -1;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_name(comm, "passing");
        MPI_Sendrecv(&round, 1, MPI_INT, 1 - rank, 0, &got, 1, MPI_INT, 1 - rank, 0, comm,
                     MPI_STATUS_IGNORE);
        if (got != round)
            MPI_Abort(comm, 1);
        is_over = access("go", F_OK) == 0;
        MPI_Bcast(&is_over, 1, MPI_INT, 0, comm);
        MPI_Comm_free(&comm);
    }
}

static void forks(void)
{
    int status;
    if (fork() == 0) {
        raise(SIGUSR1);
        _exit(0);
    }
    wait(&status);
    printf("the child died of signal %d\n", WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

static char *closed_half;

static void open_half_late(int number)
{
    (void)number;
    stay_outside();
    mprotect(closed_half, HALF_BYTES, PROT_READ);
}

/* 2 ranks. A fault holds the last one up in the middle of an eager message. */
static void halfway(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Irecv(large, LARGE_BYTES, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        ready();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        return;
    }
    char *message =
        mmap(NULL, (size_t)2 * HALF_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    closed_half = message + HALF_BYTES;
    mprotect(closed_half, HALF_BYTES, PROT_NONE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = open_half_late}, NULL);
    MPI_Send(message, 2 * HALF_BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
}

/* The rest of the job waits in MPI_Finalize. */
static void last_is_late(void)
{
    if (rank == last)
        stay_outside();
    else
        ready();
}

static void own_handler(int number)
{
    static const char words[] = "the program's handler\n";
    if (write(STDOUT_FILENO, words, sizeof words - 1) < 0)
        _exit(number);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {{"messages", messages},     {"groups", groups},        {"words", words},
                {"stopped", stopped},       {"threads", threads},      {"busy", busy},
                {"finalize", last_is_late}, {"handles", last_is_late}, {"forks", forks},
                {"halfway", halfway}};
    const char *job = argv[argc - 1];
    const char *launched_as = getenv("PMI_RANK");
    int level;
    if (strcmp(job, "handles") == 0)
        signal(SIGUSR1, own_handler);
    if (strcmp(job, "init") == 0) {
        rank = launched_as && strcmp(launched_as, "1") == 0;
        last = 1;
        last_is_late();
    }
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &last);
    last--;
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (strcmp(job, jobs[i].name) == 0)
            jobs[i].run();
    return MPI_Finalize();
}
