/* A put on one host, against the cache line that must carry it. */
#include "../line.h"
#include "api.h"

static long *word;

static void ping_pong(long count)
{
    static long done;
    long last = done + count;
    for (long value = done + 1; value <= last; value++) {
        if (me == 1)
            shmem_long_wait_until(word, SHMEM_CMP_EQ, value);
        shmem_long_p(word, value, 1 - me);
        if (me == 0)
            shmem_long_wait_until(word, SHMEM_CMP_EQ, value);
    }
    done = last;
}

static void line(const struct options *options)
{
    start(2);
    word = allocate_symmetric(sizeof *word);
    report_against_line(options->seconds, ping_pong);
    finish();
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {{"line", line}, {NULL, NULL}};
    return run_case(cases, argc, argv);
}
