/* Rank 0 ends a job whose other ranks compute or wait, all with words left in their buffers.
 *
 *   global_exit STATUS idle
 *   global_exit STATUS transferring   amid large puts between all ranks
 *   global_exit STATUS obstinate      the last rank is stopped, and threads are inside stdin
 *   global_exit STATUS plain          rank 1 calls exit instead */
#include "job.h"

#include <pthread.h>
#include <signal.h>

static const size_t transfer_bytes = 32 * MIB;
static long never;

static void *occupy_stdin(void *unused)
{
    flockfile(stdin);
    pause();
    return unused;
}

static void be_obstinate(void)
{
    const useconds_t head_start_us = 100000;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, occupy_stdin, NULL) == 0);
    if (me == pes - 1)
        raise(SIGSTOP);
    usleep(head_start_us);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    start();
    char name[sizeof "words.2147483647"];
    snprintf(name, sizeof name, "words.%d", me);
    FILE *file = fopen(name, "w");
    CHECK(file);
    fprintf(file, "last words of rank %d\n", me);
    printf("[last words of rank %d]", me);

    bool transfers = has_argument(argc, argv, "transferring");
    volatile char *target = transfers ? symmetric_zeros(1, transfer_bytes) : NULL;
    shmem_barrier_all();
    if (transfers) {
        static char *source;
        CHECK((source = calloc(1, transfer_bytes)));
        source[0] = 1;
        shmem_putmem_nbi((char *)target, source, transfer_bytes, right);
        while (!target[0])
            continue;
    }
    if (has_argument(argc, argv, "obstinate"))
        be_obstinate();
    int status = (int)strtol(argv[1], NULL, 10);
    bool is_plain = has_argument(argc, argv, "plain");
    if (is_plain && me == 1)
        exit(status);
    if (!is_plain && me == 0)
        shmem_global_exit(status);
    if (me % 2 == 0)
        shmem_long_wait_until(&never, SHMEM_CMP_NE, 0);
    while (!*(volatile long *)&never)
        continue;
    return EXIT_FAILURE;
}
