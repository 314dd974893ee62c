/* Lists the open series, and remembers how far the last few closed ones came. */
#include "coll/series.h"

#include "base/lock.h"

enum {
    REMEMBERED_SERIES = 64
};

static struct {
    struct lock lock; /* Guards the rest. */
    struct list open;
    struct series closed[REMEMBERED_SERIES];
    size_t closed_count;
} all = {.open = {&all.open, &all.open}};

void series_open(struct series *series, uint64_t context, struct execution *blocking)
{
    *series = (struct series){
        .context = context, .next_tags = {EVEN_TAGS, ODD_TAGS}, .blocking = blocking};
    lock_acquire(&all.lock);
    list_append(&all.open, &series->link);
    lock_release(&all.lock);
}

void series_close(struct series *series)
{
    lock_acquire(&all.lock);
    list_remove(&series->link);
    all.closed[all.closed_count++ % REMEMBERED_SERIES] = *series;
    lock_release(&all.lock);
}

void series_forget_closed(void)
{
    lock_acquire(&all.lock);
    all.closed_count = 0;
    lock_release(&all.lock);
}

static const struct series *find(uint64_t context)
{
    LIST_EACH (struct series, series, &all.open, link)
        if (series->context == context)
            return series;
    for (size_t i = 0; i < MIN(all.closed_count, REMEMBERED_SERIES); i++)
        if (all.closed[i].context == context)
            return &all.closed[i];
    return NULL;
}

/* Tags wrap around, so those up to half their range ahead count as later. */
static bool has_passed(const struct series *series, int tag)
{
    uint32_t ahead = (atomic_load(&series->next_tags[tag % 2]) - (uint32_t)tag) & INT32_MAX;
    bool may_be_running = ahead == 2 && tag % 2 == EVEN_TAGS && atomic_load(&series->runner);
    return ahead > 0 && ahead < INT32_MAX / 2 && !may_be_running;
}

bool series_has_passed(uint64_t context, int tag)
{
    lock_acquire(&all.lock);
    const struct series *series = find(context);
    bool passed = series && has_passed(series, tag);
    lock_release(&all.lock);
    return passed;
}

struct execution *series_find_my_execution(void)
{
    struct execution *mine = NULL;
    lock_acquire(&all.lock);
    LIST_EACH (struct series, series, &all.open, link)
        if (atomic_load(&series->runner) == &this_thread)
            mine = series->blocking;
    lock_release(&all.lock);
    return mine;
}
