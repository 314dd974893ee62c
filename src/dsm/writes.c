/* Keeps twins, and turns them into puts. */
#include "dsm/writes.h"

#include "dsm/directory.h"
#include "dsm/userfault.h"

enum {
    SHORTEST_SWEEP_PAGES = 2
};

/* A group that has writable pages. */
struct draft {
    struct list link;
    struct group *group;
    char *twins[GROUP_PAGES];
    uint64_t changed;
    uint64_t sharers[]; /* By rank. */
};

static struct {
    struct rma_context *context;
    struct list drafts;
    struct pool spare_drafts;
    struct pool twins;
    size_t most_bytes;
} writes;

void writes_open(size_t bytes)
{
    writes.context = rma_context_create();
    list_init(&writes.drafts);
    writes.spare_drafts.block_bytes = sizeof(struct draft) + (size_t)engine.size * sizeof(uint64_t);
    writes.twins.block_bytes = space.page_bytes;
    writes.most_bytes = bytes;
}

static bool has_room_for(size_t twins)
{
    return (writes.twins.taken + twins) * space.page_bytes +
               (writes.spare_drafts.taken + 1) * writes.spare_drafts.block_bytes <=
           writes.most_bytes;
}

void writes_allow(struct group *group, unsigned page)
{
    if (group->writable >> page & 1)
        return;
    size_t behind = group_pages_behind(group, page, true, GROUP_PAGES);
    size_t count = behind < SHORTEST_SWEEP_PAGES ? 1 : 2 * behind;
    uint64_t run = pages_first_run(group->present & ~group->writable &
                                   pages_between(page, (unsigned)MIN(page + count, GROUP_PAGES)));
    if (!has_room_for(pages_count(run)))
        writes_publish();
    if (!group->draft) {
        group->draft = pool_take(&writes.spare_drafts);
        group->draft->group = group;
        list_append(&writes.drafts, &group->draft->link);
    }
    for (unsigned each = page; each < page + pages_count(run); each++)
        group->draft->twins[each] =
            memcpy(pool_take(&writes.twins), group_page(group, each), space.page_bytes);
    group->writable |= run;
    userfault_protect(group_page(group, page), pages_count(run) * space.page_bytes, false);
}

bool writes_have_changed(const struct group *group, unsigned page, const char *start, size_t bytes)
{
    return group->writable >> page & 1 &&
           memcmp(start, group->draft->twins[page] + (start - group_page(group, page)), bytes) != 0;
}

/* The first offset from `at` on where the two are alike, or else differ; or the end of the page. */
static size_t find(const char *page, const char *twin, size_t at, bool alike)
{
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    for (; at < space.page_bytes; at = ROUND_UP(at + 1, sizeof(uint64_t))) {
        size_t word = at / sizeof(uint64_t);
        uint64_t difference = ((const uint64_t *)page)[word] ^ ((const uint64_t *)twin)[word];
        uint64_t differing = ((difference & low_bits) + low_bits) | difference; /* In high bits. */
        uint64_t found = ((alike ? ~differing : differing) & ~low_bits) >> at % sizeof found * 8;
        if (found)
            return at + (size_t)__builtin_ctzll(found) / 8;
    }
    return at;
}

/* A byte that is unchanged here may have been written elsewhere, so no put may cover one. The puts
 * read the twin, since the engine must not touch shared addresses. */
static bool send_changes(const struct group *group, unsigned number, char *twin)
{
    const char *page = group_page(group, number);
    struct remote master = block_master(group->block, page);
    size_t end = 0;
    for (size_t start; (start = find(page, twin, end, false)) < space.page_bytes;) {
        end = find(page, twin, start, true);
        memcpy(twin + start, page + start, end - start);
        rma_put(writes.context, remote_offset(master, (ptrdiff_t)start), twin + start, end - start,
                RMA_REUSABLE);
    }
    return end > 0;
}

static void write_back(struct draft *draft)
{
    struct group *group = draft->group;
    EACH_RUN (run, group->writable)
        userfault_protect(group_page(group, pages_first(run)), pages_count(run) * space.page_bytes,
                          true);
    draft->changed = 0;
    for (; group->writable; group->writable &= group->writable - 1) {
        unsigned page = pages_first(group->writable);
        draft->changed |= (uint64_t)send_changes(group, page, draft->twins[page]) << page;
        pool_give(&writes.twins, draft->twins[page]);
    }
    if (draft->changed)
        directory_record_writes(writes.context, group, draft->changed, draft->sharers);
    if (group->home != engine.rank)
        dsm_counters.pages_written_back += pages_count(draft->changed);
}

static void conclude(struct draft *draft)
{
    struct group *group = draft->group;
    if (draft->changed) {
        directory_notify(writes.context, group, draft->changed, draft->sharers);
        group->private_writes +=
            pages_count(draft->changed & ~directory_shared_pages(draft->sharers));
    }
    group->draft = NULL;
    list_remove(&draft->link);
    pool_give(&writes.spare_drafts, draft);
}

void writes_announce(const struct group *group)
{
    directory_notify(writes.context, group, ALL_PAGES, directory_own_sharers(group));
}

void writes_publish(void)
{
    if (!list_is_empty(&writes.drafts)) {
        LIST_EACH (struct draft, draft, &writes.drafts, link)
            write_back(draft);
        rma_quiet(writes.context, RMA_ALL_RANKS);
        LIST_EACH (struct draft, draft, &writes.drafts, link)
            conclude(draft);
    }
    rma_quiet(writes.context, RMA_ALL_RANKS);
}
