/* One put from rank 0 to rank 1, once the file `go` exists, for a script to capture and copy. Rank
 * 1 checks it and takes it back, so a second one would show. */
#include "job.h"

static const char mark[sizeof(long)] = "CAPTURE"; /* traffic.py looks for this. */
static long word;

int main(void)
{
    start();
    announce();
    sleep_until_told("go");
    if (me == 0) {
        shmem_putmem(&word, mark, sizeof word, 1);
    } else {
        shmem_long_wait_until(&word, SHMEM_CMP_NE, 0);
        CHECK(memcmp(&word, mark, sizeof word) == 0);
        word = 0;
        say("the put has arrived");
    }
    sleep_until_told("stop");
    shmem_barrier_all();
    CHECK(word == 0);
    return finish();
}
