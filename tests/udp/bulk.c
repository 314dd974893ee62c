/* Large puts from rank 0 to rank 1, judged by what has arrived when.
 *
 *   bulk unattended   one moves while neither rank makes a call
 *   bulk passed       on a slow link a small put passes one, unless a fence or a signal orders it
 *   bulk bounded      puts that outrun the link do not pile up in the sender's memory
 */
#include "job.h"

#include <sys/resource.h>

/* A receiver that loses its core for a whole transfer sees no order, so it gets a few chances. */
enum {
    CHANCES = 5
};

static const size_t bytes = 4 * MIB;
static unsigned char *source, *target;
static size_t seed;
static uint64_t flag;

static bool has_arrived(void)
{
    __asm__ volatile("" ::: "memory");
    return is_filled(target, bytes, seed);
}

static void begin_transfer(void)
{
    shmem_barrier_all();
    fill(source, bytes, ++seed);
}

/* The ranks agree through a file, so that no call and no packet of theirs can help. */
static void move_unattended(void)
{
    begin_transfer();
    if (me == 0)
        shmem_putmem_nbi(target, source, bytes, 1);
    while (me == 0 ? !is_told("arrived") : !has_arrived())
        continue;
    FILE *file = fopen("arrived", "w");
    CHECK(file && fclose(file) == 0);
}

static size_t most_resident_bytes(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return (size_t)usage.ru_maxrss * 1024;
}

/* Each signal that waits in the queue takes a packet's room. */
static void outrun_link(void)
{
    const size_t shortest_stream_bytes = 8200;
    const uint64_t count = 40000;
    begin_transfer();
    size_t before = most_resident_bytes();
    for (uint64_t i = 0; me == 0 && i < count; i++)
        shmem_putmem_signal_nbi(target, source, shortest_stream_bytes, &flag, 1, SHMEM_SIGNAL_ADD,
                                1);
    shmem_barrier_all();
    CHECK(me == 0 ? most_resident_bytes() < before + 32 * MIB : flag == count);
}

enum order {
    UNORDERED,
    FENCED,
    SIGNALLED
};

/* Returns, on every rank, whether rank 1 saw the flag before all of the data. */
static bool flag_comes_first(enum order order)
{
    static int was_first;
    begin_transfer();
    if (me == 1) {
        shmem_uint64_wait_until(&flag, SHMEM_CMP_EQ, seed);
        was_first = !has_arrived();
    } else if (order == SIGNALLED) {
        shmem_putmem_signal_nbi(target, source, bytes, &flag, seed, SHMEM_SIGNAL_SET, 1);
    } else {
        shmem_putmem_nbi(target, source, bytes, 1);
        if (order == FENCED)
            shmem_fence();
        shmem_uint64_p(&flag, seed, 1);
    }
    shmem_barrier_all();
    CHECK(me == 0 || has_arrived());
    return shmem_int_g(&was_first, 1);
}

int main(int argc, char **argv)
{
    start();
    CHECK(pes == 2);
    source = symmetric_zeros(1, bytes);
    target = symmetric_zeros(1, bytes);
    if (has_argument(argc, argv, "unattended")) {
        move_unattended();
        return finish();
    }
    if (has_argument(argc, argv, "bounded")) {
        outrun_link();
        return finish();
    }
    for (int chance = 1; !flag_comes_first(UNORDERED); chance++)
        CHECK(chance < CHANCES);
    CHECK(!flag_comes_first(FENCED));
    CHECK(!flag_comes_first(SIGNALLED));
    return finish();
}
