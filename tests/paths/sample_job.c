/* The job that the path tests watch.
 *
 *   exchange ROUNDS   rank 0 makes a put, a get and a fetch-add on the last rank in each round,
 *                     while that rank makes no call
 *   linger            each rank prints "ready PID", then communicates or computes until killed */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    LINGER_SECONDS = 120
};

static long total, done;

static int exchange(long rounds)
{
    int me = shmem_my_pe(), last = shmem_n_pes() - 1;
    long *word = shmem_calloc(1, sizeof *word), wrong = 0;
    for (long round = 0; me == 0 && round < rounds; round++) {
        shmem_long_p(word, round + 1, last);
        shmem_quiet();
        wrong += shmem_long_g(word, last) != round + 1;
        wrong += shmem_long_atomic_fetch_add(&total, 1, last) != round;
    }
    if (me == 0)
        shmem_long_p(&done, 1, last);
    while (me == last && !*(volatile long *)&done)
        continue;
    shmem_barrier_all();
    return wrong != 0 || (me == last && (*word != rounds || total != rounds));
}

/* Rank 0 never calls in again, so it can only be ended from outside. */
static int linger(void)
{
    long *word = shmem_calloc(1, sizeof *word);
    printf("ready %d\n", getpid());
    fflush(stdout);
    for (time_t end = time(NULL) + LINGER_SECONDS; time(NULL) < end;)
        if (shmem_my_pe() != 0)
            shmem_long_atomic_fetch_add(word, 1, (shmem_my_pe() + 1) % shmem_n_pes());
    return 0;
}

int main(int argc, char **argv)
{
    shmem_init();
    int status = 2;
    if (argc == 3 && strcmp(argv[1], "exchange") == 0)
        status = exchange(strtol(argv[2], NULL, 10));
    else if (argc == 2 && strcmp(argv[1], "linger") == 0)
        status = linger();
    shmem_finalize();
    return status;
}
