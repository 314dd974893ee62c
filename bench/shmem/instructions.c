/* The instructions of an 8-byte put, of a wait that finds it there, and of a test that does not. */
#include "../counting.h"
#include "api.h"

static long *word;
static long sent, received, wrong;

static void put_next(void)
{
    shmem_long_p(word, ++sent, 1 - me);
}

static void await_next(void)
{
    shmem_long_wait_until(word, SHMEM_CMP_EQ, ++received);
}

static void test_in_vain(void)
{
    wrong += shmem_long_test(word, SHMEM_CMP_EQ, -1);
}

static void count(const struct options *options)
{
    (void)options;
    start(2);
    word = allocate_symmetric(sizeof *word);
    count_exchange("put", put_next, "wait", await_next);
    count_alone("poll", test_in_vain);
    require(wrong == 0 && *word == sent, "a value arrived wrong");
    finish();
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {{"count", count}, {NULL, NULL}};
    return run_case(cases, argc, argv);
}
