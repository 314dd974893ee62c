/* Random updates to a table that is spread over all ranks, in the manner of the HPC Challenge's
 * RandomAccess. Each rank adds to words anywhere in the table, and their owners take no part.
 *
 *   oshcc -O2 random_updates.c -o random_updates
 *   sinew run -n 4 ./random_updates [UPDATES_PER_RANK]
 */
#include <inttypes.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    WORDS_PER_RANK = 1 << 18,
    DEFAULT_UPDATES_PER_RANK = 2000000,
};

struct update {
    int owner;
    size_t word;
    unsigned long amount;
};

/* A global is symmetric: every rank has one, and any rank can reach the others'. */
static long wrong_words;

/* Update number `serial` of the job. Any rank can work out any update, and so check the result. */
static struct update make_update(uint64_t serial, int ranks)
{
    uint64_t bits = (serial + 1) * 0x9e3779b97f4a7c15; /* Mixed as in SplitMix64. */
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (struct update){
        .owner = (int)((bits >> 32) % (uint64_t)ranks),
        .word = (bits >> 8) % WORDS_PER_RANK,
        .amount = bits | 1,
    };
}

static void apply_my_updates(unsigned long *table, uint64_t count)
{
    int ranks = shmem_n_pes();
    uint64_t first = (uint64_t)shmem_my_pe() * count;
    for (uint64_t serial = first; serial < first + count; serial++) {
        struct update update = make_update(serial, ranks);
        shmem_ulong_atomic_add(&table[update.word], update.amount, update.owner);
    }
}

/* Takes the whole job's updates out of this rank's part again, which must leave only zeros. */
static long count_wrong_words(unsigned long *table, uint64_t total)
{
    int me = shmem_my_pe(), ranks = shmem_n_pes();
    for (uint64_t serial = 0; serial < total; serial++) {
        struct update update = make_update(serial, ranks);
        if (update.owner == me)
            table[update.word] -= update.amount;
    }
    long wrong = 0;
    for (size_t word = 0; word < WORDS_PER_RANK; word++)
        wrong += table[word] != 0;
    return wrong;
}

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    char *rest = "";
    long count = argc > 1 ? strtol(argv[1], &rest, 10) : DEFAULT_UPDATES_PER_RANK;
    if (argc > 2 || *rest != '\0' || count < 1 || count > INT32_MAX) {
        fprintf(stderr, "usage: %s [UPDATES_PER_RANK, from 1 to %d]\n", argv[0], INT32_MAX);
        return 2;
    }

    shmem_init();
    uint64_t total = (uint64_t)count * (uint64_t)shmem_n_pes();
    unsigned long *table = shmem_calloc(WORDS_PER_RANK, sizeof *table);
    if (!table) {
        fprintf(stderr, "%s: no symmetric memory for the table\n", argv[0]);
        return 1;
    }

    double began = now_seconds();
    apply_my_updates(table, (uint64_t)count);
    shmem_barrier_all(); /* Completes every rank's updates. */
    double seconds = now_seconds() - began;

    shmem_long_atomic_add(&wrong_words, count_wrong_words(table, total), 0);
    shmem_barrier_all();
    if (shmem_my_pe() == 0)
        printf("%" PRIu64
               " updates by %d ranks in %.2f s, %.1f million a second; %ld words wrong\n",
               total, shmem_n_pes(), seconds, (double)total / seconds / 1e6, wrong_words);

    shmem_free(table);
    shmem_finalize();
    return wrong_words != 0;
}
