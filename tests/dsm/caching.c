/* What the cache keeps, fetches and evicts, told by its counters. For two ranks on two hosts: rank
 * 0 reads what lives with rank 1. */
#include "../programs/check.h"

#include <sinew/dsm.h>
#include <sys/mman.h>
#include <unistd.h>

#define CACHE_BYTES (12 * MIB)
#define CACHE_SETTING "12M"

enum {
    PAGES = 512,
    ROUNDS = 6,
    SWEEPS = 20,
};

static size_t page_bytes;

struct slice {
    void *block;
    volatile long *words;
    size_t pages;
};

static struct slice allocate_at_rank_1(size_t pages)
{
    size_t bytes;
    void *block = sinew_dsm_alloc(2 * pages * page_bytes);
    CHECK(block);
    return (struct slice){block, sinew_dsm_slice(block, 1, &bytes), pages};
}

static volatile long *word_of(struct slice slice, size_t page)
{
    return slice.words + page * page_bytes / sizeof(long);
}

static void write_all(struct slice slice, long value)
{
    for (size_t page = 0; page < slice.pages; page++)
        *word_of(slice, page) = value;
}

static struct sinew_dsm_counters counters(void)
{
    struct sinew_dsm_counters now;
    sinew_dsm_count(&now);
    return now;
}

/* Returns how many pages that fetched. */
static uint64_t read_all(struct slice slice, long value)
{
    uint64_t before = counters().pages_fetched;
    for (size_t page = 0; page < slice.pages; page++)
        CHECK(*word_of(slice, page) == value);
    return counters().pages_fetched - before;
}

static void unwritten_pages_survive_barriers_and_locks(void)
{
    struct slice slice = allocate_at_rank_1(PAGES);
    sinew_dsm_lock_t *lock = slice.block;
    for (long round = 1; round <= ROUNDS; round++) {
        if (me == 1)
            write_all(slice, round);
        sinew_dsm_barrier();
        CHECK(read_all(slice, round) == (me == 0 ? PAGES : 0));
        sinew_dsm_barrier();
        sinew_dsm_lock(lock);
        sinew_dsm_unlock(lock);
        sinew_dsm_barrier();
        CHECK(read_all(slice, round) == 0);
        sinew_dsm_barrier();
    }

    /* The home changes one page, and the reader another. */
    word_of(slice, me == 1 ? 7 : 300)[1] = 1;
    sinew_dsm_barrier();
    CHECK(read_all(slice, ROUNDS) == (me == 0));
    CHECK(word_of(slice, 7)[1] == 1 && word_of(slice, 300)[1] == 1);
    sinew_dsm_free(slice.block);
}

static void a_home_that_keeps_writing_stops_faulting_and_can_be_cached_later(void)
{
    struct slice slice = allocate_at_rank_1(PAGES);
    uint64_t faults = 0;
    for (long sweep = 1; sweep <= SWEEPS; sweep++) {
        if (sweep == SWEEPS / 2)
            faults = counters().faults;
        if (me == 1)
            write_all(slice, sweep);
        sinew_dsm_barrier();
    }
    CHECK(counters().faults == faults);
    for (int reading = 0; reading < 3; reading++) {
        uint64_t fetched = me == 0 ? read_all(slice, SWEEPS) : 0;
        CHECK(reading < 2 || fetched == 0);
        sinew_dsm_barrier();
        sinew_dsm_barrier();
    }
    sinew_dsm_free(slice.block);
}

static void expect_page(struct slice slice, size_t number, int sharers, int writers)
{
    struct sinew_dsm_page page;
    sinew_dsm_describe((const void *)word_of(slice, number), &page);
    CHECK(page.home == 1 && page.sharers == sharers && page.writers == writers);
}

static void the_directory_records_sharers_and_writers(void)
{
    struct slice slice = allocate_at_rank_1(PAGES);
    CHECK(*word_of(slice, 10) == 0);
    if (me == 0)
        *word_of(slice, 20) = 1;
    word_of(slice, 30)[me] = 1;
    sinew_dsm_barrier();
    CHECK(word_of(slice, 30)[!me] == 1);
    sinew_dsm_barrier();
    expect_page(slice, 0, 0, 0);
    expect_page(slice, 10, 2, 0);
    expect_page(slice, 20, 1, 1);
    expect_page(slice, 30, 2, 2);
    sinew_dsm_free(slice.block);
}

static void only_scans_and_requests_are_prefetched(void)
{
    struct slice slice = allocate_at_rank_1(3 * (size_t)PAGES);
    if (me == 0) {
        struct sinew_dsm_counters before = counters();
        for (size_t page = 0; page < PAGES; page += 4)
            CHECK(*word_of(slice, page) == 0);
        CHECK(counters().pages_fetched - before.pages_fetched == PAGES / 4);

        before = counters();
        sinew_dsm_prefetch((const void *)word_of(slice, PAGES), PAGES * page_bytes);
        CHECK(counters().pages_fetched - before.pages_fetched == PAGES);
        CHECK(counters().faults == before.faults);

        for (size_t page = 2 * (size_t)PAGES; page < slice.pages; page++)
            CHECK(*word_of(slice, page) == 0);
        CHECK(counters().faults - before.faults < PAGES / 8);
    }
    sinew_dsm_free(slice.block);
}

static size_t resident_bytes(struct slice slice)
{
    unsigned char *flags = malloc(slice.pages);
    CHECK(flags && mincore((void *)slice.words, slice.pages * page_bytes, flags) == 0);
    size_t count = 0;
    for (size_t page = 0; page < slice.pages; page++)
        count += flags[page] & 1;
    free(flags);
    return count * page_bytes;
}

static void the_cache_is_bounded_and_loses_no_write(void)
{
    struct slice slice = allocate_at_rank_1(2 * CACHE_BYTES / page_bytes);
    if (me == 0) {
        write_all(slice, 5);
        CHECK(counters().pages_evicted >= slice.pages / 2);
        read_all(slice, 5);
        CHECK(resident_bytes(slice) <= CACHE_BYTES);
        CHECK(resident_bytes(slice) == counters().pages_cached * page_bytes);
    }
    sinew_dsm_barrier();
    if (me == 1)
        read_all(slice, 5);
    sinew_dsm_free(slice.block);
    CHECK(counters().pages_cached == 0);
}

static void a_home_reads_in_place_what_its_cache_cannot_hold(void)
{
    struct slice slice = allocate_at_rank_1(CACHE_BYTES / page_bytes);
    for (int pass = 0; pass < 3 && me == 1; pass++) {
        uint64_t faults = counters().faults;
        read_all(slice, 0);
        CHECK(pass < 2 || counters().faults == faults);
    }
    sinew_dsm_free(slice.block);
}

int main(void)
{
    setenv("SINEW_DSM_CACHE", CACHE_SETTING, 1);
    start();
    CHECK(pes == 2);
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    unwritten_pages_survive_barriers_and_locks();
    a_home_that_keeps_writing_stops_faulting_and_can_be_cached_later();
    the_directory_records_sharers_and_writers();
    only_scans_and_requests_are_prefetched();
    the_cache_is_bounded_and_loses_no_write();
    a_home_reads_in_place_what_its_cache_cannot_hold();
    return finish();
}
