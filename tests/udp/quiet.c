/* Jobs that send only small operations, until the file `stop` exists.
 *
 *   quiet waiting     every rank waits for a word that nobody writes, for ever
 *   quiet computing   rank 1 makes no call, while rank 0 now and then adds to its counter
 *   quiet handling    the same, but rank 1 is in a signal handler that interrupted its wait
 *   quiet pestering   rank 1 gets from rank 0 without a break; rank 0 sends only at the end */
#include "job.h"

#include <signal.h>

static const useconds_t pause_us = 50000;
static long word, added;

static void compute(void)
{
    while (!is_told("stop")) {
        if (me == 0) {
            CHECK(shmem_long_atomic_fetch_inc(&word, 1) == added++);
            usleep(pause_us);
        }
    }
}

static void handle_until_told(int number)
{
    (void)number;
    sleep_until_told("stop");
}

/* The progress thread blocks every signal, so this one comes while rank 1 waits in the barrier. */
static void handle(void)
{
    if (me == 0) {
        compute();
    } else {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle_until_told}, NULL);
        ualarm(2 * pause_us, 0);
    }
}

static void pester(void)
{
    if (me == 0) {
        sleep_until_told("stop");
        added = shmem_long_atomic_fetch_inc(&word, 1) + 1;
    }
    while (me == 1 && shmem_long_g(&added, 0) == 0)
        continue;
}

int main(int argc, char **argv)
{
    start();
    announce();
    if (has_argument(argc, argv, "computing"))
        compute();
    else if (has_argument(argc, argv, "handling"))
        handle();
    else if (has_argument(argc, argv, "pestering"))
        pester();
    else
        shmem_long_wait_until(&word, SHMEM_CMP_NE, 0);
    shmem_barrier_all();
    CHECK(me != 1 || (word > 0 && word == shmem_long_g(&added, 0)));
    return finish();
}
