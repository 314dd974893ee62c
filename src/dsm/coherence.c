/* One lock guards the blocks, the groups, the cache and the counters. Its holder may wait for the
 * network, but never touches an absent page or writes a protected one. */
#include "dsm/coherence.h"

#include "base/clock.h"
#include "core/job.h"
#include "core/wait.h"
#include "dsm/cache.h"
#include "dsm/direct.h"
#include "dsm/directory.h"
#include "dsm/userfault.h"
#include "dsm/writes.h"

#include <pthread.h>
#include <search.h>

enum {
    MEMORY_DIVISOR = 4, /* The cache's part of a rank's memory, at most. */
    TWIN_DIVISOR = 3,   /* The twins' part of the cache. */
    /* Less would not hold one group while the next comes in. */
    LEAST_CACHE_PAGES = 4 * GROUP_PAGES,
};

static const uint64_t patience_ns = 200 * MICROSECOND_NS;

struct sinew_dsm_counters dsm_counters;

static struct {
    pthread_mutex_t lock;
    _Atomic bool is_paging;
    struct list blocks;
    void *by_address; /* A tsearch tree of the same. */
} state = {.lock = PTHREAD_MUTEX_INITIALIZER, .blocks = {&state.blocks, &state.blocks}};

static void lock_state(void)
{
    pthread_mutex_lock(&state.lock);
    progress_begin_paging();
}

/* Returns false if it has run out of patience. */
static bool lock_state_soon(void)
{
#ifdef __SANITIZE_THREAD__
    /* It overlooks pthread_mutex_clocklock, and then reports the unlock. */
    struct timespec limit = clock_timespec(clock_wall_ns() + patience_ns);
    int failure = pthread_mutex_timedlock(&state.lock, &limit);
#else
    struct timespec limit = clock_timespec(clock_now_ns() + patience_ns);
    int failure = pthread_mutex_clocklock(&state.lock, CLOCK_MONOTONIC, &limit);
#endif
    if (failure)
        return false;
    progress_begin_paging();
    return true;
}

static void unlock_state(void)
{
    pthread_mutex_unlock(&state.lock);
    progress_end_paging();
}

static int compare_blocks(const void *a, const void *b)
{
    const struct block *left = a;
    const struct block *right = b;
    uintptr_t left_end = (uintptr_t)left->base + left->slice_bytes * (size_t)engine.size;
    uintptr_t right_end = (uintptr_t)right->base + right->slice_bytes * (size_t)engine.size;
    if (left->base == right->base)
        return 0;
    return (uintptr_t)left->base >= right_end ? 1 : (uintptr_t)right->base >= left_end ? -1 : 0;
}

static struct block *find(const void *address)
{
    struct block **found =
        tfind(&(struct block){.base = (char *)address}, &state.by_address, compare_blocks);
    return found ? *found : NULL;
}

/* Every thread's page is asked for before any is awaited. A fault may be stale, and then needs
 * nothing but the wake-up. */
static void serve(const struct fault *faults, int count)
{
    struct group *groups[FAULTS_AT_ONCE];
    unsigned pages[FAULTS_AT_ONCE];
    if (!engine_is_running())
        fatal(NULL,
              "distributed shared memory at %p was used after shmem_finalize or MPI_Finalize; "
              "copy out what is needed before",
              (void *)faults[0].page);
    dsm_counters.faults += (uint64_t)count;
    for (int i = 0; i < count; i++) {
        struct block *block = find(faults[i].page);
        groups[i] = block ? block_locate(block, faults[i].page, &pages[i]) : NULL;
        if (!block)
            continue;
        direct_consider(groups[i], pages[i], faults[i].is_write);
        cache_request(groups[i], UINT64_C(1) << pages[i]);
        if (!groups[i]->is_direct)
            cache_read_ahead(groups[i], pages[i]);
    }
    for (int i = 0; i < count; i++) {
        if (!groups[i] || groups[i]->is_direct)
            continue;
        cache_bring(groups[i], pages[i]);
        if (faults[i].is_write)
            writes_allow(groups[i], pages[i]);
    }
}

static void explain_fault(const void *page)
{
    hang_say("the page at %p, which needs ", page);
    hang_say_network();
}

/* The lock's holder may be in userfault_cover_at_once, waiting for this thread to read. So it gives
 * up after a while, and the faults come again. Threads are woken without the lock, since one may
 * take this thread's processor at once. */
static void serve_faults(void *unused)
{
    (void)unused;
    thread_ask_for_short_slices();
    for (;;) {
        struct fault faults[FAULTS_AT_ONCE];
        int count = userfault_read(faults);
        if (count > 0 && lock_state_soon()) {
            struct hang_note note;
            hang_leave_note(&note, "a page fault", explain_fault, faults[0].page);
            serve(faults, count);
            hang_withdraw_note(&note);
            unlock_state();
        }
        for (int i = 0; i < count; i++)
            userfault_wake(faults[i].page);
    }
}

bool coherence_open(const char *call, struct error *error)
{
    if (!space.is_paged || state.is_paging)
        return true;
    if (!userfault_open(error))
        return false;
    size_t bytes = MIN(engine.settings.dsm_cache_bytes, job.memory_per_rank / MEMORY_DIVISOR);
    bytes = MAX(bytes, LEAST_CACHE_PAGES * space.page_bytes);
    directory_open();
    writes_open(bytes / TWIN_DIVISOR);
    cache_open(bytes - bytes / TWIN_DIVISOR);
    pthread_detach(thread_start(call, "sinew-faults", serve_faults, NULL));
    state.is_paging = true;
    return true;
}

void coherence_attach(struct block *block)
{
    lock_state();
    if (!tsearch(block, &state.by_address, compare_blocks))
        fatal(NULL, "out of memory");
    list_append(&state.blocks, &block->link);
    unlock_state();
}

void coherence_detach(struct block *block)
{
    lock_state();
    tdelete(block, &state.by_address, compare_blocks);
    list_remove(&block->link);
    if (state.is_paging) {
        cache_drop_block(block);
        direct_forget_block(block);
        directory_settle();
    }
    unlock_state();
}

struct block *coherence_find(const void *address)
{
    lock_state();
    struct block *block = find(address);
    unlock_state();
    return block;
}

uint64_t coherence_release(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (!state.is_paging)
        return 0;
    lock_state();
    direct_release();
    writes_publish();
    uint64_t written = dsm_counters.pages_written_back;
    unlock_state();
    return written;
}

void coherence_update_master(struct block *block, const void *address, size_t bytes)
{
    if (!state.is_paging)
        return;
    lock_state();
    unsigned page;
    const struct group *group = block_locate(block, address, &page);
    if (writes_have_changed(group, page, address, bytes))
        writes_publish();
    unlock_state();
}

static void invalidate(struct group *group, uint64_t pages)
{
    dsm_counters.pages_invalidated += pages_count((group->present | group->coming) & pages);
    cache_drop(group, pages);
    directory_leave(group, pages);
}

void coherence_acquire(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (!state.is_paging)
        return;
    lock_state();
    LIST_EACH (struct block, block, &state.blocks, link)
        directory_take_notices(block, invalidate);
    unlock_state();
}

void coherence_prefetch(struct block *block, const char *start, size_t bytes)
{
    if (!state.is_paging)
        return;
    const char *end = start + MIN(bytes, cache_capacity_pages() / 2 * space.page_bytes);
    while (start < end) {
        lock_state();
        unsigned page;
        struct group *group = block_locate(block, start, &page);
        size_t last =
            MIN((size_t)(end - 1 - group->start) / space.page_bytes + 1, group->page_count);
        cache_request(group, pages_between(page, (unsigned)last));
        start = group_page(group, group->page_count);
        unlock_state();
    }
}

void coherence_describe(struct block *block, const void *address, struct sinew_dsm_page *page)
{
    *page = (struct sinew_dsm_page){.home = block_master(block, address).rank};
    if (!state.is_paging)
        return;
    lock_state();
    unsigned number;
    const struct group *group = block_locate(block, address, &number);
    directory_describe(group, number, page);
    unlock_state();
}

struct sinew_dsm_counters coherence_counters(void)
{
    lock_state();
    struct sinew_dsm_counters counters = dsm_counters;
    unlock_state();
    return counters;
}
