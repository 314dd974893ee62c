/* Ends in the way that its first argument names, with the status in its second. The last PE does
 * the ending while the others wait, compute or sleep. */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static long never;
static void *block;

static void free_block(void)
{
    shmem_free(block);
}

static void stay_busy(int me)
{
    if (me == 0)
        shmem_long_wait_until(&never, SHMEM_CMP_NE, 0);
    if (me == 1)
        while (!*(volatile long *)&never)
            continue;
    for (;;)
        pause();
}

/* The child's exit runs the exit handlers, which must leave the job alone. */
static void fork_and_exit(void)
{
    int status;
    if (fork() == 0)
        exit(EXIT_SUCCESS);
    if (wait(&status) < 0 || status != 0)
        abort();
    shmem_barrier_all();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        abort();
    const char *way = argv[1];
    int status = (int)strtol(argv[2], NULL, 10);
    if (strstr(way, "early_handler"))
        atexit(shmem_finalize);
    if (strstr(way, "early_free"))
        atexit(free_block);
    shmem_init();
    block = shmem_malloc(1);
    if (strstr(way, "late_handler"))
        atexit(shmem_finalize);
    if (strstr(way, "fork"))
        fork_and_exit();
    int me = shmem_my_pe();
    printf("unflushed %d ", me);
    shmem_barrier_all();

    if (strstr(way, "all_return"))
        return status;
    if (me != shmem_n_pes() - 1 && !strstr(way, "all_global_exit"))
        stay_busy(me);
    if (strstr(way, "global_exit"))
        shmem_global_exit(status);
    return status;
}
