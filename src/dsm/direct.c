/* When a group is promoted to being direct, and when it is demoted. */
#include "dsm/direct.h"

#include "core/exposed.h"
#include "dsm/cache.h"
#include "dsm/directory.h"
#include "dsm/userfault.h"
#include "dsm/writes.h"

#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum {
    /* Tracking or refetching this many pages costs about as much as a promotion and a demotion. */
    WORTHWHILE_PAGES = 16,
    /* The first promotions end at the next release: data is often written once and then read. */
    BRIEF_PROMOTIONS = 2,
    LONGEST_GRACE_LOG = 7,
};

static struct list groups = {&groups, &groups};

static unsigned shared_page_count(const struct group *group)
{
    return pages_count(directory_shared_pages(directory_own_sharers(group)));
}

static bool is_hot(const struct group *group)
{
    return group->promotions > BRIEF_PROMOTIONS;
}

static void promote(struct group *group)
{
    struct error error;
    size_t bytes = group->page_count * space.page_bytes;
    cache_drop(group, ALL_PAGES);
    if (!exposed_alias(block_master(group->block, group->start).address, bytes, group->start,
                       &error))
        fatal(NULL, "%s; raise vm.max_map_count", error.text);
    madvise(group->start, bytes, MADV_DONTFORK);
    madvise(group->start, bytes, MADV_POPULATE_WRITE);
    group->is_direct = true;
    list_append(&groups, &group->link);
    directory_record_writes(NULL, group, pages_between(0, group->page_count), NULL);

    if (group->was_evicted)
        group->promotions = MAX(group->promotions, BRIEF_PROMOTIONS);
    if (group->promotions < BRIEF_PROMOTIONS + LONGEST_GRACE_LOG)
        group->promotions++;
    group->grace = is_hot(group) ? 1 << (group->promotions - BRIEF_PROMOTIONS) : 0;
}

void direct_consider(struct group *group, unsigned page, bool is_write)
{
    if (group->home != engine.rank || group->is_direct)
        return;
    bool is_swept = is_write && page == 0 &&
                    group_pages_behind(group, page, true, WORTHWHILE_PAGES) >= WORTHWHILE_PAGES;
    bool is_costly = is_hot(group) || group->was_evicted ||
                     (is_write && group->private_writes >= WORTHWHILE_PAGES);
    if (is_swept || (is_costly && shared_page_count(group) < WORTHWHILE_PAGES))
        promote(group);
}

/* A hot group stays direct while nobody shares it. With a few pages shared, as at the edge of a
 * stencil, it stays for twice as many releases each time. With many it starts afresh. */
static bool is_due(struct group *group)
{
    unsigned shared = shared_page_count(group);
    if (shared >= WORTHWHILE_PAGES) {
        group->promotions = 0;
        group->private_writes = 0;
        group->was_evicted = false;
    }
    return !is_hot(group) || (shared > 0 && --group->grace == 0);
}

/* With the groups beside it that are due too, in one step. */
static void demote(struct group *group)
{
    struct group *first = group;
    struct group *last = group;
    while (first->number > 0 && first[-1].is_due)
        first--;
    while (last->number + 1 < group->block->slice_groups && last[1].is_due)
        last++;
    userfault_cover_at_once(first->start,
                            (size_t)(group_page(last, last->page_count) - first->start));
    for (group = first; group <= last; group++)
        group->is_direct = group->is_due = false;
}

/* Other threads may write until the demotion, so the sharers are read again after it. */
void direct_release(void)
{
    LIST_EACH (struct group, group, &groups, link)
        group->is_due = is_due(group);
    atomic_thread_fence(memory_order_seq_cst); /* Pairs with the atomic in directory_join. */
    LIST_EACH (struct group, group, &groups, link) {
        if (group->is_due)
            demote(group);
        writes_announce(group);
        if (!group->is_direct)
            list_remove(&group->link);
    }
}

void direct_forget_block(const struct block *block)
{
    LIST_EACH (struct group, group, &groups, link)
        if (group->block == block)
            list_remove(&group->link);
}
