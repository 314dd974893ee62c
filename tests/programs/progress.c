/* Operations finish while their target, or their origin, stays out of the library. */
#include "check.h"

#include <sched.h>

#define BULK_BYTES 200000
#define ADDS 20

/* Makes no library call. Yielding only spares the other PEs where they outnumber the cores. */
static void spin_until(const long *word, long value)
{
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != value)
        sched_yield();
}

static void a_busy_target_serves(long *words, char *bulk)
{
    long *counter = &words[0];
    long *finished = &words[1];
    if (me == 0) {
        spin_until(finished, pes - 1);
        CHECK(*counter == ADDS * (pes - 1));
        for (int pe = 1; pe < pes; pe++)
            CHECK(is_filled(bulk + pe * BULK_BYTES, BULK_BYTES, (size_t)pe));
    } else {
        static char sent[BULK_BYTES], got[BULK_BYTES];
        fill(sent, sizeof sent, (size_t)me);
        shmem_putmem(bulk + me * BULK_BYTES, sent, sizeof sent, 0);
        shmem_quiet();
        shmem_getmem(got, bulk + me * BULK_BYTES, sizeof got, 0);
        CHECK(is_filled(got, sizeof got, (size_t)me));
        for (int i = 0; i < ADDS; i++)
            shmem_long_atomic_fetch_add(counter, 1, 0);
        shmem_long_atomic_inc(finished, 0);
    }
    shmem_barrier_all();
}

/* A token goes round the ring, and each PE's only call is the put that passes it on. */
static void a_lone_put_arrives(long *token)
{
    for (long lap = 1; lap <= 5; lap++) {
        if (me != 0)
            spin_until(token, lap);
        shmem_long_p(token, lap, right);
        if (me == 0)
            spin_until(token, lap);
    }
    shmem_barrier_all();
}

/* A run of puts is batched, and the end of the last batch must leave unasked. */
static void a_burst_arrives(void)
{
    static long burst[100];
    for (size_t i = 0; i < COUNT_OF(burst); i++)
        shmem_long_p(&burst[i], 1, right);
    for (size_t i = 0; i < COUNT_OF(burst); i++)
        spin_until(&burst[i], 1);
    shmem_barrier_all();
}

int main(void)
{
    static long global_words[3];
    start();
    long *heap_words = symmetric_zeros(3, sizeof *heap_words);
    a_busy_target_serves(heap_words, symmetric_zeros((size_t)pes, BULK_BYTES));
    a_busy_target_serves(global_words, symmetric_zeros((size_t)pes, BULK_BYTES));
    a_lone_put_arrives(&heap_words[2]);
    a_lone_put_arrives(&global_words[2]);
    a_burst_arrives();
    return finish();
}
