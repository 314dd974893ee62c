/* Jobs that send little, until the file `stop` exists.
 *
 *   quiet waiting     every rank waits for a word that nobody writes
 *   quiet computing   rank 1 makes no call, while rank 0 now and then adds to its counter */
#include "job.h"

static const useconds_t pause_us = 50000;
static long word, added;

int main(int argc, char **argv)
{
    start();
    announce();
    if (has_argument(argc, argv, "waiting"))
        shmem_long_wait_until(&word, SHMEM_CMP_NE, 0);
    while (!is_told("stop")) {
        if (me == 0) {
            CHECK(shmem_long_atomic_fetch_inc(&word, 1) == added++);
            usleep(pause_us);
        }
    }
    shmem_barrier_all();
    CHECK(me != 1 || word == shmem_long_g(&added, 0));
    return finish();
}
