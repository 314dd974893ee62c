/* Small OpenSHMEM applications for the proof of `sinew worth`. Their work is counted and not timed.
 * SECONDS only scales it, to about that long on the proof's middle link. */
#include "api.h"

enum {
    EDGE_WORDS = 512,
    EDGE_BYTES = EDGE_WORDS * sizeof(uint64_t),
    SWEEP_WORK = 100000,

    TABLE_WORDS = 1 << 17,
    UPDATES_PER_STEP = 10000,
};

/* Each step puts an edge and a flag to the next PE, waits for its own, and draws a ticket. */
static void sweep(const struct options *options)
{
    static uint64_t edges[2][EDGE_WORDS], out[EDGE_WORDS];
    static long flag, tickets;
    long steps = begin_application(options, 500);
    require(ranks == 2, "with more than two PEs an edge could be overwritten");
    for (long step = 0; step < steps; step++) {
        compute_steps(SWEEP_WORK);
        fill_pattern(out, EDGE_BYTES, (uint64_t)step);
        shmem_putmem(edges[step % 2], out, EDGE_BYTES, 1 - me);
        shmem_fence();
        shmem_long_p(&flag, step + 1, 1 - me);
        shmem_long_wait_until(&flag, SHMEM_CMP_GT, step);
        require_pattern(edges[step % 2], EDGE_BYTES, (uint64_t)step);
        require(shmem_long_atomic_fetch_inc(&tickets, 1 - me) == step, "a ticket is wrong");
    }
    end_application();
}

/* Adds to random words of a spread table, and does nothing else: what each operation costs. */
static void updates(const struct options *options)
{
    static long table[TABLE_WORDS];
    long steps = begin_application(options, 100), sum = 0;
    uint64_t state = (uint64_t)me;
    for (long step = 0; step < steps; step++) {
        for (int i = 0; i < UPDATES_PER_STEP; i++) {
            uint32_t place = next_random(&state);
            shmem_long_atomic_add(&table[place % TABLE_WORDS], 1,
                                  (int)(place / TABLE_WORDS) % ranks);
        }
        barrier();
    }
    for (int i = 0; i < TABLE_WORDS; i++)
        sum += table[i];
    require(sum_over_ranks((double)sum) == (double)steps * UPDATES_PER_STEP * ranks,
            "updates were lost");
    end_application();
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {{"sweep", sweep}, {"updates", updates}, {NULL, NULL}};
    return run_case(cases, argc, argv);
}
