/* A position's key names its home rank and a bucket there. The home takes no part in an access.
 *
 * On the same host an access is a load or a store through shmem_ptr. To another host it is a get or
 * a put, which costs as much as dozens of nodes, so only deep searches go there. A rank keeps what
 * it learns about those positions in the same bucket of its own part too.
 *
 * There are no locks. An entry holds the finding, and the finding xor the key; halves of two
 * different writes match no key. */
#include "table.h"

#include "tally.h"

#include <shmem.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_DEEP_DEPTH = 3,
    LEAST_FAR_DEPTH = 5,
};

struct entry {
    uint64_t check, finding;
};

/* The depth alone decides which entry a write replaces, so a writer need not read first. */
struct bucket {
    struct entry shallow, deep;
};

_Static_assert(sizeof(struct finding) == sizeof(uint64_t), "a finding is one word");

static struct bucket *own_part;
static struct bucket **mapped_parts; /* For each rank. NULL where loads do not reach. */
static uint64_t buckets_in_part, ranks;

bool table_resize(int mebibytes)
{
    size_t bytes = (size_t)mebibytes << 20;
    struct bucket *part = shmem_malloc(bytes);
    if (!part)
        return false;
    shmem_free(own_part);
    own_part = part;
    buckets_in_part = bytes / sizeof *part;
    ranks = (uint64_t)shmem_n_pes();

    free(mapped_parts);
    mapped_parts = calloc(ranks, sizeof(struct bucket *));
    if (!mapped_parts)
        abort();
    for (int rank = 0; rank < shmem_n_pes(); rank++)
        mapped_parts[rank] = rank == shmem_my_pe() ? part : shmem_ptr(part, rank);
    table_clear();
    return true;
}

void table_clear(void)
{
    memset(own_part, 0, buckets_in_part * sizeof *own_part);
    shmem_barrier_all();
}

static int home_of(uint64_t key)
{
    return (int)((key >> 32) * ranks >> 32);
}

/* At the key's home if loads reach it. Otherwise here, which makes it a symmetric address. */
static struct bucket *nearest_bucket(uint64_t key)
{
    struct bucket *part = mapped_parts[home_of(key)];
    return &(part ? part : own_part)[(key & UINT32_MAX) * buckets_in_part >> 32];
}

static bool is_far(uint64_t key)
{
    return !mapped_parts[home_of(key)];
}

static void keep_if_deeper(struct finding *best, const struct entry *entry, uint64_t key)
{
    uint64_t word = __atomic_load_n(&entry->finding, __ATOMIC_RELAXED);
    uint64_t check = __atomic_load_n(&entry->check, __ATOMIC_RELAXED);
    struct finding finding;
    memcpy(&finding, &word, sizeof finding);
    if ((check ^ word) == key && finding.depth > best->depth)
        *best = finding;
}

struct finding table_read(uint64_t key, int depth)
{
    struct finding best = {0};
    const struct bucket *bucket = nearest_bucket(key);
    keep_if_deeper(&best, &bucket->deep, key);
    keep_if_deeper(&best, &bucket->shallow, key);
    if (is_far(key) && depth >= LEAST_FAR_DEPTH && best.depth < depth) {
        struct entry entry;
        shmem_getmem(&entry, &bucket->deep, sizeof entry, home_of(key));
        keep_if_deeper(&best, &entry, key);
        tally.far_reads++;
    }
    return best;
}

void table_write(uint64_t key, struct finding finding)
{
    struct entry entry;
    memcpy(&entry.finding, &finding, sizeof finding);
    entry.check = entry.finding ^ key;

    struct bucket *bucket = nearest_bucket(key);
    struct entry *place = finding.depth >= LEAST_DEEP_DEPTH ? &bucket->deep : &bucket->shallow;
    __atomic_store_n(&place->finding, entry.finding, __ATOMIC_RELAXED);
    __atomic_store_n(&place->check, entry.check, __ATOMIC_RELAXED);
    if (is_far(key) && finding.depth >= LEAST_FAR_DEPTH)
        shmem_putmem(place, &entry, sizeof entry, home_of(key));
}
