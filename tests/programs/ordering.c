/* Fences, signals and quiet keep their order, whatever mix of small and large puts they part. */
#include "check.h"

#define LARGEST 400000
#define ROUNDS 18

static const size_t sizes[] = {8, LARGEST, 100, 70000, 3000, 1};
static char outgoing[2][LARGEST];
static char *inbox;

static size_t size_in(uint64_t round)
{
    return sizes[round % COUNT_OF(sizes)];
}

/* Tells the left PE that its data has been checked, and waits to hear that from the right. */
static void end_round(void)
{
    static uint64_t checked;
    static uint64_t rounds;
    shmem_signal_add(&checked, 1, left);
    shmem_signal_wait_until(&checked, SHMEM_CMP_GE, ++rounds);
    shmem_quiet();
}

static void a_flag_follows_fenced_data(void)
{
    static uint64_t flag;
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        fill(outgoing[0], size_in(round), round);
        shmem_putmem_nbi(inbox, outgoing[0], size_in(round), right);
        shmem_fence();
        if (round % 4 < 2)
            shmem_uint64_p(&flag, round, right);
        else
            shmem_uint64_atomic_set(&flag, round, right);
        shmem_uint64_wait_until(&flag, SHMEM_CMP_EQ, round);
        CHECK(is_filled(inbox, size_in(round), round));
        end_round();
    }
}

static void a_fenced_put_overwrites_an_earlier_one(void)
{
    static uint64_t flag;
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        size_t first = size_in(round);
        size_t second = size_in(round + 1);
        fill(outgoing[0], first, 0);
        fill(outgoing[1], second, round);
        shmem_putmem_nbi(inbox + LARGEST - first, outgoing[0], first, right);
        shmem_fence();
        shmem_putmem_nbi(inbox + LARGEST - second, outgoing[1], second, right);
        shmem_fence();
        shmem_uint64_atomic_inc(&flag, right);
        shmem_uint64_wait_until(&flag, SHMEM_CMP_EQ, round);
        CHECK(is_filled(inbox + LARGEST - second, second, round));
        end_round();
    }
}

static void a_signal_follows_its_data(void)
{
    static uint64_t signal;
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        size_t bytes = round % 7 ? size_in(round) : 0;
        fill(outgoing[0], bytes, round);
        if (round <= ROUNDS / 2)
            shmem_putmem_signal(inbox, outgoing[0], bytes, &signal, round, SHMEM_SIGNAL_SET, right);
        else
            shmem_putmem_signal_nbi(inbox, outgoing[0], bytes, &signal, 1, SHMEM_SIGNAL_ADD, right);
        if (round % 2)
            CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_GT, round - 1) == round);
        while (shmem_signal_fetch(&signal) != round)
            continue;
        CHECK(is_filled(inbox, bytes, round));
        end_round();
    }
}

/* After a quiet, a third PE that is told of a put can read it. */
static void quiet_makes_a_put_visible_to_all(void)
{
    static uint64_t told;
    int two_to_the_right = (me + 2) % pes;
    for (uint64_t round = 1; round <= COUNT_OF(sizes); round++) {
        fill(outgoing[0], size_in(round), round);
        shmem_putmem_nbi(inbox, outgoing[0], size_in(round), right);
        shmem_quiet();
        shmem_signal_set(&told, round, left);
        shmem_signal_wait_until(&told, SHMEM_CMP_EQ, round);
        shmem_getmem(outgoing[1], inbox, size_in(round), two_to_the_right);
        CHECK(is_filled(outgoing[1], size_in(round), round));
        shmem_barrier_all();
    }
}

int main(void)
{
    start();
    inbox = symmetric_zeros(1, LARGEST);
    a_flag_follows_fenced_data();
    a_fenced_put_overwrites_an_earlier_one();
    a_signal_follows_its_data();
    quiet_makes_a_put_visible_to_all();
    return finish();
}
