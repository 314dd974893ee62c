/* Sleeps until the file that it is given exists, then adds to a counter on another host. */
#include "udp/job.h"

enum {
    ADDITIONS = 100
};

static long total;

int main(int argc, char **argv)
{
    start();
    CHECK(argc == 2);
    announce();
    sleep_until_told(argv[1]);
    for (long i = 0; i < ADDITIONS; i++)
        CHECK(shmem_long_atomic_fetch_inc(&total, pes - 1 - me) == i);
    shmem_barrier_all();
    CHECK(total == ADDITIONS);
    return finish();
}
