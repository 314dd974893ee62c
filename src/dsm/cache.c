/* A fetch gets a run of pages into a buffer, and they are installed when a thread first needs one
 * of them. A fault in a long scan installs several fetches, and requests as many. The group that
 * has gone longest without a new page is evicted first. */
#include "dsm/cache.h"

#include "dsm/directory.h"
#include "dsm/userfault.h"
#include "dsm/writes.h"

enum {
    FETCHES = 24,
    BUFFER_DIVISOR = 8, /* The buffers' part of the cache, at most. */
    FETCHES_AHEAD = 8,  /* Of one scan. */
    LEADS_JOINED_AHEAD = 5,
    SHORTEST_SCAN_PAGES = 2,
};

struct fetch {
    struct list link;
    struct rma_context *context;
    char *buffer;
    struct group *group;
    uint64_t run;
};

static struct {
    size_t capacity_pages;
    unsigned fetch_pages; /* At most, and a power of two. */
    struct list groups;   /* Those with pages present. */
    struct list begun;    /* Fetches, the oldest first. */
    struct list idle;     /* Fetches, the last used first. */
    struct fetch fetches[FETCHES];
} cache;

void cache_open(size_t bytes)
{
    size_t pages = bytes / space.page_bytes;
    cache.fetch_pages = GROUP_PAGES;
    while (cache.fetch_pages > 1 && cache.fetch_pages * FETCHES * BUFFER_DIVISOR > pages)
        cache.fetch_pages /= 2;
    cache.capacity_pages = pages - cache.fetch_pages * FETCHES;
    list_init(&cache.groups);
    list_init(&cache.begun);
    list_init(&cache.idle);
    for (struct fetch *fetch = cache.fetches; fetch < cache.fetches + FETCHES; fetch++) {
        fetch->context = rma_context_create();
        fetch->buffer = allocate(cache.fetch_pages, space.page_bytes);
        list_append(&cache.idle, &fetch->link);
    }
}

size_t cache_capacity_pages(void)
{
    return cache.capacity_pages;
}

static void discard(struct group *group, uint64_t pages)
{
    if (group->writable & pages)
        writes_publish();
    if (pages && pages == group->present) {
        userfault_discard(group->start, group->page_count * space.page_bytes);
        list_remove(&group->link);
    } else {
        EACH_RUN (run, pages)
            userfault_discard(group_page(group, pages_first(run)),
                              pages_count(run) * space.page_bytes);
    }
    group->present &= ~pages;
    dsm_counters.pages_cached -= pages_count(pages);
}

static void make_room(size_t pages)
{
    while (dsm_counters.pages_cached + pages > cache.capacity_pages) {
        struct group *oldest = CONTAINER_OF(cache.groups.next, struct group, link);
        uint64_t evicted = oldest->present;
        dsm_counters.pages_evicted += pages_count(evicted);
        oldest->was_evicted = true;
        discard(oldest, evicted);
        directory_leave(oldest, evicted);
    }
}

static void install(struct group *group, uint64_t run, const char *source)
{
    list_remove(&group->link);
    list_append(&cache.groups, &group->link);
    make_room(pages_count(run));
    userfault_install(group_page(group, pages_first(run)), source,
                      pages_count(run) * space.page_bytes);
    group->present |= run;
    dsm_counters.pages_cached += pages_count(run);
}

static void finish(struct fetch *fetch)
{
    rma_quiet(fetch->context, RMA_ALL_RANKS);
    fetch->group->coming &= ~fetch->run;
    install(fetch->group, fetch->run, fetch->buffer);
    list_remove(&fetch->link);
    list_append(cache.idle.next, &fetch->link);
}

static void finish_those_of(struct group *group, uint64_t pages)
{
    if (group->coming & pages)
        LIST_EACH (struct fetch, fetch, &cache.begun, link)
            if (fetch->group == group && fetch->run & pages)
                finish(fetch);
}

static void begin(struct group *group, uint64_t run)
{
    if (list_is_empty(&cache.idle))
        finish(CONTAINER_OF(cache.begun.next, struct fetch, link));
    struct fetch *fetch = CONTAINER_OF(cache.idle.next, struct fetch, link);
    dsm_counters.pages_fetched += group->home == engine.rank ? 0 : pages_count(run);
    const char *master = directory_join(fetch->context, group, run, fetch->buffer);
    if (master) {
        install(group, run, master);
        return;
    }
    fetch->group = group;
    fetch->run = run;
    group->coming |= run;
    list_remove(&fetch->link);
    list_append(&cache.begun, &fetch->link);
}

void cache_request(struct group *group, uint64_t pages)
{
    uint64_t wanted = group->is_direct ? 0 : pages & ~(group->present | group->coming);
    while (wanted) {
        unsigned first = pages_first(wanted);
        uint64_t run =
            pages_first_run(wanted) & pages_between(first, ROUND_UP(first + 1, cache.fetch_pages));
        begin(group, run);
        wanted ^= run;
    }
}

/* How many pages from this one on a scan should have requested. The cache itself is the history, so
 * any number of scans and threads are followed. */
static size_t lead_at(const struct group *group, unsigned page)
{
    size_t most = (size_t)FETCHES_AHEAD * cache.fetch_pages;
    size_t behind = group_pages_behind(group, page, false, most);
    return behind < SHORTEST_SCAN_PAGES ? 0 : MIN(2 * behind, most);
}

/* No scan is followed into the next slice: a rank that sweeps its own would then share its
 * neighbour's. Nor into an evicted group of its own, which a fault may make direct. Returns
 * where it stopped. */
static struct group *go_ahead(struct group *group, unsigned page, size_t count,
                              void (*visit)(struct group *group, uint64_t pages))
{
    size_t end = page + count;
    if (count >= 2 * (size_t)cache.fetch_pages)
        end -= end % cache.fetch_pages;
    struct block *block = group->block;
    for (;; page = 0, end -= GROUP_PAGES) {
        visit(group, pages_between(page, (unsigned)MIN(end, group->page_count)));
        if (end <= GROUP_PAGES || group->number + 1 == block->slice_groups)
            return group;
        group = block_group(block, (size_t)(group - block->groups) + 1);
        if (group->home == engine.rank && group->was_evicted)
            return group;
    }
}

static void join_ahead(struct group *group, uint64_t pages)
{
    directory_join_ahead(group, pages & ~(group->present | group->coming));
}

/* A stream waits for its join to be acknowledged. So a long scan joins early, for many groups at a
 * time, whenever what it would request next is not joined. */
void cache_read_ahead(struct group *group, unsigned page)
{
    size_t lead = lead_at(group, page);
    const struct group *last = go_ahead(group, page, lead, cache_request);
    bool is_long = lead == (size_t)FETCHES_AHEAD * cache.fetch_pages;
    if (is_long && last->number + 1 < last->block->slice_groups && !last[1].joined_ahead &&
        !last->block->homes[last->home].mapped)
        go_ahead(group, page, LEADS_JOINED_AHEAD * lead, join_ahead);
}

void cache_bring(struct group *group, unsigned page)
{
    size_t lead = lead_at(group, page);
    if (group->coming >> page & 1 && lead > 2 * (size_t)cache.fetch_pages)
        go_ahead(group, page, lead / 2, finish_those_of);
    cache_request(group, UINT64_C(1) << page);
    finish_those_of(group, UINT64_C(1) << page);
}

void cache_drop(struct group *group, uint64_t pages)
{
    finish_those_of(group, pages);
    discard(group, group->present & pages);
}

void cache_drop_block(const struct block *block)
{
    LIST_EACH (struct fetch, fetch, &cache.begun, link)
        if (fetch->group->block == block)
            finish(fetch);
    LIST_EACH (struct group, group, &cache.groups, link)
        if (group->block == block)
            discard(group, group->present);
}
