/* What rank 0 pays to read shared memory that lives with rank 1, beside what it pays for gets. */
#include "../shmem/api.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sinew/dsm.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BYTES (4 * KIB)
#define PAGE_WORDS (PAGE_BYTES / sizeof(uint64_t))

enum {
    /* A batch touches every other page, in a scattered order, so nothing is read ahead. */
    BATCH_TOUCHES = 1024,
    BATCH_PAGES = 2 * BATCH_TOUCHES,
    SCATTERING_FACTOR = 389,
    GETS_IN_FLIGHT = 16,
};

static uint64_t *allocate_at_rank_1(size_t bytes)
{
    size_t slice_bytes;
    void *block = sinew_dsm_alloc(bytes * (size_t)ranks);
    require(block != NULL, "out of shared memory");
    return sinew_dsm_slice(block, 1, &slice_bytes);
}

static uint64_t pattern_word(uint64_t seed, size_t index)
{
    return (seed << 32) + index + 1;
}

/* A bare fault: a thread fills the page from private memory, through userfaultfd. */

static struct {
    int descriptor;
    uint64_t *source;
    uint64_t *range;
} bare;

static void *serve_bare_faults(void *unused)
{
    for (struct uffd_msg fault; read(bare.descriptor, &fault, sizeof fault) == sizeof fault;) {
        uintptr_t page = fault.arg.pagefault.address;
        struct uffdio_copy copy = {.dst = page,
                                   .src = (uintptr_t)bare.source + (page - (uintptr_t)bare.range),
                                   .len = PAGE_BYTES};
        require(ioctl(bare.descriptor, UFFDIO_COPY, &copy) == 0, "cannot fill a page");
    }
    return unused;
}

static void open_bare_faults(uint64_t *source, size_t bytes)
{
    bare.source = source;
    bare.range = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bare.descriptor = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    struct uffdio_register care = {{(uintptr_t)bare.range, bytes}, UFFDIO_REGISTER_MODE_MISSING, 0};
    pthread_t thread;
    require(ioctl(bare.descriptor, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0 &&
                ioctl(bare.descriptor, UFFDIO_REGISTER, &care) == 0 &&
                pthread_create(&thread, NULL, serve_bare_faults, NULL) == 0,
            "cannot use userfaultfd");
    pthread_detach(thread);
}

/* Returns the mean time of a load, or of a get of its page. */
static double touch_pages(const uint64_t *words, uint64_t seed, bool by_get)
{
    static uint64_t page[PAGE_WORDS];
    double began = now_seconds();
    for (size_t i = 0; i < BATCH_TOUCHES; i++) {
        size_t index = i * SCATTERING_FACTOR % BATCH_TOUCHES * 2 * PAGE_WORDS;
        if (by_get)
            shmem_getmem(page, words + index, PAGE_BYTES, 1);
        require((by_get ? page[0] : words[index]) == pattern_word(seed, index), "a page is wrong");
    }
    return (now_seconds() - began) / BATCH_TOUCHES;
}

static uint64_t pages_fetched(void)
{
    struct sinew_dsm_counters counters;
    sinew_dsm_count(&counters);
    return counters.pages_fetched;
}

static void miss(const struct options *options)
{
    start(2);
    require(sysconf(_SC_PAGESIZE) == PAGE_BYTES, "this case needs pages of 4 KiB");
    size_t bytes = BATCH_PAGES * PAGE_BYTES;
    uint64_t *shared = allocate_at_rank_1(bytes);
    uint64_t *symmetric = allocate_symmetric(bytes);
    volatile long *batches_done = allocate_symmetric(sizeof *batches_done);
    fill_pattern(symmetric, bytes, 0);
    open_bare_faults(symmetric, bytes);

    double misses = 0, gets = 0, faults = 0;
    long batch = 0;
    for (; from_first_rank(misses) * BATCH_TOUCHES < options->seconds; batch++) {
        if (me == 1)
            fill_pattern(shared, bytes, (uint64_t)batch);
        sinew_dsm_barrier();
        if (me == 0) {
            double weight = batch > 0; /* The first warms up. */
            uint64_t fetched = pages_fetched();
            madvise(bare.range, bytes, MADV_DONTNEED);
            gets += weight * touch_pages(symmetric, 0, true);
            misses += weight * touch_pages(shared, (uint64_t)batch, false);
            faults += weight * touch_pages(bare.range, 0, false);
            require(pages_fetched() - fetched == BATCH_TOUCHES, "not every load was one miss");
            shmem_long_p((long *)batches_done, batch + 1, 1);
        }
        while (me == 1 && *batches_done <= batch)
            continue;
        sinew_dsm_barrier();
    }
    double count = (double)(batch - 1);
    if (me == 0) {
        report("get", gets / count);
        report("fault", faults / count);
        report("allowance", (2 * gets + faults) / count);
    }
    finish_with("miss", misses / count);
}

/* Loads every word. */
static double time_scan(const uint64_t *words, size_t bytes, uint64_t seed)
{
    size_t count = bytes / sizeof *words;
    uint64_t sums[4] = {0};
    double began = now_seconds();
    for (size_t i = 0; i < count; i += 4)
        for (size_t k = 0; k < 4; k++)
            sums[k] += words[i + k];
    double seconds = now_seconds() - began;
    require(sums[0] + sums[1] + sums[2] + sums[3] == (seed << 32) * count + count * (count + 1) / 2,
            "the scan read wrong data");
    return seconds;
}

static double time_gets(char *destination, const char *source, size_t bytes)
{
    double began = now_seconds();
    for (size_t i = 0; i < bytes / MIB; i++) {
        shmem_getmem_nbi(destination + i * MIB, source + i * MIB, MIB, 1);
        if ((i + 1) % GETS_IN_FLIGHT == 0)
            shmem_quiet();
    }
    shmem_quiet();
    return now_seconds() - began;
}

static void scan(const struct options *options)
{
    start(2);
    size_t bytes = options->bytes;
    require(bytes % MIB == 0, "the size must be whole MiB");
    uint64_t *shared = allocate_at_rank_1(bytes);
    uint64_t *symmetric = allocate_symmetric(bytes);
    uint64_t *private = allocate_private(bytes);

    double scans = 0, gets = 0;
    uint64_t pass = 0;
    for (; from_first_rank(scans) < options->seconds; pass++) {
        if (me == 1) {
            fill_pattern(shared, bytes, pass);
            fill_pattern(symmetric, bytes, pass);
        }
        sinew_dsm_barrier();
        if (me == 0) {
            double weight = pass > 0; /* The first warms up. */
            gets += weight * time_gets((char *)private, (char *)symmetric, bytes);
            scans += weight * time_scan(shared, bytes, pass);
            require_pattern(private, bytes, pass);
        }
        sinew_dsm_barrier();
    }
    free(private);
    if (me == 0)
        report("get", (double)(bytes * (pass - 1)) / gets);
    finish_with("scan", (double)(bytes * (pass - 1)) / scans);
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {{"miss", miss}, {"scan", scan}, {NULL, NULL}};
    return run_case(cases, argc, argv);
}
