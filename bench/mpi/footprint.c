/* What a job costs to start, a blocked rank in CPU, and a flood of unexpected messages in memory.
 */
#include "api.h"

enum {
    DATA_TAG,
    UNUSED_TAG,
};

enum {
    FLOOD_MESSAGES = 2000000,
    FLOOD_WORDS = 32,
};

static void start_and_finish(const struct options *options)
{
    (void)options;
    start(2);
    require(sum_over_ranks(me) == ranks * (ranks - 1) / 2.0, "the sum of the ranks is wrong");
    finish();
}

static void receive_one(void)
{
    require(receive_int(0, DATA_TAG) == 1, "a value arrived wrong");
}

static void waiting(const struct options *options)
{
    start(2);
    barrier();
    if (me == 0) {
        sleep_seconds(options->seconds);
        send_int(1, 1, DATA_TAG);
    } else if (me == 1) {
        report("core_share", core_share(receive_one));
    }
    finish();
}

/* The receiver is late but stays in the library, which is then free to take in all that comes. */
static void flood(const struct options *options)
{
    start(2);
    barrier();
    double before = status_bytes("VmRSS:"), end = now_seconds() + options->seconds;
    for (int found; me == 1 && now_seconds() < end;)
        MPI_Iprobe(0, UNUSED_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    for (uint64_t i = 0; i < FLOOD_MESSAGES && me < 2; i++) {
        uint64_t words[FLOOD_WORDS];
        if (me == 0) {
            fill_pattern(words, sizeof words, i);
            MPI_Send(words, sizeof words, MPI_BYTE, 1, DATA_TAG, MPI_COMM_WORLD);
        } else {
            MPI_Recv(words, sizeof words, MPI_BYTE, 0, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            require_pattern(words, sizeof words, i);
        }
    }
    finish_with("growth", sum_over_ranks(status_bytes("VmHWM:") - before));
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"start", start_and_finish},
        {"wait", waiting},
        {"flood", flood},
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
