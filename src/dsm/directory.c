/* The layout of the books, and the operations on them. After the entries come the notices, and then
 * a summary with a bit for each word of notices. */
#include "dsm/directory.h"

enum {
    WORD_BITS = 64
};

/* Nothing but the end of a block waits for these operations. */
static struct rma_context *leaving;

static struct rma_context *joining_ahead;

static size_t entry_words(void)
{
    return 2 * (size_t)engine.size;
}

static size_t notices_start(size_t slice_groups)
{
    return slice_groups * entry_words();
}

static size_t summary_start(size_t slice_groups)
{
    return notices_start(slice_groups) + slice_groups * (size_t)engine.size;
}

static size_t summary_words(size_t slice_groups)
{
    return ROUND_UP(slice_groups * (size_t)engine.size, WORD_BITS) / WORD_BITS;
}

size_t directory_bytes(size_t slice_groups)
{
    return (summary_start(slice_groups) + summary_words(slice_groups)) * sizeof(uint64_t);
}

void directory_open(void)
{
    leaving = rma_context_create();
    joining_ahead = rma_context_create();
}

static struct remote word_at(const struct block *block, int rank, size_t index)
{
    return remote_offset(block->homes[rank], (ptrdiff_t)(index * sizeof(uint64_t)));
}

static struct remote entry_word(const struct group *group, int index)
{
    return word_at(group->block, group->home, group->number * entry_words() + (size_t)index);
}

static struct atomic setting(uint64_t bits)
{
    return (struct atomic){ATOMIC_OR, sizeof bits, bits, 0};
}

const char *directory_join(struct rma_context *context, struct group *group, uint64_t run,
                           char *destination)
{
    struct remote mine = entry_word(group, engine.rank);
    struct remote master = block_master(group->block, group_page(group, pages_first(run)));
    size_t bytes = pages_count(run) * space.page_bytes;
    if (master.mapped) {
        atomic_apply(mine.mapped, setting(run));
    } else if (run & ~group->joined_ahead) {
        rma_network_get_after(context, mine, setting(run), master.address, destination, bytes);
    } else {
        rma_quiet(joining_ahead, group->home);
        rma_get(context, master, destination, bytes, RMA_LATER);
    }
    return master.mapped;
}

void directory_join_ahead(struct group *group, uint64_t pages)
{
    if (pages & ~group->joined_ahead)
        rma_atomic(joining_ahead, entry_word(group, engine.rank), setting(pages), NULL, RMA_LATER);
    group->joined_ahead |= pages;
}

/* The urgent lane keeps this ahead of a later join. */
void directory_leave(struct group *group, uint64_t pages)
{
    group->joined_ahead &= ~pages;
    rma_atomic(leaving, entry_word(group, engine.rank),
               (struct atomic){ATOMIC_AND, sizeof pages, ~pages, 0}, NULL, RMA_LATER);
}

void directory_settle(void)
{
    rma_quiet(leaving, RMA_ALL_RANKS);
    rma_quiet(joining_ahead, RMA_ALL_RANKS);
}

/* At the home the atomic operation is also the fence between storing and loading. It pairs with the
 * one in directory_join. */
void directory_record_writes(struct rma_context *context, const struct group *group, uint64_t pages,
                             uint64_t *sharers)
{
    struct remote mine = entry_word(group, engine.size + engine.rank);
    struct remote first = entry_word(group, 0);
    size_t bytes = (size_t)engine.size * sizeof *sharers;
    if (mine.mapped) {
        atomic_apply(mine.mapped, setting(pages));
        if (sharers)
            memcpy(sharers, first.mapped, bytes);
        return;
    }
    rma_fence(context);
    rma_network_get_after(context, mine, setting(pages), first.address, sharers, bytes);
}

const uint64_t *directory_own_sharers(const struct group *group)
{
    return (const uint64_t *)entry_word(group, 0).mapped;
}

static uint64_t shared_by(const uint64_t *sharers, int rank)
{
    return rank == engine.rank ? 0 : __atomic_load_n(&sharers[rank], __ATOMIC_RELAXED);
}

uint64_t directory_shared_pages(const uint64_t *sharers)
{
    uint64_t pages = 0;
    for (int rank = 0; rank < engine.size; rank++)
        pages |= shared_by(sharers, rank);
    return pages;
}

void directory_notify(struct rma_context *context, const struct group *group, uint64_t pages,
                      const uint64_t *sharers)
{
    const struct block *block = group->block;
    size_t index = (size_t)(group - block->groups);
    for (int rank = 0; rank < engine.size; rank++) {
        uint64_t stale = shared_by(sharers, rank) & pages;
        if (!stale)
            continue;
        rma_atomic(context, word_at(block, rank, notices_start(block->slice_groups) + index),
                   setting(stale), NULL, RMA_LATER);
        rma_fence(context);
        rma_atomic(context,
                   word_at(block, rank, summary_start(block->slice_groups) + index / WORD_BITS),
                   setting(UINT64_C(1) << index % WORD_BITS), NULL, RMA_LATER);
    }
}

static uint64_t take_word(uint64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE) ? __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST)
                                                   : 0;
}

void directory_take_notices(struct block *block, void (*take)(struct group *group, uint64_t pages))
{
    uint64_t *notices = (uint64_t *)block->own + notices_start(block->slice_groups);
    uint64_t *summary = (uint64_t *)block->own + summary_start(block->slice_groups);
    for (size_t i = 0, words = summary_words(block->slice_groups); i < words; i++) {
        for (uint64_t bits = take_word(&summary[i]); bits; bits &= bits - 1) {
            size_t index = i * WORD_BITS + (size_t)__builtin_ctzll(bits);
            uint64_t pages = take_word(&notices[index]);
            if (pages)
                take(block_group(block, index), pages);
        }
    }
}

void directory_describe(const struct group *group, unsigned page, struct sinew_dsm_page *result)
{
    uint64_t *entry = allocate(entry_words(), sizeof *entry);
    rma_get(leaving, entry_word(group, 0), entry, entry_words() * sizeof *entry, RMA_REUSABLE);
    for (int rank = 0; rank < engine.size; rank++) {
        result->sharers += (int)(entry[rank] >> page & 1);
        result->writers += (int)(entry[engine.size + rank] >> page & 1);
    }
    free(entry);
}
