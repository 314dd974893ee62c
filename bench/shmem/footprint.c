/* What a job costs when it does not communicate: time to start, CPU while waiting, and memory. */
#include "api.h"

static void start_and_finish(const struct options *options)
{
    (void)options;
    start(1);
    finish();
}

static long *word;

static void wait_for_word(void)
{
    shmem_long_wait_until(word, SHMEM_CMP_EQ, 1);
}

static void waiting(const struct options *options)
{
    start(2);
    word = allocate_symmetric(sizeof *word);
    if (me == 0) {
        sleep_seconds(options->seconds);
        shmem_long_p(word, 1, 1);
    } else if (me == 1) {
        report("core_share", core_share(wait_for_word));
    }
    finish();
}

/* BPF maps are not resident in any process, so the job stays while the driver counts them. */
static void report_memory_and_finish(const struct options *options)
{
    double bytes = sum_over_ranks(status_bytes("VmRSS:")) / ranks;
    if (me == 0)
        report("resident_bytes", bytes);
    sleep_seconds(options->seconds);
    finish();
}

static void memory(const struct options *options)
{
    start(1);
    report_memory_and_finish(options);
}

/* Each rank puts a word straight to every other, so that all pairs have spoken. */
static void all_pairs(const struct options *options)
{
    double began = now_seconds();
    start(1);
    shmem_barrier_all();
    double start_seconds = max_over_ranks(now_seconds() - began);
    long *inbox = allocate_symmetric((size_t)ranks * sizeof *inbox);
    began = now_seconds();
    for (int step = 1; step <= ranks; step++) {
        int peer = (me + step) % ranks;
        shmem_long_p(&inbox[me], (long)me * ranks + peer + 1, peer);
    }
    shmem_barrier_all();
    if (me == 0) {
        report("exchange", now_seconds() - began);
        report("start", start_seconds);
    }
    for (int peer = 0; peer < ranks; peer++)
        require(inbox[peer] == (long)peer * ranks + me + 1, "the all-to-all is wrong");
    report_memory_and_finish(options);
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"start", start_and_finish}, {"wait", waiting}, {"memory", memory},
        {"all-pairs", all_pairs},    {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
